#pragma once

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

/// Describes one shape of a region: its loops, dependences, candidates, predicted misses and
/// obstacles. Throws if the given schedule cannot be applied.
protocol::ShapeDescription explain(std::ostream& out, const protocol::ShapeRequest& request,
                                   const ExplainOptions& options);

} // namespace loopswap
