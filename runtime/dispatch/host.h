// What callers need from the process around them. Tests inject their own.
#pragma once

#include "protocol/variant_entry.h"
#include "runtime/dispatch/store_hint.h"

#include <array>
#include <optional>

namespace loopswap::dispatch {

using Nanoseconds = std::int64_t;
using CounterSnapshot = std::array<protocol::Word, 8>;
using Counts = std::array<double, 5>;

/// A parallel loop of a variant. Thread t gets the scratch at `scratch + t * scratchStride`.
struct ParallelLoop {
  std::int64_t first;
  std::int64_t end;
  std::int64_t grain;
  protocol::ParallelBody body;
  void* closure;
  std::byte* scratch;
  std::size_t scratchStride;
};

class LoopRunner {
public:
  virtual ~LoopRunner() = default;
  virtual void runParallel(const ParallelLoop& loop) noexcept = 0;
};

/// Callers may be in a signal handler, so only `runParallel` may lock, allocate or change errno.
class Host : public LoopRunner {
public:
  virtual Nanoseconds now() noexcept = 0;
  /// The calling thread's processor time.
  virtual Nanoseconds threadTime() noexcept = 0;
  virtual CounterSnapshot readCounters() noexcept = 0;
  virtual std::optional<Counts> countsSince(const CounterSnapshot& before) noexcept = 0;
  /// Starts the engine if it has not started. In a signal handler, that is put off.
  virtual void wakeEngine() noexcept = 0;
  /// Starts it likewise, and returns whether it has started. Until then, nothing opens a gate.
  virtual bool ensureEngine() noexcept { return true; }
  /// The engine calls this when it has opened a gate. It changes the epoch.
  virtual void wakeCallers() noexcept = 0;
  virtual std::uint32_t engineEpoch() noexcept = 0;
  /// Returns once the epoch is no longer `seen`, or after `timeout`, or sooner.
  virtual void awaitEngine(std::uint32_t seen, Nanoseconds timeout) noexcept = 0;
  virtual StoreHint storeHint(const protocol::RegionDescriptor& region) noexcept = 0;
  /// Whether the process has threads besides the caller and the engine.
  virtual bool hasOtherThreads() noexcept = 0;
};

} // namespace loopswap::dispatch
