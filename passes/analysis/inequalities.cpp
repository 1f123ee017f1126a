#include "passes/analysis/inequalities.h"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <span>

namespace loopswap {
namespace {

// Beyond this, new rows are dropped. That only loosens the system, so "empty" stays true.
constexpr std::size_t maxRows = 128;

/// Constraints that live elsewhere, so that a question copies none.
using Selection = absl::InlinedVector<const Affine*, 48>;

Selection selectAll(const Constraints& constraints) {
  Selection selection;
  for (const Affine& constraint : constraints) selection.push_back(&constraint);
  return selection;
}

/// The constraints as dense rows: a factor for each variable, then the constant.
class System {
public:
  /// The real shadow of an elimination has every integer solution, and the dark shadow only those.
  enum class Shadow : std::uint8_t { Real, Dark };

  explicit System(const Selection& constraints, Shadow shadow = Shadow::Real) : shadow_(shadow) {
    absl::InlinedVector<std::size_t, 128> columns;
    for (const Affine* constraint : constraints)
      for (const Affine::Term& term : constraint->terms()) columns.push_back(columnOf(term.symbol));
    width_ = names_.size() + 1;
    eliminable_.assign(names_.size(), false);
    cells_.reserve(2 * width_ * constraints.size());
    previous_.reserve(cells_.capacity());
    rows_.reserve(2 * constraints.size());
    previousRows_.reserve(rows_.capacity());
    pending_.resize(width_);
    const auto* column = columns.begin();
    for (const Affine* constraint : constraints) {
      std::ranges::fill(pending_, 0);
      for (const Affine::Term& term : constraint->terms()) pending_[*column++] = term.factor;
      pending_.back() = constraint->constant();
      add(pending_);
    }
  }

  /// Eliminates every variable that `drop` accepts, cheapest first; with `whileFree`, only as long
  /// as that is exact and adds no rows.
  template <typename Predicate> void eliminate(Predicate drop, bool whileFree = false) {
    for (std::size_t column = 0; column < names_.size(); ++column)
      eliminable_[column] = drop(names_[column].text());
    while (!empty_) {
      const std::optional<Step> step = cheapestStep();
      if (!step || (whileFree && step->cost > 0)) return;
      apply(*step);
    }
  }

  void eliminateAll() {
    eliminate([](const std::string&) { return true; });
  }

  [[nodiscard]] bool empty() const { return empty_; }
  [[nodiscard]] bool exact() const { return exact_; }

  [[nodiscard]] Constraints constraints() const {
    if (empty_) return {Affine(-1)};
    Constraints result;
    for (std::size_t r = 0; r < rows_.size(); ++r) {
      Affine constraint(row(r).back());
      for (std::size_t column = 0; column < names_.size(); ++column)
        if (row(r)[column] != 0)
          constraint = constraint + Affine::of(names_[column], row(r)[column]);
      result.push_back(std::move(constraint));
    }
    return result;
  }

private:
  using Row = std::span<const std::int64_t>;

  struct RowFacts {
    std::uint64_t hash = 0; ///< Linear in the factors, so a negated row has the negated hash.
    std::optional<std::size_t> equalityPartner;
  };

  struct Step {
    std::size_t column = 0;
    /// A row of an equality that gives the variable's value outright.
    std::optional<std::size_t> definition;
    bool exact = true;
    /// The rows that it adds, and much more if it is not exact.
    std::int64_t cost = 0;
  };

  std::size_t columnOf(Symbol name) {
    const auto column = static_cast<std::size_t>(std::ranges::find(names_, name) - names_.begin());
    if (column == names_.size()) names_.push_back(name);
    return column;
  }

  [[nodiscard]] Row row(std::size_t r) const { return {&cells_[r * width_], width_}; }

  [[nodiscard]] bool sameFactors(Row a, Row b, std::int64_t sign) const {
    for (std::size_t column = 0; column + 1 < width_; ++column)
      if (a[column] != sign * b[column]) return false;
    return true;
  }

  /// Divides by the factors' common divisor. False if no variable is left.
  bool tighten(std::span<std::int64_t> cells) const {
    std::int64_t divisor = 0;
    for (std::size_t column = 0; column + 1 < width_ && divisor != 1; ++column)
      if (cells[column] != 0) divisor = std::gcd(divisor, cells[column]);
    if (divisor > 1)
      for (std::int64_t& cell : cells) cell = floorDivide(cell, divisor);
    return divisor != 0;
  }

