#include "runtime/engine/policies/stress_policy.h"

namespace loopswap::engine {
namespace {

/// How many variants a region's first shape gets, and each of its later ones.
constexpr VariantId firstShapeVariants = 16;
constexpr VariantId laterShapeVariants = 3;

} // namespace

StressPolicy::StressPolicy(const SessionParts& parts)
    : Policy(parts),
      hook_(parts.record.installHook<dispatch::StressHook>(parts.record.shape(), parts.context.host,
                                                           parts.context.dispatcher.channel(),
                                                           parts.context.config.threads)) {
  parts.record.setStressed(true);
}

StressPolicy::~StressPolicy() {
  hook_.setWantsMore(false);
  parts().record.setStressed(false);
}

SamplingPlan StressPolicy::samplingPlan() const {
  SamplingPlan plan = Policy::samplingPlan();
  plan.typical = parts().variants.size() - 1;
  return plan;
}

std::optional<JobSpec> StressPolicy::chooseJob() const {
  return parts().gate.holdsCaller() ? parts().jobs.nextStep() : std::nullopt;
}

// Shapes that are called only once or twice should not all get the same schedules. Every other
// shape still starts with the planner's first, which is what a real run starts with.
void StressPolicy::reorder(std::vector<protocol::Candidate>& candidates) const {
  if (candidates.empty()) return;
  const std::size_t number = parts().record.id().shape;
  const auto rest = std::span(candidates).subspan(candidates.size() > 1 ? number % 2 : 0);
  const std::size_t first = number * laterShapeVariants % rest.size();
  std::ranges::rotate(rest, rest.begin() + static_cast<std::ptrdiff_t>(first));
}

bool StressPolicy::accept(const JobSpec& /*job*/, const Compiled& compiled) {
  return compiled.outcome == Compiled::Outcome::Linked;
}

void StressPolicy::admit(VariantId id) {
  parts().record.shape().incumbent = parts().variants[id].variant;
  if (id >= (parts().record.id().shape == 0 ? firstShapeVariants : laterShapeVariants))
    startCycle();
  else
    hook_.setWantsMore(true);
}

void StressPolicy::advance() {
  if (parts().progress.isSearching() && parts().jobs.exhausted()) startCycle();
}

void StressPolicy::startCycle() {
  std::vector<dispatch::Variant*> cycle;
  for (VariantId id = 1; id < parts().variants.size(); ++id)
    cycle.push_back(parts().variants[id].variant);
  hook_.setWantsMore(false);
  hook_.startCycle(cycle);
  if (!cycle.empty() && cycle.back()->calls > 0) parts().record.shape().incumbent = cycle.front();
  parts().progress.enter(cycle.empty() ? Phase::Closed : Phase::Settled,
                         "cycling through " + std::to_string(cycle.size()) + " variants");
}

} // namespace loopswap::engine
