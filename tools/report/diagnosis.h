// What became of each shape, why, and what the user can do about it.
#pragma once

#include "tools/report/diagnose_place.h"
#include "tools/report/source_loops.h"

#include <string_view>

namespace loopswap::report {

Outcome outcomeOf(const TracedShape& shape);
/// As in JSON, "not_tried", and for a reader, "not yet tried".
const char* keyOf(Outcome outcome);
const char* wordsFor(Outcome outcome);

/// "line 6: why", or without the line if the shape won.
std::string reasonWithLine(const Finding& finding);

class Diagnoser {
public:
  /// The trace must outlive it.
  explicit Diagnoser(const TracedRun& trace);

  /// The line is the region's own unless another one is known to be the cause.
  [[nodiscard]] Finding diagnose(const TracedRegion& region, const TracedShape& shape) const;
  /// That of its longest shape, unless more of its time is in no shape.
  [[nodiscard]] Finding diagnose(const SourceLoop& loop) const;
  /// Whether the loop around it or those inside it say all that there is to say about its time.
  [[nodiscard]] bool defersToOthers(const SourceLoop& loop) const;

private:
  /// What the regions with one hash, or those inside them, have in common.
  struct Relatives {
    const TracedRegion* withWinner = nullptr;
    const TracedRegion* longest = nullptr;
    double longestNs = -1;
    double totalNs = 0;

    void add(const TracedRegion& region, const TracedShape& shape);
  };

  [[nodiscard]] Finding find(const TracedRegion& region, const TracedShape& shape) const;
  /// The longest of those inside a region without a winner, if they take nearly all of its time.
  [[nodiscard]] const TracedRegion* innerLoopThatMatters(const TracedRegion& region) const;
  [[nodiscard]] std::optional<Finding> findInNest(const TracedRegion& region) const;

  const TracedRun& trace_;
  std::string_view mode_;
  /// For much of the run, the worker had to wait for a processor or take one from the program.
  bool lackedProcessor_ = false;
  std::map<std::string_view, Relatives> byHash_;
  std::map<std::string_view, Relatives> byOuterHash_;
};

} // namespace loopswap::report
