#pragma once

#include "passes/cache/analytic/predict_misses.h"
#include "passes/lower/lower.h"
#include "protocol/messages.h"

#include <ostream>

namespace loopswap {

struct ExplainOptions {
  /// The schedule to show in full; empty for the best predicted.
  std::string schedule;
  /// Also show that schedule's code in this form.
  std::optional<CodeForm> code;
  /// Also show the tree in the form that parses.
  bool rawTree = false;
};

struct ExplainedNest {
  protocol::ShapeDescription description;
  /// The loops as they are written, finished for predictions. Empty if the nest was refused.
  std::optional<Tree> original;
};

/// Describes one shape of a region: its loops, dependences, candidates, predicted misses and
/// obstacles. Throws if the given schedule cannot be applied.
ExplainedNest explain(std::ostream& out, const protocol::ShapeRequest& request,
                      const ExplainOptions& options);

/// Describes the misses that counters would show for nests that are called in turns, by how much
/// else the application touches between two turns.
void explainTurns(std::ostream& out, std::span<const CalledNest> nests,
                  const CacheGeometry& caches);

} // namespace loopswap
