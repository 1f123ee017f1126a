// Decides which variant of one shape is fastest, from the times of live calls. It reads no clock.
#pragma once

#include "runtime/tune/statistics.h"

#include <cstdint>
#include <optional>
#include <random>
#include <vector>

namespace loopswap::tune {

/// 0 is the original.
using VariantId = std::uint32_t;

enum class Standing : std::uint8_t {
  Idle,      ///< Not entered.
  Fresh,     ///< Waiting for its first duel.
  Duelling,  ///< The challenger.
  Postponed, ///< Too close to call so far; it gets a full duel when no fresh variant waits.
  Incumbent,
  Lost,
  Banned,
};

/// Some turns of `batch` calls each. Counting down, turn t is the challenger's if bit t of
/// `pattern` is set, and otherwise the incumbent's.
struct Round {
  VariantId challenger = 0;
  std::uint32_t turns = 0;
  std::uint32_t batch = 1;
  std::uint64_t pattern = 0;
};

struct Decision {
  VariantId winner = 0;
  VariantId loser = 0;
  bool swapped = false;
};

class Tournament {
public:
  Tournament();
  /// What a variant must win back in each call, since the original runs without it.
  void setDispatchNs(double ns) { dispatchNs_ = ns; }

  /// Gives a variant that is not in the running a duel, ahead of the postponed ones.
  void enter(VariantId id);
  /// Gives a variant that is not in the running one more duel, after the fresh ones.
  void recall(VariantId id);
  /// Makes it the incumbent without a duel.
  void install(VariantId id);
  /// If it is the incumbent, the original takes its place.
  void ban(VariantId id);
  /// The time of one call. If only a `share` of it was run, `ns` is scaled up to the whole.
  void record(VariantId id, double ns, bool inRound, double share = 1);

  /// Ends the duel if the rounds so far decide it.
  std::optional<Decision> judge();
  /// The challenger of the next round, if there is any.
  [[nodiscard]] std::optional<VariantId> nextChallenger() const;
  /// Whether a duel has gone on for long enough to let other work go first.
  [[nodiscard]] bool duelIsClose() const;
  /// Call only if there is a next challenger.
  Round startRound();

  /// True once for each lasting change in the incumbent's time. Call only between searches.
  bool drifted();
  /// Forgets old times, and recalls the given variants.
  void reopen(const std::vector<VariantId>& recalled);

  [[nodiscard]] VariantId incumbent() const { return incumbent_; }
  [[nodiscard]] Standing standing(VariantId id) const;
  [[nodiscard]] std::size_t countOf(Standing standing) const;
  [[nodiscard]] std::uint64_t sampleCount(VariantId id) const;
  /// Of its recent calls.
  [[nodiscard]] std::optional<Estimate> estimate(VariantId id) const;
  /// Over the original, if a chain of duels links the two. The calls of a duel are close in time,
  /// so unlike a ratio of medians this does not change with the machine's pace.
  [[nodiscard]] std::optional<double> speedup(VariantId id) const;

private:
  struct Arm {
    Standing standing = Standing::Idle;
    std::vector<double> times; ///< Oldest first.
    std::vector<double> batch;
    std::uint64_t samples = 0;
    /// Its only time is that of its first call, with cold caches and pages.
    bool onlyWarmUp = false;
    mutable std::optional<Estimate> estimate;
    /// The logarithm of its speed. Only differences mean anything.
    std::optional<double> logSpeed;
  };

  Arm& arm(VariantId id);
  void keep(VariantId id, double ns, double share);
  void noteGain(double gain);
  void openDuel(VariantId id);
  Decision endDuel(bool challengerWon);
  [[nodiscard]] std::optional<VariantId> firstFresh() const;
  [[nodiscard]] bool shouldPostpone() const;

  double dispatchNs_ = 0;
  std::vector<Arm> arms_;
  VariantId incumbent_ = 0;
  std::optional<VariantId> challenger_;
  std::uint32_t batch_ = 1;
  std::size_t duelSamples_ = 0; ///< The challenger's.
  std::size_t duelRounds_ = 0;
  double duelNs_ = 0;
  std::minstd_rand random_;

  double settledNs_ = 0;
  std::uint64_t nextDriftCheck_ = 0;
  std::uint32_t driftedChecks_ = 0;
  std::uint32_t driftPatience_ = 2;
};

} // namespace loopswap::tune
