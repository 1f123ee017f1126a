// The search on live calls. The variants of one shape challenge its incumbent one at a time. The
// tournament plans rounds in which the two take turns, makes samples of the times that come back,
// and puts them to the test in comparison.h. It also notices when the winner's time drifts.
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
  Idle,  ///< Not entered.
  Fresh, ///< Waiting for its first comparison.
  Challenger,
  Postponed, ///< Too close to call so far; it is compared again when no fresh one waits.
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

  /// Queues an idle or beaten variant for a comparison, ahead of the postponed ones.
  void enter(VariantId id);
  /// Queues an idle or beaten variant for a comparison, after the fresh ones.
  void recall(VariantId id);
  /// Makes the variant the incumbent without a comparison.
  void install(VariantId id);
  /// The variant never runs again. If it is the incumbent, the original takes its place.
  void ban(VariantId id);
  /// The time of one call. If only a `share` of it was run, `ns` is scaled up to the whole.
  void record(VariantId id, double ns, bool inRound, double share = 1);

  /// Ends the comparison if the rounds so far decide it.
  std::optional<Decision> judge();
  /// The challenger of the next round, if there is any.
  [[nodiscard]] std::optional<VariantId> nextChallenger() const;
  /// Whether the comparison has gone on for long enough to let other work go first.
  [[nodiscard]] bool comparisonIsClose() const;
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
  /// The time of the variant's recent calls.
  [[nodiscard]] std::optional<Estimate> estimate(VariantId id) const;
  /// The variant's speed-up over the original, if a chain of comparisons links the two. The calls
  /// of a comparison are close in time, so unlike a ratio of medians this does not change with the
  /// machine's pace.
  [[nodiscard]] std::optional<double> speedup(VariantId id) const;

private:
  struct VariantState {
    Standing standing = Standing::Idle;
    std::vector<double> times; ///< Oldest first.
    std::vector<double> batch; ///< The calls that are not yet a whole sample.
    std::uint64_t samples = 0;
    /// Its only time is that of its first call, with cold caches and pages.
    bool onlyWarmUp = false;
    mutable std::optional<Estimate> estimate;
    /// The logarithm of its speed. Only differences mean anything.
    std::optional<double> logSpeed;
  };

  VariantState& stateOf(VariantId id);
  void addSample(VariantId id, double ns, double share);
  void noteGain(double gain);
  void openComparison(VariantId id);
  Decision endComparison(bool challengerWon);
  [[nodiscard]] std::optional<VariantId> firstFresh() const;
  [[nodiscard]] bool shouldPostpone() const;

  double dispatchNs_ = 0;
  std::vector<VariantState> variants_;
  VariantId incumbent_ = 0;
  std::optional<VariantId> challenger_;

  // The comparison in progress.
  std::uint32_t batch_ = 1;
  std::size_t challengerSamples_ = 0;
  std::size_t rounds_ = 0;
  double comparisonNs_ = 0;
  std::minstd_rand random_;

  // The watch for drift.
  double settledNs_ = 0; ///< The incumbent's time when the search ended, or 0.
  std::uint64_t nextDriftCheck_ = 0;
  std::uint32_t driftedChecks_ = 0;
  std::uint32_t driftPatience_ = 2; ///< How many checks in a row must see the drift.
};

} // namespace loopswap::tune
