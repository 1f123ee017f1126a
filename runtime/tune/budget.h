// What a process may spend on tuning.
//
// There are two limits. The balance is in the application's own time: it pays for trials, for
// waits, and for a worker that takes a processor from the application. The worker's allowance
// bounds its processor time even where that is idle, since it still shares caches and memory.
// Only savings that were measured add to either. Beyond the allowance, each hot shape is lent the
// worker's time for its first variant, so that no shape goes without because others came first.
#pragma once

#include <algorithm>
#include <optional>

namespace loopswap::tune {

class Budget {
public:
  /// `share` of the run time may be lost without any return.
  explicit Budget(double share) : share_(share) {}

  /// Time that the application lost to something other than running a variant.
  void pay(double ns) { paidNs_ += ns; }
  /// `ns` is negative if variants were slower than the original.
  void save(double ns) { savedNs_ += ns; }
  /// Says that this much of what `save` was given is a wait for a variant.
  void noteWait(double ns) { waitedNs_ += ns; }
  void useWorker(double ns) { workerNs_ += ns; }
  /// What earlier runs left over, or if negative, still owe.
  void addCarryOver(double ns) { carriedOverNs_ += std::min(ns, largestCarryOverNs); }

  [[nodiscard]] double balanceNs(double runNs) const {
    return share_ * runNs + savedNs_ + carriedOverNs_ - paidNs_;
  }
  [[nodiscard]] bool affordsWait(double runNs) const {
    return balanceNs(runNs) + trialOverdraftNs > 0;
  }
  [[nodiscard]] bool affordsTrials(double runNs) const {
    return balanceForTrialsNs(runNs) + trialOverdraftNs > 0;
  }
  /// What one trial may lose, once any debt is paid.
  [[nodiscard]] double trialNs(double runNs) const {
    return std::max(0.0, balanceForTrialsNs(runNs)) + trialOverdraftNs;
  }
  /// Half of what trials may overdraw is left to them, or compiled variants might never be tried.
  [[nodiscard]] bool affordsCompiling(double runNs) const {
    return balanceForTrialsNs(runNs) + trialOverdraftNs / 2 > 0;
  }
  /// What is carried over to a later run. Most of what variants saved is the user's to keep, and
  /// half of the share is left for the costs of starting and storing, which are not measured.
  [[nodiscard]] double carryOverNs(double runNs) const {
    const double keptNs = share_ / 2 * runNs + std::max(0.0, savedNs_) * (1 - reinvestedShare);
    return std::min(balanceNs(runNs) - keptNs, largestCarryOverNs);
  }

  /// The worker's time that is left for a shape. The shape is `promising` if the model predicts
  /// `promisingSpeedup` for it.
  [[nodiscard]] double allowanceNs(double runNs, bool promising) const {
    return allowanceWithAdvance(runNs, promising ? advanceNs : 0);
  }
  /// The same for a shape that is not expected to gain. It may never pay anything back, so it gets
  /// no starting credit, and only half of the plain share.
  [[nodiscard]] double spareNs(double runNs) const {
    return share_ / 2 * runNs + savedNs_ - workerNs_;
  }
  /// Whether the worker may analyse a shape, which is the only way to learn whether it is
  /// promising. The advance is lent for that too, in proportion to the time that the shape has
  /// taken and to its share of the run, since both bound what it can gain.
  [[nodiscard]] bool affordsAnalysis(double runNs, double shapeNs) const {
    return allowanceWithAdvance(runNs, std::min(advanceNs, shapeNs * shapeNs / runNs)) > 0;
  }

  /// The worker's time that a shape may have for its first variant, whatever the others have used.
  /// The shape has taken `shapeNs` so far, and is expected to take as much again. The loan costs
  /// the application no more than halving that would save.
  [[nodiscard]] static double firstVariantLoanNs(double runNs, double shapeNs) {
    const double loanNs = std::min(idleFactor * shapeNs / 2, largestLoanNs);
    return shapeNs >= leastShareForLoan * runNs && loanNs >= smallestLoanNs ? loanNs : 0;
  }

  /// What all shapes together may still borrow. Where first variants keep bringing nothing, the
  /// worker would otherwise slow the application for its whole run. The last part is only for a
  /// shape that has a `hopeful` candidate, so that analysing other shapes cannot use up all.
  [[nodiscard]] double lendableNs(double runNs, bool hopeful) const {
    return allowanceWithAdvance(runNs, 0) + (hopeful ? hopefulLoansNs : otherLoansNs);
  }

  /// Whether work that is expected to save this much for each unit of the worker's time is worth
  /// what the worker costs the application. A larger budget asks for less.
  [[nodiscard]] bool isWorthwhile(double savingPerWork) const {
    return savingPerWork * std::max(share_, usualShare) >= workerPrice_ * usualShare;
  }
  /// What the application loses for each unit of the worker's time. Empty if a processor is idle.
  void setWorkerPrice(std::optional<double> price) {
    workerPrice_ = price.value_or(1 / idleFactor);
  }

  static constexpr double promisingSpeedup = 1.5;
  static constexpr double hopefulSpeedup = 1.1;

private:
  /// Waits, and the worker's time until it was seen to be in the way, are repaid from half of the
  /// share. With all of it, one such loss would stop every search for fifty times as long.
  [[nodiscard]] double balanceForTrialsNs(double runNs) const {
    const double deferredNs = waitedNs_ + std::min(paidNs_, mostDeferredPaymentNs);
    return balanceNs(runNs) + std::max(0.0, deferredNs - share_ / 2 * runNs);
  }

  /// The starting credit and the advance are repaid from the share, so a long run loses no more
  /// than that. What the worker earns costs the application at most half of what was saved.
  [[nodiscard]] double allowanceWithAdvance(double runNs, double lentNs) const {
    const double earnedNs = savedNs_ > 0 ? idleFactor * savedNs_ / 2 : savedNs_;
    return std::max(startingCreditNs + lentNs, idleFactor * share_ * runNs) + earnedNs - workerNs_;
  }

  /// Enough to start the worker and try one variant.
  static constexpr double startingCreditNs = 1e8;
  static constexpr double advanceNs = 5e8;
  /// A worker on an idle processor is taken to cost the application at most a fifth of its time.
  /// On two virtual cores it has been measured at about an eighth.
  static constexpr double idleFactor = 5;
  static constexpr double usualShare = 0.02;
  static constexpr double leastShareForLoan = 0.005;
  /// Less would not make a variant, and the unfinished job would be in the way of others.
  static constexpr double smallestLoanNs = 3e7;
  static constexpr double largestLoanNs = 1e9;
  static constexpr double hopefulLoansNs = 6e8;
  static constexpr double otherLoansNs = 3e8;
  static constexpr double trialOverdraftNs = 1e7;
  /// A processor that keeps getting busy must still stop the worker.
  static constexpr double mostDeferredPaymentNs = 6e7;
  static constexpr double reinvestedShare = 0.125;
  /// No single run should pay for a long history.
  static constexpr double largestCarryOverNs = 3e8;

  double share_;
  double paidNs_ = 0;
  double savedNs_ = 0;
  double waitedNs_ = 0;
  double workerNs_ = 0;
  double workerPrice_ = 1 / idleFactor;
  double carriedOverNs_ = 0;
};

} // namespace loopswap::tune
