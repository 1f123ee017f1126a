#pragma once

#include "runtime/capture/capture.h"

#include <functional>

namespace loopswap::tuner {

/// A call to tune. Its data is fetched only when its turn comes.
struct CapturedCall {
  capture::Capture capture;
  std::function<protocol::Bytes()> data;
  /// Whether its loop only initialized, in every process that ran it.
  bool initializes = false;
};

/// Names a shape for the user, as in "multiply (markov_chain.c:8) n=250"
std::string titleOf(const store::Entry& entry);

struct CapturedRun {
  std::vector<CapturedCall> calls;
  /// Summed over its processes, like the times of the calls.
  double runNs = 0;
};

/// Reads one call for each shape, and gives it the time of all processes that had that shape.
CapturedRun loadCaptures(const std::filesystem::path& directory);

} // namespace loopswap::tuner