  void add(std::span<std::int64_t> cells) {
    if (!tighten(cells)) {
      empty_ |= cells.back() < 0;
      return;
    }
    std::uint64_t hash = 0;
    for (std::size_t column = 0; column + 1 < width_; ++column)
      hash = (hash * 0x9E3779B97F4A7C15ULL) + static_cast<std::uint64_t>(cells[column]);
    std::size_t index = rows_.size();
    std::optional<std::size_t> opposite;
    for (std::size_t r = 0; r < rows_.size(); ++r) {
      if (rows_[r].hash == hash && sameFactors(row(r), cells, 1)) index = r;
      if (rows_[r].hash == -hash && sameFactors(row(r), cells, -1)) opposite = r;
    }
    if (index < rows_.size()) {
      std::int64_t& constant = cells_[((index + 1) * width_) - 1];
      constant = std::min(constant, cells.back());
    } else if (index >= maxRows) {
      exact_ = false;
      return;
    } else {
      rows_.push_back({.hash = hash});
      cells_.insert(cells_.end(), cells.begin(), cells.end());
    }
    if (!opposite) return;
    empty_ |= row(index).back() < -row(*opposite).back();
    if (row(index).back() == -row(*opposite).back()) {
      rows_[index].equalityPartner = opposite;
      rows_[*opposite].equalityPartner = index;
    }
  }

  [[nodiscard]] std::optional<Step> cheapestStep() const {
    std::optional<Step> best;
    std::int64_t bestCost = std::numeric_limits<std::int64_t>::max();
    for (std::size_t column = 0; column < names_.size(); ++column) {
      if (!eliminable_[column]) continue;
      std::int64_t lower = 0;
      std::int64_t upper = 0;
      bool unitLower = true;
      bool unitUpper = true;
      for (std::size_t r = 0; r < rows_.size(); ++r) {
        const std::int64_t factor = row(r)[column];
        if (factor == 0) continue;
        if (factor == 1 && rows_[r].equalityPartner) return Step{column, r, true};
        lower += factor > 0 ? 1 : 0;
        upper += factor < 0 ? 1 : 0;
        unitLower &= factor <= 1;
        unitUpper &= factor >= -1;
      }
      // With unit factors on one side, every rational solution has an integer one above it.
      const bool exact = unitLower || unitUpper;
      const std::int64_t cost = (lower * upper) - lower - upper + (exact ? 0 : 1000);
      if (cost >= bestCost) continue;
      bestCost = cost;
      best = Step{column, std::nullopt, exact, cost};
    }
    return best;
  }

  void addCombination(Row lower, Row upper, std::size_t column, std::span<std::int64_t> sum) {
    for (std::size_t c = 0; c < width_; ++c) {
      std::int64_t left = 0;
      std::int64_t right = 0;
      if (__builtin_mul_overflow(lower[c], -upper[column], &left) ||
          __builtin_mul_overflow(upper[c], lower[column], &right) ||
          __builtin_add_overflow(left, right, &sum[c]) ||
          sum[c] == std::numeric_limits<std::int64_t>::min()) {
        exact_ = false;
        return;
      }
    }
    std::int64_t margin = 0;
    if (shadow_ == Shadow::Dark)
      empty_ |= __builtin_mul_overflow(lower[column] - 1, -upper[column] - 1, &margin) ||
                __builtin_sub_overflow(sum.back(), margin, &sum.back());
    add(sum);
  }

  void apply(const Step& step) {
    const std::size_t column = step.column;
    const std::size_t count = rows_.size();
    const std::size_t partner =
        step.definition ? rows_[*step.definition].equalityPartner.value_or(count) : count;
    eliminable_[column] = false;
    exact_ &= step.exact || shadow_ == Shadow::Dark;
    previous_.swap(cells_);
    cells_.clear();
    previousRows_.swap(rows_);
    rows_.clear();
    const auto old = [&](std::size_t r) { return Row(&previous_[r * width_], width_); };
    std::array<std::size_t, maxRows> movedTo; // NOLINT: only entries that were set are read
    for (std::size_t r = 0; r < count; ++r) {
      if (old(r)[column] != 0) continue;
      movedTo[r] = rows_.size();
      rows_.push_back(previousRows_[r]);
      cells_.insert(cells_.end(), old(r).begin(), old(r).end());
    }
    for (RowFacts& kept : rows_)
      if (kept.equalityPartner) kept.equalityPartner = movedTo[*kept.equalityPartner];
    for (std::size_t lower = 0; lower < count; ++lower) {
      if (old(lower)[column] <= 0) continue;
      for (std::size_t upper = 0; upper < count && !empty_; ++upper) {
        const bool needed = !step.definition || lower == *step.definition || upper == partner;
        if (old(upper)[column] < 0 && needed)
          addCombination(old(lower), old(upper), column, pending_);
      }
    }
  }

