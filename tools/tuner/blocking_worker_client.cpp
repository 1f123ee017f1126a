#include "tools/tuner/blocking_worker_client.h"

#include "runtime/engine/context/context.h"
#include "runtime/engine/process/process_info.h"
#include "runtime/jit/run_jobs.h"

namespace loopswap::tuner {

using protocol::JobKind;

BlockingWorkerClient::BlockingWorkerClient(const std::filesystem::path& worker) {
  options_ = {.spawn = {{worker, "serve"}, engine::workerEnvironment()},
              .idleLimit = std::chrono::hours(1)};
  worker_.emplace(options_);
}

void BlockingWorkerClient::open(const store::Entry& entry) {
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

std::vector<std::optional<protocol::Reply>>
BlockingWorkerClient::run(std::vector<protocol::Job> jobs, const TimeLimit& limit) {
  if (limit.hasPassed()) return std::vector<std::optional<protocol::Reply>>(jobs.size());
  bool stopped = false;
  const auto stops = [&] { return stopped = limit.hasPassed(); };
  std::vector<std::optional<protocol::Reply>> replies;
  for (protocol::Reply& reply : jit::runJobs(*worker_, shape_, request_, std::move(jobs), stops)) {
    const bool isMissing =
        stopped && reply.outcome == protocol::Outcome::Failed && reply.reason.text.empty();
    replies.push_back(isMissing ? std::nullopt : std::optional(std::move(reply)));
  }
  return replies;
}

std::optional<protocol::ShapeDescription> BlockingWorkerClient::describe(const TimeLimit& limit) {
  const std::optional<protocol::Reply> reply = run({{.kind = JobKind::Describe}}, limit).front();
  if (!reply) return std::nullopt;
  return reply->description.value_or(protocol::ShapeDescription{.refusal = reply->reason});
}

std::optional<std::vector<protocol::Candidate>>
BlockingWorkerClient::propose(const std::vector<protocol::Measurement>& measurements,
                              const TimeLimit& limit) {
  const protocol::Job job{.kind = JobKind::Propose,
                          .measurements = measurements,
                          .depth = protocol::SearchDepth::Exhaustive};
  const std::optional<protocol::Reply> reply = run({job}, limit).front();
  if (!reply) return std::nullopt;
  if (!reply->proposal) throw std::runtime_error("planning failed: " + reply->reason.text);
  return reply->proposal->candidates;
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
