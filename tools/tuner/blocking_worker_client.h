#pragma once

#include "runtime/jit/worker_client.h"
#include "runtime/store/entry.h"

#include <filesystem>

namespace loopswap::tuner {

/// A client of the worker whose calls wait for their replies. A request to stop ends the wait.
class BlockingWorkerClient {
public:
  explicit BlockingWorkerClient(const std::filesystem::path& worker);

  /// Makes this the shape that later calls are about. Its objects get line tables.
  void open(const store::Entry& entry);

  protocol::ShapeDescription describe();
  /// For an exhaustive search.
  std::vector<protocol::Candidate> propose(const std::vector<protocol::Measurement>& measurements);
  /// Compiles the schedules in parallel. A reply without a variant has a reason.
  std::vector<protocol::Reply> compile(const std::vector<std::string>& schedules);

  [[nodiscard]] std::string identity() const;

private:
  std::vector<protocol::Reply> run(std::vector<protocol::Job> jobs);

  jit::WorkerOptions options_;
  std::optional<jit::WorkerClient> worker_;
  std::uint64_t shape_ = 0;
  protocol::ShapeRequest request_;
};

} // namespace loopswap::tuner
