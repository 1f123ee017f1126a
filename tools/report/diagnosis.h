// What became of each shape, why, and what the user can do about it.
#pragma once

#include "tools/report/obstacles.h"

#include <string_view>

namespace loopswap::report {

/// In the order of how far the search got.
enum class Outcome : std::uint8_t { Refused, NotTried, NoGain, Won };

Outcome outcomeOf(const TracedShape& shape);
/// As in JSON, "not_tried", and for a reader, "not yet tried".
const char* keyOf(Outcome outcome);
const char* wordsFor(Outcome outcome);

/// "line 6: why", or without the line if the shape won.
std::string reasonWithLine(const TracedShape& shape, const Finding& finding);

class Diagnoser {
public:
  /// The trace must outlive it.
  explicit Diagnoser(const TracedRun& trace);

  /// The line is the region's own unless another one is known to be the cause.
  [[nodiscard]] Finding diagnose(const TracedRegion& region, const TracedShape& shape) const;

private:
  /// What the regions with one hash, or those inside them, have in common.
  struct Relatives {
    const TracedRegion* withWinner = nullptr;
    const TracedRegion* longest = nullptr;
    double longestNs = -1;

    void add(const TracedRegion& region, const TracedShape& shape);
  };

  [[nodiscard]] Finding find(const TracedRegion& region, const TracedShape& shape) const;
  [[nodiscard]] std::optional<Finding> findInNest(const TracedRegion& region) const;

  std::string_view mode_;
  std::map<std::string_view, Relatives> byHash_;
  std::map<std::string_view, Relatives> byOuterHash_;
};

} // namespace loopswap::report
