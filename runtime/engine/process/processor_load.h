// Whether the worker could have a processor that the application and its peers do not want.
#pragma once

#include <sched.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace loopswap::engine {

class ProcessorLoad {
public:
  /// Gives a file's text, or nothing if it cannot be read. Tests inject their own.
  using Reader = std::function<std::string(const std::string& path)>;

  /// `allowed` is the process's affinity mask.
  ProcessorLoad(const cpu_set_t& allowed, Reader read);

  /// The caller is taken to be running, and so are `workerThreads`. `workerNs` is the worker's
  /// processor time so far.
  bool hasIdleProcessor(std::size_t workerThreads, double workerNs);

private:
  struct Ticks {
    double idle = 0;
    double total = 0;
    double workerNs = 0;
  };

  [[nodiscard]] double readQuota() const;
  [[nodiscard]] Ticks readTicks(double workerNs) const;

  cpu_set_t allowed_;
  Reader read_;
  /// How many processors' time the cgroup may use.
  std::optional<double> quota_;
  std::optional<Ticks> windowStart_;
  bool maskHadRoom_ = false;
};

/// Reads the real files, and keeps them open. Opening one takes the lowest free descriptor for a
/// moment, in which an application that picks its own numbers with `dup2` would lose that file.
ProcessorLoad::Reader systemFileReader();

} // namespace loopswap::engine
