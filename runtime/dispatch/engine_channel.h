// How callers talk to the engine: they send it events, and wait for it at a shape's gate.
#pragma once

#include "runtime/dispatch/events.h"

namespace loopswap::dispatch {

/// A shorter run could not win back what it takes to start the engine and to write the store.
inline constexpr Nanoseconds shortestTunedRunNs = 20'000'000;

/// No caller waits longer at a gate.
inline constexpr Nanoseconds longestWait = 120'000'000'000;

class EngineChannel {
public:
  /// Throws std::bad_alloc.
  EngineChannel(Host& host, Arena& arena) : host_(host), arena_(arena) {}

  /// Sends an event without inputs, and wakes the engine. False if the event was not sent.
  bool send(EventKind kind, Shape& shape, std::uint32_t variant) noexcept;
  /// Sends an event with the call's inputs, from which the engine can start on the shape. It does
  /// not wake the engine: that costs too much for a short first call, which may be the only one.
  bool announce(EventKind kind, Shape& shape, const Word* frame, double work) noexcept;
  /// Returns once the engine has opened the gate, or the gate's time is up.
  void awaitGate(Shape& shape) noexcept;

  /// No engine will answer from now on, so callers keep to the variants that they have.
  void stop() noexcept { stopped_ = true; }
  [[nodiscard]] bool stopped() const noexcept { return stopped_.load(); }
  /// From now on the engine notices events, and regions that have backed off, by itself.
  void noteEngineRuns() noexcept { engineRuns_ = true; }
  [[nodiscard]] bool engineRuns() const noexcept {
    return engineRuns_.load(std::memory_order_relaxed);
  }

  [[nodiscard]] Nanoseconds runNs(Nanoseconds now) const noexcept { return now - origin_; }
  [[nodiscard]] bool runIsLongEnough(Nanoseconds now) const noexcept {
    return runNs(now) >= shortestTunedRunNs;
  }
  EventQueue& events() { return events_; }

private:
  Host& host_;
  Arena& arena_;
  Nanoseconds origin_ = host_.now();
  std::atomic<bool> stopped_ = false;
  std::atomic<bool> engineRuns_ = false;
  EventQueue events_;
};

} // namespace loopswap::dispatch
