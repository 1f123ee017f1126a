// The dependence chains of a loop body, recorded without latencies. Which chain is the longest
// depends on the profile, so the features keep them all as a graph.
#pragma once

#include "passes/cost/operation.h"

#include <map>
#include <set>
#include <vector>

namespace loopswap::cost {

/// An operation that waits for earlier steps.
struct ChainStep {
  OperationKind kind = OperationKind::Simple;
  /// Places in `Chains::steps`, in rising order. Empty if all its operands are ready at the start.
  std::vector<std::size_t> after;

  /// Adds a place to `after`, unless it is there.
  void waitFor(std::size_t place);
  auto operator<=>(const ChainStep&) const = default;
};

/// Covers a few successive iterations. An iteration takes at least the time by which its results
/// are ready later than those of the iterations before it. Empty if that time is always 0.
struct Chains {
  /// Chains that do the same operations in the same order share their steps.
  std::vector<ChainStep> steps;
  /// The steps whose values are stored before the last iteration.
  std::set<std::size_t> earlierResults;
  /// The other steps whose values are stored.
  std::set<std::size_t> lastResults;
};

class ChainRecorder {
public:
  /// Returns the step's place, which is that of an equal step if there is one already.
  std::size_t addStep(const ChainStep& step);
  /// Notes that the current iteration stores the value of a step.
  void addResult(std::size_t step);
  void startIteration();
  [[nodiscard]] Chains chains() const;

private:
  std::map<ChainStep, std::size_t> places_;
  std::set<std::size_t> earlierResults_;
  std::set<std::size_t> lastResults_;
};

} // namespace loopswap::cost
