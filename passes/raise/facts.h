// What is known of the integers at the place being raised, and what follows from it.
#pragma once

#include "passes/tree/tree.h"

namespace loopswap::raising {

/// A union of conjunctions that do not overlap.
using Pieces = std::vector<Constraints>;

inline Pieces everywhere() { return {Constraints{}}; }
/// The constraints that every piece has.
Constraints commonTo(const Pieces& pieces);
/// The same set, with pieces that differ only in one opposite constraint made one.
Pieces coalesced(Pieces pieces);

/// Every answer errs towards "not known".
class Facts {
public:
  /// Adds constraints for as long as it lives.
  class ScopedConstraints {
  public:
    ScopedConstraints(Facts& facts, const Constraints& constraints);
    ScopedConstraints(const ScopedConstraints&) = delete;
    ScopedConstraints& operator=(const ScopedConstraints&) = delete;
    ~ScopedConstraints();

  private:
    Facts& facts_;
    std::size_t outside_;
  };

  void declareRange(const std::string& variable, Span range) { ranges_[variable] = range; }
  void declareParameter(const Parameter& parameter) {
    typical_[parameter.name] = parameter.typicalValue;
  }

  /// Whether `goal >= 0` holds here.
  [[nodiscard]] bool implies(const Affine& goal) const { return excludes({negated(goal)}); }
  [[nodiscard]] bool excludes(const Constraints& constraints) const;
  /// Like `implies`, but may add an assumption that the parameters' typical values satisfy.
  bool ensure(const Affine& goal);

  /// Leaves out each constraint that follows from the others.
  [[nodiscard]] Constraints essential(Constraints constraints) const;
  [[nodiscard]] Pieces intersection(const Pieces& outer, const Pieces& inner) const;

  [[nodiscard]] const Constraints& assumptions() const { return assumptions_; }
  /// Changes whenever a scope that adds something opens or closes.
  [[nodiscard]] std::uint64_t epoch() const { return epoch_; }

private:
  [[nodiscard]] Constraints allWith(Constraints constraints) const;

  Constraints domain_;
  Constraints assumptions_;
  std::map<std::string, Span> ranges_;
  Valuation typical_;
  std::uint64_t epoch_ = 0;
};

} // namespace loopswap::raising
