// `stress` mode: each call waits for another legal variant until there are enough, and later calls
// cycle through them. Nothing is compared. dispatch::StressHook does the callers' part.
#pragma once

#include "runtime/dispatch/stress_hook.h"
#include "runtime/engine/policies/policy.h"

namespace loopswap::engine {

class StressPolicy final : public Policy {
public:
  explicit StressPolicy(const SessionParts& parts);
  /// The hook stays, so a pinned schedule also runs under stress.
  ~StressPolicy() override;

  [[nodiscard]] SamplingPlan samplingPlan() const override;
  void advance() override;
  void admit(VariantId id) override;

protected:
  [[nodiscard]] std::optional<JobSpec> chooseJob() const override;
  void reorder(std::vector<protocol::Candidate>& candidates) const override;
  bool accept(const JobSpec& job, const Compiled& compiled) override;

private:
  void startCycle();

  dispatch::StressHook& hook_;
};

} // namespace loopswap::engine
