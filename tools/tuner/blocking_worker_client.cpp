#include "tools/tuner/blocking_worker_client.h"

#include "runtime/engine/context/context.h"
#include "runtime/engine/process/process_info.h"

#include <algorithm>

namespace loopswap::tuner {

using protocol::JobKind;

constexpr int pollMilliseconds = 20;

BlockingWorkerClient::BlockingWorkerClient(const std::filesystem::path& worker) {
  options_ = {.spawn = {{worker, "serve"}, engine::workerEnvironment()},
              .idleLimit = std::chrono::hours(1)};
  worker_.emplace(options_);
}

void BlockingWorkerClient::open(const store::Entry& entry) {
  dropUnanswered();
  // A shape that broke the worker does not spoil the next one.
  if (worker_->breakdown().empty())
    worker_->forget(shape_);
  else
    worker_.emplace(options_);
  ++shape_;
  request_ = entry.request;
  request_.options.kernel = entry.kernel;
  request_.options.sourceFile = entry.file;
}

void BlockingWorkerClient::dropUnanswered() {
  if (!jobs_.empty()) worker_->dismiss();
  jobs_.clear();
}

void BlockingWorkerClient::keepSuspended() {
  if (jobs_.empty()) return;
  // The client suspends only a worker that it has seen to be past its start.
  worker_->takeProcessorNs();
  worker_->setSuspended(true);
}

std::vector<std::optional<protocol::Reply>>
BlockingWorkerClient::run(std::vector<protocol::Job> jobs, const TimeLimit& limit) {
  if (limit.hasPassed()) return std::vector<std::optional<protocol::Reply>>(jobs.size());
  const auto isSame = [](const protocol::Job& a, const protocol::Job& b) {
    return a.kind == b.kind && a.schedule == b.schedule;
  };
  if (std::ranges::equal(jobs, jobs_, isSame)) {
    worker_->setSuspended(false);
  } else {
    dropUnanswered();
    jobs_ = std::move(jobs);
    replies_.assign(jobs_.size(), std::nullopt);
    for (std::size_t index = 0; index < jobs_.size(); ++index) {
      jobs_[index].id = index;
      jobs_[index].shape = shape_;
      worker_->submit(jobs_[index], request_);
    }
  }
  for (;;) {
    for (protocol::Reply& reply : worker_->collect()) replies_.at(reply.job) = std::move(reply);
    if (std::ranges::all_of(replies_, [](const auto& reply) { return reply.has_value(); })) {
      jobs_.clear();
      return std::move(replies_);
    }
    if (limit.hasPassed()) break;
    pollfd interest = worker_->interest();
    poll(&interest, 1, pollMilliseconds);
  }
  keepSuspended();
  return replies_;
}

std::optional<protocol::ShapeDescription> BlockingWorkerClient::describe(const TimeLimit& limit) {
  const std::optional<protocol::Reply> reply = run({{.kind = JobKind::Describe}}, limit).front();
  if (!reply) return std::nullopt;
  return reply->description.value_or(protocol::ShapeDescription{.refusal = reply->reason});
}

std::optional<std::vector<protocol::Candidate>>
BlockingWorkerClient::propose(const std::vector<protocol::Measurement>& measurements,
                              const TimeLimit& limit) {
  // The rest of the turn is for compiling and timing. Later proposals go on where this one ends.
  constexpr double planningShare = 0.15;
  const protocol::Job job{.kind = JobKind::Propose,
                          .measurements = measurements,
                          .depth = protocol::SearchDepth::Exhaustive,
                          .planningNs = std::max(1.0, planningShare * limit.leftNs())};
  for (;;) {
    const std::optional<protocol::Reply> reply = run({job}, limit).front();
    if (!reply) return std::nullopt;
    if (!reply->proposal) throw std::runtime_error("planning failed: " + reply->reason.text);
    if (!reply->proposal->candidates.empty() || !reply->proposal->incomplete)
      return reply->proposal->candidates;
  }
}

std::vector<std::optional<protocol::Reply>>
BlockingWorkerClient::compile(const std::vector<std::string>& schedules, const TimeLimit& limit) {
  std::vector<protocol::Job> jobs;
  jobs.reserve(schedules.size());
  for (const std::string& schedule : schedules)
    jobs.push_back({.kind = JobKind::Compile, .schedule = schedule});
  return run(std::move(jobs), limit);
}

std::string BlockingWorkerClient::identity() const { return engine::identityOf(*worker_); }

} // namespace loopswap::tuner
