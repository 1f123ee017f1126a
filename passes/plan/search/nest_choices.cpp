#include "passes/plan/search/nest_choices.h"

#include "passes/plan/generators/threaded_configs.h"

#include <algorithm>

namespace loopswap {
namespace {

/// Starting configurations come simplest first, and each place down the list costs this factor.
constexpr double complexityPenalty = 1.002;

template <typename Element> Element takeFirst(std::deque<Element>& queue) {
  Element first = std::move(queue.front());
  queue.pop_front();
  return first;
}

} // namespace

NestChoices::NestChoices(const Nest& nest, const Machine& machine, NestPricer& pricer,
                         Legalizer legalized)
    : nest_(nest), machine_(machine), pricer_(pricer), legalized_(std::move(legalized)) {
  std::ranges::move(startingConfigs(nest, machine, legalized_), std::back_inserter(families_));
}

void NestChoices::step() {
  started_ = true;
  try {
    if (unpriced_.empty())
      std::ranges::move(takeFirst(families_)(), std::back_inserter(unpriced_));
    else
      price(takeFirst(unpriced_));
  } catch (...) {
    // What took too long once would do so for each of the nest's other configurations.
    families_.clear();
    unpriced_.clear();
    throw;
  }
  if (isFinished()) std::erase_if(choices_, [](const Choice& c) { return c.config.onlyForDraft; });
}

void NestChoices::price(const NestConfig& config) {
  const std::optional<double> ns = pricer_.price(config);
  if (!ns) return;
  penalty_ *= complexityPenalty;
  hasLanes_ |= !config.vectorLoop.empty();
  add(config, *ns);
  if (machine_.threads < 2) return;
  for (const NestConfig& threaded : threadedConfigs(config, nest_)) {
    const std::optional<double> threadedNs =
        legalized_(threaded) ? pricer_.price(threaded) : std::nullopt;
    if (threadedNs && *threadedNs < *ns) add(threaded, *threadedNs);
  }
}

void NestChoices::add(const NestConfig& config, double ns) {
  ns *= penalty_;
  choices_.insert(std::ranges::upper_bound(choices_, ns, {}, &Choice::ns), {config, ns});
}

} // namespace loopswap
