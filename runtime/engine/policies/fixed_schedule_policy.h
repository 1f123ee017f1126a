// Compiles one given schedule and runs it, instead of searching. The schedule is pinned by the
// user, or in frozen mode is a stored winner that has no object.
#pragma once

#include "runtime/engine/policies/policy.h"

namespace loopswap::engine {

class FixedSchedulePolicy final : public Policy {
public:
  /// Ends whatever the shape was doing. `origin` is Pinned or Store.
  FixedSchedulePolicy(const SessionParts& parts, std::string schedule, Origin origin);

  void noteSubmitted(const JobSpec& job) override;
  void noteDescription() override;
  void admit(VariantId id) override;

protected:
  [[nodiscard]] std::optional<JobSpec> chooseJob() const override;
  bool accept(const JobSpec& job, const Compiled& compiled) override;

private:
  [[nodiscard]] std::string refusalMessage(const std::string& reason) const;

  std::string unsubmittedSchedule_;
  Origin origin_;
  std::optional<VariantId> variant_;
};

} // namespace loopswap::engine
