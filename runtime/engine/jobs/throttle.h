// Decides when the worker may run, and charges the budget for what it takes from the application.
//
// On an idle processor the worker runs for as long as its allowance lasts. Otherwise each moment of
// its time is lost by a thread of the application and by every peer that waits for that thread. It
// then runs in bursts, each paid for in advance. Either way it is suspended in mid-job when there
// is nothing left to spend.
#pragma once

#include "runtime/engine/context/context.h"

namespace loopswap::engine {

class Throttle {
public:
  explicit Throttle(Context& context) : context_(context) {}

  struct Use {
    double ns = 0;
    double sharedNs = 0; ///< The part that the application lost.
  };
  /// Call before acting on the jobs. `jobs` have been running since the last call; `exempt` says
  /// that the application waits for one, or asked for it. Returns the worker's processor time
  /// meanwhile.
  Use account(std::size_t jobs, bool exempt);
  /// Whether background jobs may start or go on.
  [[nodiscard]] bool admits();
  /// Call once jobs have been started. Suspends or resumes the worker. Jobs that are not
  /// exempt go on only if they are `wanted` and admitted.
  void apply(std::size_t jobs, bool exempt, bool wanted);
  /// How soon `account` must be called again, if it matters.
  [[nodiscard]] std::optional<Nanoseconds> nextCheckNs() const;

private:
  void sample(std::size_t workerThreads);
  [[nodiscard]] double price() const;
  void countHeldBackTime();

  Context& context_;
  /// A bit for each of the last samples, set if no processor was idle.
  unsigned busySamples_ = 0;
  std::optional<Nanoseconds> lastSample_;
  /// When a job was last refused for lack of an idle processor, unless one has been admitted since.
  std::optional<Nanoseconds> lastHeldBack_;
  double workerNs_ = 0; ///< All of the worker's processor time.
  bool contended_ = false;
  bool inBurst_ = false;
  bool running_ = false;
};

} // namespace loopswap::engine
