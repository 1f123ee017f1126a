#pragma once

#include "passes/cache/domain.h"
#include "passes/tree/tree.h"

namespace loopswap::model {

/// An affine expression, or a distance in bytes from an array's base, in terms of loop depths.
struct ResolvedAffine {
  Linear bytes;
  /// The data decides it. `bytes` then walks the array in order, a cell for each distinct index.
  bool guessed = false;
};

/// What the names of a tree mean at one place in it, with guesses for what only the data knows.
/// It refers to the names in the loops it entered.
class CounterScope {
public:
  struct Mark {
    std::size_t names = 0;
    std::size_t constraints = 0;
    std::size_t depth = 0;
  };

  explicit CounterScope(const Valuation& parameters) : parameters_(parameters) {}

  [[nodiscard]] Mark mark() const { return {names_.size(), constraints_.size(), hulls_.size()}; }
  /// Leaves everything that was entered since.
  void restore(const Mark& mark);

  /// Adds one to the depth.
  void enter(const Loop& loop);
  /// Enters one iteration of a loop, which adds nothing to the depth.
  void fix(const Loop& loop, double value);
  /// A condition on data is taken to hold.
  void assume(const Constraints& conditions);

  [[nodiscard]] std::size_t depth() const { return hulls_.size(); }
  /// For each counter, a range that holds all its values.
  [[nodiscard]] const std::vector<ValueRange>& hulls() const { return hulls_; }
  [[nodiscard]] std::span<const Linear> constraints() const { return constraints_; }
  [[nodiscard]] Domain domain() const { return {depth(), constraints_}; }

  [[nodiscard]] ResolvedAffine resolve(const Affine& affine) const;
  [[nodiscard]] ResolvedAffine offsetOf(const Access& access, const Array& array) const;

private:
  struct Name {
    std::string_view text;
    ResolvedAffine value;
    bool scansBits = false;
  };

  void add(ResolvedAffine& sum, const Affine& affine, double scale) const;
  [[nodiscard]] double iterationsOfWhile(const Loop& loop) const;
  [[nodiscard]] double guessedIterations(const Loop& loop) const;
  void addMissingBounds(std::size_t firstBound, double iterations, bool endsOnData);
  [[nodiscard]] Linear position(const std::vector<bool>& counted) const;
  [[nodiscard]] Linear positionOfIndex(const Expr& index) const;

  const Valuation& parameters_;
  std::vector<Name> names_;
  std::vector<Linear> constraints_;
  std::vector<ValueRange> hulls_;
};

/// Their values in a call, or the typical ones where `inputs` do not give them.
Valuation parametersOf(const Tree& tree, std::span<const std::uint64_t> inputs);

/// Whether an array's accesses reach the caches; scalars are taken to live in registers.
bool isInMemory(const Array& array);

} // namespace loopswap::model
