#include "runtime/engine/jobs/job_scheduler.h"

namespace loopswap::engine {

void JobScheduler::chargeWorker() {
  const Throttle::Use use = throttle_.account(running_.size(), runningJobsAreExempt());
  const auto jobs = static_cast<double>(running_.size());
  for (const auto& [id, running] : running_)
    running.source->addWorkerTime(use.ns / jobs, use.sharedNs / jobs);
}

void JobScheduler::run() {
  // Collecting replies also sends jobs, and a job can fail at once.
  do deliverReplies();
  while (startBestJob());
  throttle_.apply(running_.size(), runningJobsAreExempt(), runningJobsAreWanted());
}

void JobScheduler::deliverReplies() {
  for (protocol::Reply& reply : context_.compiler.collect()) {
    const auto finished = running_.extract(reply.job);
    if (!finished) continue;
    if (running_.empty()) context_.workerIdleSince = context_.host.now();
    finished.mapped().source->complete(finished.mapped().job, std::move(reply));
  }
}

bool JobScheduler::startBestJob() {
  if (running_.size() >= maxJobs) return false;
  const bool takesBackgroundJobs = hasRoomInBackground();
  std::optional<JobOffer> best;
  JobSource* bestSource = nullptr;
  for (JobSource* source : sources_) {
    if (!takesBackgroundJobs && !source->isExemptFromBudget()) continue;
    if (auto offer = source->nextJob(); offer && (!best || offer->value > best->value)) {
      best = std::move(offer);
      bestSource = source;
    }
  }
  if (!best) return false;
  const Urgency urgency = context_.exiting ? Urgency::Awaited : best->value.urgency;
  if (urgency == Urgency::Background && !throttle_.admits()) return false;
  if (!context_.compiler.admits(urgency == Urgency::Awaited)) return false;

  RunningJob& started = running_[++lastId_] = {bestSource, std::move(best->job)};
  context_.workerIdleSince.reset();
  started.source->submit(started.job, lastId_);
  return true;
}

// Background jobs leave the application the processors that it uses, and one place for an urgent
// job.
bool JobScheduler::hasRoomInBackground() const {
  const std::uint32_t processors = context_.node.processors;
  const std::size_t spare = context_.exiting ? processors : processors - context_.config.threads;
  return running_.size() < std::clamp<std::size_t>(spare, 1, maxJobs - 1) &&
         (context_.exiting || std::ranges::none_of(sources_, &JobSource::needsIdleWorker));
}

bool JobScheduler::runningJobsAreExempt() const {
  return context_.exiting || std::ranges::any_of(running_, [](const auto& running) {
           return running.second.source->isExemptFromBudget();
         });
}

bool JobScheduler::runningJobsAreWanted() const {
  if (running_.empty() || std::ranges::any_of(sources_, &JobSource::needsIdleWorker)) return false;
  const auto isAfforded = [](const auto& running) {
    return running.second.source->affordsRunningJob();
  };
  // A job cannot be put aside, so it also goes on for the sake of one that waits behind it.
  const auto waits = [](const JobSource* source) {
    return source->affordsRunningJob() && source->nextJob();
  };
  return std::ranges::any_of(running_, isAfforded) || std::ranges::any_of(sources_, waits);
}

} // namespace loopswap::engine
