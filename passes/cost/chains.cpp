#include "passes/cost/chains.h"

#include <algorithm>

namespace loopswap::cost {

std::size_t ChainRecorder::addStep(OperationKind kind, std::vector<std::size_t> after) {
  std::ranges::sort(after);
  after.erase(std::unique(after.begin(), after.end()), after.end());
  return places_.try_emplace({kind, std::move(after)}, places_.size()).first->second;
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
