#pragma once

#include "runtime/jit/compiler.h"
#include "runtime/jit/spawn_detached.h"
#include "runtime/support/descriptor.h"

#include <poll.h>

#include <chrono>
#include <map>
#include <set>

namespace loopswap::jit {

struct WorkerOptions {
  Spawn spawn;
  /// If above 0, this user's processes on this machine run at most so many workers between them.
  unsigned nodeLimit = 0;
  std::chrono::milliseconds jobLimit{30'000};
  std::chrono::milliseconds idleLimit{5'000};
};

/// Starts the worker when there is a job, and lets it go when there has been none for a while. If
/// it dies, hangs or sends garbage, its jobs fail and the next one starts another.
class WorkerClient final : public Compiler {
public:
  explicit WorkerClient(WorkerOptions options) : options_(std::move(options)) {}
  ~WorkerClient() override { dismiss(); }

  bool admits(bool urgent) override;
  void submit(protocol::Job job, const protocol::ShapeRequest& request) override;
  void forget(std::uint64_t shape) override;
  std::vector<protocol::Reply> collect() override;
  double takeProcessorNs() override;
  void setSuspended(bool suspended) override;
  [[nodiscard]] std::string breakdown() const override { return breakdown_; }
  [[nodiscard]] std::string identity() const override;

  /// What to wait for before calling `collect` again.
  [[nodiscard]] pollfd interest() const;
  /// Ends the worker. Its jobs get no reply.
  void dismiss();
  /// Only ends the process, which is safe even after a call that was cut short.
  void kill();
  /// In a forked child: closes the descriptors, leaving the worker to the parent.
  void abandon();

private:
  using Clock = std::chrono::steady_clock;

  bool takePermit();
  void start();
  void enqueue(const protocol::Job& job);
  void exchange();
  void sendSignal(int signal);
  void failAll(const std::string& reason);

  WorkerOptions options_;
  Descriptor socket_;
  Descriptor process_;
  Descriptor permit_;
  protocol::Bytes outgoing_;
  protocol::Bytes incoming_;
  std::set<std::uint64_t> knownShapes_;
  std::map<std::uint64_t, Clock::time_point> deadlines_; ///< By job.
  std::vector<protocol::Reply> replies_;
  Clock::time_point lastBusy_;
  Clock::time_point nextPermitAttempt_;
  clockid_t processorClock_{};
  double reportedNs_ = 0; ///< Of this worker's processor time.
  double repliedNs_ = 0;  ///< What its replies say that their jobs took.
  std::optional<Clock::time_point> suspendedSince_;
  unsigned failures_ = 0;
  std::string breakdown_;
};

} // namespace loopswap::jit
