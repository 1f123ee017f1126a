#include "runtime/engine/policies/fixed_schedule_policy.h"

namespace loopswap::engine {

FixedSchedulePolicy::FixedSchedulePolicy(const SessionParts& parts, std::string schedule,
                                         Origin origin)
    : Policy(parts), unsubmittedSchedule_(std::move(schedule)), origin_(origin) {
  parts.progress.enterSilently(Phase::Searching);
  parts.rounds.cancel();
}

std::optional<JobSpec> FixedSchedulePolicy::chooseJob() const {
  if (unsubmittedSchedule_.empty()) return std::nullopt;
  return JobSpec{
      .kind = protocol::JobKind::Compile, .schedule = unsubmittedSchedule_, .origin = origin_};
}

void FixedSchedulePolicy::noteSubmitted(const JobSpec& job) {
  if (job.hasFixedSchedule()) unsubmittedSchedule_.clear();
}

std::string FixedSchedulePolicy::refusalMessage(const std::string& reason) const {
  return parts().record.place() + " cannot take its " +
         (origin_ == Origin::Pinned ? "pinned" : "stored") + " schedule: " + reason;
}

void FixedSchedulePolicy::noteDescription() {
  const ShapeRecord& record = parts().record;
  if (const auto& refusal = record.description()->refusal; refusal && origin_ == Origin::Pinned)
    parts().context.warn(record.place(), refusalMessage(refusal->text), record.id());
}

bool FixedSchedulePolicy::accept(const JobSpec& job, const Compiled& compiled) {
  // The policy before this one may have left jobs under way.
  if (!job.hasFixedSchedule()) return false;
  if (compiled.outcome == Compiled::Outcome::Failed) {
    const std::string text = refusalMessage(compiled.problem);
    parts().context.warn(text, text, parts().record.id());
    parts().progress.enter(Phase::Settled, compiled.problem);
    return false;
  }
  variant_ = compiled.variant;
  return true;
}

void FixedSchedulePolicy::admit(VariantId id) {
  if (id != variant_) return;
  parts().progress.install(id, nameOf(origin_));
  parts().progress.enter(Phase::Settled, "its schedule is fixed");
}

} // namespace loopswap::engine