  Shadow shadow_;
  absl::InlinedVector<Symbol, 32> names_;
  absl::InlinedVector<bool, 32> eliminable_;
  std::size_t width_ = 1;
  std::vector<std::int64_t> cells_;
  std::vector<std::int64_t> previous_;
  absl::InlinedVector<std::int64_t, 32> pending_; ///< The row that is about to be added.
  std::vector<RowFacts> rows_;
  std::vector<RowFacts> previousRows_;
  bool empty_ = false;
  bool exact_ = true;
};

bool implies(Selection context, const Affine& constraint) {
  if (constraint.isConstant() && constraint.constant() >= 0) return true;
  if (std::ranges::any_of(context, [&](const Affine* known) {
        return known->constant() <= constraint.constant() && !known->isConstant() &&
               known->terms() == constraint.terms();
      }))
    return true;
  const Affine opposite = negated(constraint);
  context.push_back(&opposite);
  System system(context);
  system.eliminateAll();
  return system.empty();
}

} // namespace

Feasibility quickFeasibility(const Constraints& constraints) {
  const Selection all = selectAll(constraints);
  System system(all);
  system.eliminateAll();
  if (system.empty()) return Feasibility::Empty;
  if (system.exact()) return Feasibility::NonEmpty;
  System dark(all, System::Shadow::Dark);
  dark.eliminateAll();
  return dark.exact() && !dark.empty() ? Feasibility::NonEmpty : Feasibility::Unknown;
}

bool provablyEmpty(const Constraints& constraints) {
  System system(selectAll(constraints));
  system.eliminateAll();
  return system.empty();
}

bool provablyImplies(const Constraints& context, const Affine& constraint) {
  return implies(selectAll(context), constraint);
}

Projection projectOut(const Constraints& constraints, const std::vector<std::string>& variables) {
  System system(selectAll(constraints));
  system.eliminate([&](const std::string& name) {
    return std::ranges::find(variables, name) != variables.end();
  });
  return {system.constraints(), system.exact() || system.empty()};
}

Constraints reducedTo(const Constraints& constraints, const std::vector<std::string>& kept) {
  System system(selectAll(constraints));
  system.eliminate(
      [&](const std::string& name) { return std::ranges::find(kept, name) == kept.end(); }, true);
  return system.exact() || system.empty() ? system.constraints() : constraints;
}

Range rangeOf(const Affine& value, const Constraints& context) {
  if (value.isConstant()) return {value.constant(), value.constant()};
  // Working in units of the factors' divisor keeps the bounds on values that can occur.
  std::int64_t unit = 0;
  for (const Affine::Term& term : value.terms()) unit = std::gcd(unit, term.factor);
  const std::string name = "#value";
  Constraints definition;
  requireEqual(definition, Affine::of(name, unit), value - value.constant());
  Selection all = selectAll(context);
  all.insert(all.end(), {&definition.front(), &definition.back()});
  System system(all);
  system.eliminate([&](const std::string& variable) { return variable != name; });
  if (system.empty()) return {0, -1};
  Range range;
  for (const Affine& bound : system.constraints()) {
    const std::int64_t sign = bound.factorOf(name);
    (sign > 0 ? range.min : range.max) =
        checkedAdd(checkedMultiply(bound.constant(), -sign * unit), value.constant());
  }
  return range;
}

Constraints withoutRedundant(Constraints constraints, const Constraints& context) {
  for (Affine& constraint : constraints) constraint = constraint.tightened();
  // Trying the longest first leaves the plainest of two equivalent bounds.
  std::ranges::sort(constraints, [](const Affine& a, const Affine& b) {
    return a.terms().size() != b.terms().size() ? a.terms().size() < b.terms().size() : a < b;
  });
  for (std::size_t i = constraints.size(); i-- > 0;) {
    Selection others = selectAll(context);
    for (const Affine& other : constraints)
      if (&other != &constraints[i]) others.push_back(&other);
    if (implies(std::move(others), constraints[i]))
      constraints.erase(constraints.begin() + static_cast<std::ptrdiff_t>(i));
  }
  return constraints;
}

Constraints joined(Constraints first, const Constraints& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

void requireEqual(Constraints& constraints, const Affine& a, const Affine& b) {
  constraints.push_back(a - b);
  constraints.push_back(b - a);
}

} // namespace loopswap
