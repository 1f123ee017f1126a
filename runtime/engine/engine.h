// The engine does all the tuning that happens off the application's path. It reads the events that
// callers send (runtime/dispatch), has the worker compile variants, links them, has callers time
// them, swaps in the fastest, and stores it. It has no thread of its own and never waits: its owner
// calls `step` whenever a caller wakes it, a reply arrives, or a tick has passed.
//
// Each shape that is worth it gets a Session, whose parts are in the folders below. A folder
// includes only those that come after it.
//
//   service/   the thread that steps the engine in a real process
//   (here)     Engine, its tables of regions and sessions, Session, NestArbiter, and the exit
//   policies/  what each mode does with a shape
//   storage/   variants are stored and restored, and shared between MPI ranks
//   search/    the winner is found, within a run or across runs
//   jobs/      variants are requested from the worker
//   timing/    variants are timed and swapped, and the budget is charged
//   variants/  variants are linked, and verified
//   shape/     a shape's inputs, guard and gate
//   context/   what all sessions share
//   process/   the operating system
//   config/    the LOOPSWAP_* variables
#pragma once

#include "runtime/engine/exit_sequence.h"
#include "runtime/engine/nest_arbiter.h"

namespace loopswap::engine {

dispatch::Options dispatchOptionsFor(const Config& config);

class Engine {
public:
  /// `origin` is when the application started.
  Engine(const Parts& parts, Config config, NodeInfo node, Nanoseconds origin);

  void step();
  /// The longest that the engine's owner may wait before the next step.
  [[nodiscard]] Nanoseconds longestSleepNs() const;
  /// The application is exiting. Step until `mayExit`, and then call `finishExit`.
  void beginExit();
  [[nodiscard]] bool mayExit() const { return exit_->mayExit(); }
  void finishExit();
  /// In a forked child: closes the trace, leaving it to the parent.
  void abandon() { context_.trace.close(); }

  // These serve the functions of loopswap.h.

  void setPaused(bool paused) { context_.paused = paused; }
  [[nodiscard]] bool settled() const;
  void pin(const Pin& pin);
  void markPhase(const std::string& name);
  /// Brings the trace up to date.
  void flushResults();
  std::vector<Swap> takeSwaps() { return std::exchange(context_.swaps, {}); }
  [[nodiscard]] const std::vector<std::unique_ptr<Session>>& sessions() const {
    return sessions_.all();
  }
  /// What this rank knows, to be pooled with what the others know and passed to `learn`.
  std::vector<store::Entry> share(std::uint32_t rank) { return sessions_.share(rank); }
  void learn(const std::vector<store::Entry>& pooled, std::uint32_t rank, std::uint32_t rankCount) {
    sessions_.learn(pooled, rank, rankCount);
  }

private:
  void openTrace();
  void flushTrace();
  void handleEvents();
  void tick();
  void warnOfForeignAbi();
  void reportVerified();

  Context context_;
  StoreCache store_{context_};
  RegionTable regions_{context_};
  JobScheduler scheduler_{context_};
  SessionTable sessions_{context_, regions_, store_, scheduler_};
  NestArbiter nests_{context_, sessions_};
  std::optional<ExitSequence> exit_;
  Nanoseconds nextTick_ = 0;
};

} // namespace loopswap::engine
