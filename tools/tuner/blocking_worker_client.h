#pragma once

#include "runtime/jit/worker_client.h"
#include "runtime/store/entry.h"
#include "tools/tuner/time_limit.h"

#include <filesystem>

namespace loopswap::tuner {

/// A client of a worker whose calls wait for their replies. When a call's time limit passes, the
/// worker is suspended, and what it has not answered is missing from the result. Repeating the call
/// lets it go on. Any other call replaces it with a new worker.
class BlockingWorkerClient {
public:
  explicit BlockingWorkerClient(const std::filesystem::path& worker);

  /// Makes this the shape that later calls are about. Its objects get line tables.
  void open(const store::Entry& entry);

  std::optional<protocol::ShapeDescription> describe(const TimeLimit& limit);
  /// For an exhaustive search. Throws std::runtime_error if planning fails.
  std::optional<std::vector<protocol::Candidate>>
  propose(const std::vector<protocol::Measurement>& measurements, const TimeLimit& limit);
  /// Compiles the schedules in parallel. A reply without a variant has a reason.
  std::vector<std::optional<protocol::Reply>> compile(const std::vector<std::string>& schedules,
                                                      const TimeLimit& limit);

  /// A suspended worker resumes itself every few seconds, so call this now and then.
  void keepSuspended();

  [[nodiscard]] std::string identity() const;

private:
  void dropUnanswered();
  std::vector<std::optional<protocol::Reply>> run(std::vector<protocol::Job> jobs,
                                                  const TimeLimit& limit);

  jit::WorkerOptions options_;
  std::optional<jit::WorkerClient> worker_;
  std::uint64_t shape_ = 0;
  protocol::ShapeRequest request_;
  /// The jobs of a call that is not yet answered in full, and their replies so far.
  std::vector<protocol::Job> jobs_;
  std::vector<std::optional<protocol::Reply>> replies_;
};

} // namespace loopswap::tuner
