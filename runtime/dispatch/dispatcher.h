// The part of the runtime that runs on the application's threads. It takes no lock and never calls
// malloc. It waits for the engine only at a closed gate, and then for a bounded time.
#pragma once

#include "runtime/dispatch/events.h"
#include "runtime/dispatch/hazard_slots.h"

namespace loopswap::dispatch {

class ShadowRun;

struct Policy {
  bool stress = false;
  bool fastMath = false;
  /// Hot shapes are reported, and long first calls may wait for the compiler.
  bool tunes = true;
  bool waitsForLongCalls = true;
  /// The first call of every shape waits for the engine's word.
  bool asksAlways = false;
  /// The engine hears of the first region at once, and not at its next tick.
  bool traced = false;
  /// The application asks whether tuning has ended, so it starts however short the run is.
  bool awaited = false;
  std::uint32_t threads = 1;
};

/// A shorter run could not win back what it takes to start the engine and to write the store.
inline constexpr Nanoseconds shortestTunedRunNs = 20'000'000;

/// Shorter calls would be swamped by the system calls that read thread time and counters.
inline constexpr Nanoseconds shortestClockedNs = 20'000;

/// No caller waits longer at a gate.
inline constexpr Nanoseconds longestWait = 120'000'000'000;

class Dispatcher {
public:
  /// Throws std::bad_alloc.
  Dispatcher(Host& host, const Policy& policy)
      : host_(host), policy_(policy), seats_(policy.threads, policy.stress) {
    if (!arena_.make<Word>()) throw std::bad_alloc();
  }

  std::int32_t enter(protocol::RegionSlot& slot, Word* frame, protocol::Probe& probe) noexcept;
  void leave(protocol::Probe& probe) noexcept;

  /// With no engine to answer, callers keep to the variants they have.
  void stop() noexcept { stopped_ = true; }
  /// From now on it will notice events, and regions that doze, without being woken.
  void noteEngineRuns() noexcept { engineRuns_ = true; }
  [[nodiscard]] bool runIsLongEnough(Nanoseconds now) const noexcept {
    return now - origin_ >= shortestTunedRunNs;
  }
  void askAboutEveryShape() { askAlways_ = true; }
  /// From one thread only. It must stay for as long as calls are made.
  void offer(Preloaded& winner) {
    winner.older = preloaded_.load();
    preloaded_ = &winner;
  }

  EventQueue& events() { return events_; }
  Arena& arena() { return arena_; }
  [[nodiscard]] const HazardSlots& seats() const { return seats_; }
  /// The head of the list through `Region::older`.
  [[nodiscard]] Region* newestRegion() const { return newestRegion_.load(); }
  /// The version of a region that this runtime cannot read, if one was called.
  [[nodiscard]] std::optional<std::uint32_t> foreignAbi() const;

private:
  enum class Timing : std::uint8_t { None, Watch, Sample, Round };
  struct Match {
    Shape* shape = nullptr;
    /// The shape's guard was checked and holds. Without that, only the original may run.
    bool guarded = false;
    bool waited = false; ///< For the engine.
  };
  struct Choice {
    Variant* variant;
    Timing timing;
  };
  /// A timed call in progress. For the original, it lives in the caller's probe.
  struct Stopwatch {
    Shape* shape;
    ShadowRun* rehearsal;
    std::uint64_t call;
    double work;
    Nanoseconds start;
    Nanoseconds threadStart; ///< Negative if not read.
    std::uint32_t variant;
    Timing timing;
    CounterSnapshot counters;
  };

  // admission.cpp: from a slot to a shape, and when the engine hears of it.
  Region* adopt(protocol::RegionSlot& slot) noexcept;
  Match findShape(Region& region, const Word* frame) noexcept;
  Match admit(Region& region, const Word* frame) noexcept;
  Match awaitShape(Region& region, const Word* frame) noexcept;
  void askForMore(Shape& shape) noexcept;
  void greet(Shape& shape, const Word* frame) noexcept;
  std::optional<Nanoseconds> patienceForStore(Region& region, double work) noexcept;
  void addWatchedTime(const Stopwatch& watch, Nanoseconds ns, Nanoseconds weight) noexcept;
  void reportIfHot(Shape& shape, const Word* frame) noexcept;
  bool announce(EventKind kind, Shape& shape, const Word* frame, double work) noexcept;
  void awaitGate(Shape& shape) noexcept;
  std::int32_t passOver(Region& region, const Word* frame) noexcept;
  void endLook(Region& region) noexcept;

  // dispatcher.cpp: from a shape to a finished call.
  Choice choose(const Match& match, std::uint64_t call) const noexcept;
  static std::optional<Choice> takeTurn(Shape& shape) noexcept;
  std::int32_t runVariant(Shape& shape, const Choice& choice, const ProtectedVariant& lease,
                          std::uint64_t call, Word* frame) noexcept;
  std::int32_t runInPieces(Shape& shape, Timing timing, ProtectedVariant lease, std::uint64_t call,
                           Word* frame) noexcept;
  std::int32_t rehearse(Shape& shape, const Word* frame, Stopwatch& watch) noexcept;
  void start(Stopwatch& watch, Shape& shape, const Choice& choice, std::uint64_t call,
             const Word* frame) noexcept;
  void finish(const Stopwatch& watch, double share) noexcept;
  bool tell(EventKind kind, Shape& shape, std::uint32_t variant) noexcept;

  Host& host_;
  Policy policy_;
  Nanoseconds origin_ = host_.now();
  std::atomic<bool> stopped_ = false;
  std::atomic<bool> engineRuns_ = false;
  /// The sum of all regions'.
  std::atomic<Nanoseconds> watchedNs_ = 0;
  std::atomic<bool> askAlways_ = policy_.asksAlways;
  std::atomic<std::int64_t> foreignAbi_ = -1;
  std::atomic<Region*> newestRegion_ = nullptr;
  std::atomic<Preloaded*> preloaded_ = nullptr;
  Arena arena_{std::size_t{32} << 20};
  EventQueue events_;
  HazardSlots seats_;
};

} // namespace loopswap::dispatch
