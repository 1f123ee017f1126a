// What `loopswap tune` prints at its end.
#pragma once

#include "runtime/capture/capture.h"
#include "tools/tuner/progress.h"

#include <optional>

namespace loopswap::tuner {

struct ShapeResult {
  const capture::Capture* capture = nullptr;
  /// Its share of the time in all hot loops; 0 for made-up calls.
  double share = 0;
  /// Nothing if it was not tuned, and then the capture has a problem.
  std::optional<SearchStatus> status;
};

/// The shapes come hottest first. Without `details`, only the first few are named.
void printResults(const std::vector<ShapeResult>& results, Progress& progress, bool color,
                  bool details);

/// The time that the winners should save the run in which the calls were captured. Inner regions
/// run only in the original of the one around them, so they count only where that has no winner.
double expectedSavingNs(const std::vector<ShapeResult>& results);

/// `runNs` is the time of that run, or 0 if the calls were made up.
std::string expectedSpeedUpText(const std::vector<ShapeResult>& results, double runNs);

} // namespace loopswap::tuner
