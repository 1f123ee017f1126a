// The search for a shape's fastest variant, as far as the modes that search have it in common.
#pragma once

#include "runtime/engine/policies/policy.h"

namespace loopswap::engine {

class SearchPolicy : public Policy {
public:
  [[nodiscard]] bool searches() const override { return true; }
  [[nodiscard]] bool isDeferred() const override;
  [[nodiscard]] SamplingPlan samplingPlan() const override;
  void holdCaller() override;
  void advance() override;
  void noteDescription() override;
  void admit(VariantId id) override;

protected:
  explicit SearchPolicy(const SessionParts& parts) : Policy(parts) {}

  [[nodiscard]] bool mayAnalyse() const override;
  [[nodiscard]] std::optional<JobSpec> chooseJob() const override;
  void noteCandidates(const std::vector<protocol::Candidate>& candidates) override;
  bool accept(const JobSpec& job, const Compiled& compiled) override;
  void admitAtOnce(VariantId id) override;

  /// Whether rounds may run now.
  [[nodiscard]] virtual bool compares() const { return !parts().context.paused; }
  [[nodiscard]] virtual bool affordsRound(VariantId /*challenger*/) const { return true; }
  /// Runs after each proposal and each decision.
  virtual void pruneCandidates() {}

private:
  [[nodiscard]] std::optional<JobSpec> nextSearchJob() const;
  void judgeRound();
  void recallOriginalIfDispatchGrew();
  void startRoundOrSettle();
  [[nodiscard]] bool yieldsToWorker() const;

  double judgedDispatchNs_ = 0;
};

} // namespace loopswap::engine
