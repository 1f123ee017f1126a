#pragma once

#include "tools/tuner/replay_harness.h"
#include "tools/tuner/time_limit.h"

#include <list>
#include <optional>

namespace loopswap::tuner {

/// The original and the fastest variants of one shape, with times that can be compared. Each new
/// variant is timed against the best so far, and the best few meet again in a final. The rules of
/// these comparisons are in runtime/tune/comparison.h. `shareNs` is the shape's share of the
/// budget.
class ReplayRanking {
public:
  ReplayRanking(protocol::CompiledVariant original, jit::Linker& linker)
      : original_(std::move(original), linker) {}

  LinkedVariant& original() { return original_; }
  [[nodiscard]] const LinkedVariant& original() const { return original_; }
  /// In order.
  [[nodiscard]] const std::list<LinkedVariant>& fastest() const { return fastest_; }
  [[nodiscard]] double bestNs() const;

  /// Refines the time that the original got from its first call.
  void timeOriginal(ReplayHarness& harness, double shareNs, const TimeLimit& limit);
  /// Takes the one variant in `added`, which gave the right results, and returns its time.
  double rank(std::list<LinkedVariant> added, ReplayHarness& harness, double shareNs,
              const TimeLimit& limit);

  /// What the shortest final would take, or 0 if there is nothing for it to decide.
  [[nodiscard]] double shortestFinalNs() const;
  void runFinal(ReplayHarness& harness, const TimeLimit& limit,
                const std::function<void()>& afterRound);

private:
  struct Finalist {
    LinkedVariant* variant;
    std::vector<double> times;
  };

  std::optional<double> ratioInTurns(LinkedVariant& challenger, LinkedVariant& incumbent,
                                     ReplayHarness& harness, double shareNs,
                                     const TimeLimit& limit);
  double sample(ReplayHarness& harness, LinkedVariant& variant);
  [[nodiscard]] double sampleNs(const LinkedVariant& variant) const;
  [[nodiscard]] std::size_t leastRounds() const;
  [[nodiscard]] bool isContender(const LinkedVariant& variant) const;

  LinkedVariant original_;
  std::list<LinkedVariant> fastest_;
  /// What the last sample took beyond its call, mostly to restore the data.
  double overheadNs_ = 0;
};

} // namespace loopswap::tuner
