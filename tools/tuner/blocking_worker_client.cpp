#include "tools/tuner/blocking_worker_client.h"

#include "runtime/engine/context/context.h"
#include "runtime/engine/process/process_info.h"
#include "runtime/jit/run_jobs.h"
#include "tools/tuner/signals.h"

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

std::vector<protocol::Reply> BlockingWorkerClient::run(std::vector<protocol::Job> jobs) {
  return jit::runJobs(*worker_, shape_, request_, std::move(jobs), &stopRequested);
}

protocol::ShapeDescription BlockingWorkerClient::describe() {
  protocol::Reply reply = run({{.kind = JobKind::Describe}}).front();
  return reply.description.value_or(protocol::ShapeDescription{.refusal = reply.reason});
}

std::vector<protocol::Candidate>
BlockingWorkerClient::propose(const std::vector<protocol::Measurement>& measurements) {
  if (stopRequested) return {};
  protocol::Reply reply = run({{.kind = JobKind::Propose,
                                .measurements = measurements,
                                .depth = protocol::SearchDepth::Exhaustive}})
                              .front();
  if (!reply.proposal && !stopRequested)
    throw std::runtime_error("planning failed: " + reply.reason.text);
  return reply.proposal.value_or(protocol::Proposal{}).candidates;
}

std::vector<protocol::Reply>
BlockingWorkerClient::compile(const std::vector<std::string>& schedules) {
  std::vector<protocol::Job> jobs;
  jobs.reserve(schedules.size());
  for (const std::string& schedule : schedules)
    jobs.push_back({.kind = JobKind::Compile, .schedule = schedule});
  return run(std::move(jobs));
}

std::string BlockingWorkerClient::identity() const { return engine::identityOf(*worker_); }

} // namespace loopswap::tuner
