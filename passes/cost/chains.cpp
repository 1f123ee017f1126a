#include "passes/cost/chains.h"

#include <algorithm>

namespace loopswap::cost {

void ChainStep::waitFor(std::size_t place) {
  const auto next = std::ranges::lower_bound(after, place);
  if (next == after.end() || *next != place) after.insert(next, place);
}

std::size_t ChainRecorder::addStep(const ChainStep& step) {
  return places_.try_emplace(step, places_.size()).first->second;
}

void ChainRecorder::addResult(std::size_t step) {
  if (!earlierResults_.contains(step)) lastResults_.insert(step);
}

void ChainRecorder::startIteration() { earlierResults_.merge(lastResults_); }

Chains ChainRecorder::chains() const {
  if (lastResults_.empty()) return {};
  Chains chains{std::vector<ChainStep>(places_.size()), earlierResults_, lastResults_};
  for (const auto& [step, place] : places_) chains.steps[place] = step;
  return chains;
}

} // namespace loopswap::cost
