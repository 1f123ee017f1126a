// Where variants are requested. A job asks the worker to describe a shape, to propose schedules, or
// to compile or simulate one. For the whole program:
//
//   JobScheduler     asks every shape for its next job and that job's value (job.h), starts the
//                    most valuable one, and hands each reply back
//   Throttle         decides when the worker may run, and charges the budget for it
//
// For one shape:
//
//   ShapeJobs        makes the messages, follows the jobs under way, and holds the candidates
//   WorkerAllowance  says how much of the worker's time the shape may have
//
// Which job a shape wants next is up to its policy, in ../policies.
#pragma once

#include "runtime/engine/jobs/job.h"
#include "runtime/engine/jobs/throttle.h"

namespace loopswap::engine {

class JobScheduler {
public:
  /// No more jobs run at once.
  static constexpr std::size_t maxJobs = 4;

  explicit JobScheduler(Context& context) : context_(context) {}

  /// The source must outlive its jobs. Among jobs of equal value, the earlier source's goes first.
  void add(JobSource& source) { sources_.push_back(&source); }

  /// Charges the worker's time since the last call. Call before anything acts on the budget.
  void chargeWorker();
  /// Delivers replies, starts jobs, and suspends or resumes the worker.
  void run();

  [[nodiscard]] bool idle() const { return running_.empty(); }
  /// How soon `chargeWorker` and `run` must be called again, if it matters.
  [[nodiscard]] std::optional<Nanoseconds> nextCheckNs() const { return throttle_.nextCheckNs(); }

private:
  struct RunningJob {
    JobSource* source;
    JobSpec job;
  };

  void deliverReplies();
  bool startBestJob();
  [[nodiscard]] bool hasRoomInBackground() const;
  [[nodiscard]] bool runningJobsAreExempt() const;
  [[nodiscard]] bool runningJobsAreWanted() const;

  Context& context_;
  Throttle throttle_{context_};
  std::vector<JobSource*> sources_;
  std::map<std::uint64_t, RunningJob> running_;
  std::uint64_t lastId_ = 0;
};

} // namespace loopswap::engine
