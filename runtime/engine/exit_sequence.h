// What the engine leaves for the next run as the application exits: each shape's entry, the unspent
// budget, and the list of winners to preload. It may hold up the exit briefly, to compile the next
// run's challengers or to complete a trace.
#pragma once

#include "runtime/engine/session_table.h"

namespace loopswap::engine {

/// How long an exit may wait for the worker: to simulate for a trace, and for anything else.
inline constexpr Nanoseconds longestTracedExitNs = 30'000'000'000;
inline constexpr Nanoseconds longestExitNs = 40'000'000;

/// Call the three steps in their order, and step the engine between them.
class ExitSequence {
public:
  /// The application's run ends now.
  ExitSequence(Context& context, SessionTable& sessions, StoreCache& store,
               const JobScheduler& scheduler);

  /// Saves what is known so far, and chooses the shapes that compile at the exit.
  void handOverSearches();
  /// Call once `mayExit`.
  void endCompiles();
  /// Saves what the worker has added since the hand-over.
  void saveResults();

  [[nodiscard]] bool mayExit() const;
  [[nodiscard]] Nanoseconds remainingNs() const {
    return std::max<Nanoseconds>(deadline_ - context_.host.now(), 0);
  }

private:
  void divideCarryOver();
  void listWinnersToPreload();

  Context& context_;
  SessionTable& sessions_;
  StoreCache& store_;
  const JobScheduler& scheduler_;
  Nanoseconds start_;
  Nanoseconds deadline_;
  std::size_t compilingShapes_ = 0;
};

} // namespace loopswap::engine
