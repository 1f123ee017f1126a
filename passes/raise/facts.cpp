#include "passes/raise/facts.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace loopswap::raising {
namespace {

using Wide = __int128;

/// Fourier-Motzkin elimination. A constraint that grows too large is dropped, which only loses
/// knowledge.
class Elimination {
public:
  explicit Elimination(const Constraints& constraints) {
    for (const Affine& constraint : constraints)
      for (const Affine::Term& term : constraint.terms())
        if (std::ranges::count(variables_, term.variable()) == 0)
          variables_.push_back(term.variable());
    for (const Affine& constraint : constraints) {
      Factors factors;
      factors.reserve(variables_.size());
      for (const std::string& variable : variables_)
        factors.push_back(constraint.factorOf(variable));
      add(std::move(factors), constraint.constant());
    }
  }

  void eliminateAllBut(const Valuation& kept) {
    std::vector<std::size_t> columns;
    for (std::size_t column = 0; column < variables_.size(); ++column)
      if (!kept.contains(variables_[column])) columns.push_back(column);
    while (!columns.empty() && !empty_) {
      const auto cheapest =
          std::ranges::min_element(columns, {}, [this](std::size_t c) { return costOf(c); });
      eliminate(*cheapest);
      columns.erase(cheapest);
    }
  }

  [[nodiscard]] bool isEmpty() const { return empty_; }

  /// The constraint that `point`, which gives every remaining variable, is farthest outside of.
  [[nodiscard]] std::optional<Affine> mostViolatedAt(const Valuation& point) const {
    std::optional<Affine> worst;
    Wide lowest = 0;
    for (const auto& [factors, constant] : rows_) {
      if (constant > largestConstant || constant < -largestConstant) continue;
      Affine row(static_cast<std::int64_t>(constant));
      Wide value = constant;
      for (std::size_t column = 0; column < factors.size(); ++column) {
        if (factors[column] == 0) continue;
        row = row + Affine::of(variables_[column], factors[column]);
        value += Wide{factors[column]} * point.at(variables_[column]);
      }
      if (value >= lowest) continue;
      lowest = value;
      worst = row;
    }
    return worst;
  }

private:
  using Factors = std::vector<std::int64_t>;
  static constexpr std::size_t mostRows = 300;
  static constexpr Wide largestFactor = Wide{1} << 44;
  static constexpr Wide largestRowConstant = Wide{1} << 80;
  static constexpr Wide largestConstant = std::numeric_limits<std::int64_t>::max() - 1;

  void add(Factors factors, Wide constant) {
    std::int64_t divisor = 0;
    for (const std::int64_t factor : factors) {
      if (std::abs(factor) > largestFactor) return;
      divisor = std::gcd(divisor, factor);
    }
    if (divisor == 0) empty_ = empty_ || constant < 0;
    if (divisor == 0 || rows_.size() >= mostRows) return;
    for (std::int64_t& factor : factors) factor /= divisor;
    constant = (constant / divisor) - (constant % divisor < 0 ? 1 : 0);
    if (constant > largestRowConstant || constant < -largestRowConstant) return;
    Wide& tightest = rows_.try_emplace(std::move(factors), constant).first->second;
    tightest = std::min(tightest, constant);
  }

  /// Unit factors come first, since only they are eliminated without losing divisibility.
  [[nodiscard]] std::pair<bool, std::size_t> costOf(std::size_t column) const {
    std::size_t lower = 0;
    std::size_t upper = 0;
    bool scaled = false;
    for (const auto& [factors, constant] : rows_) {
      lower += factors[column] > 0 ? 1 : 0;
      upper += factors[column] < 0 ? 1 : 0;
      scaled = scaled || std::abs(factors[column]) > 1;
    }
    return {scaled, lower * upper};
  }

  void eliminate(std::size_t column) {
    std::map<Factors, Wide> involved;
    for (auto row = rows_.begin(); row != rows_.end();) {
      const auto current = row++;
      if (current->first[column] != 0) involved.insert(rows_.extract(current));
    }
    for (const auto& lower : involved)
      for (const auto& upper : involved)
        if (lower.first[column] > 0 && upper.first[column] < 0)
          addSum(lower, -upper.first[column], upper, lower.first[column]);
  }

  void addSum(const std::pair<const Factors, Wide>& a, Wide timesA,
              const std::pair<const Factors, Wide>& b, Wide timesB) {
    Factors factors(variables_.size());
    for (std::size_t column = 0; column < factors.size(); ++column) {
      const Wide factor = (a.first[column] * timesA) + (b.first[column] * timesB);
      if (factor > largestFactor || factor < -largestFactor) return;
      factors[column] = static_cast<std::int64_t>(factor);
    }
    add(std::move(factors), (a.second * timesA) + (b.second * timesB));
  }

  std::vector<std::string> variables_;
  std::map<Factors, Wide> rows_;
  bool empty_ = false;
};

bool has(const Constraints& constraints, const Affine& constraint) {
  return std::ranges::count(constraints, constraint) != 0;
}

std::optional<Constraints> unionOf(const Constraints& a, const Constraints& b) {
  Constraints common = commonTo({a, b});
  if (a.size() != common.size() + 1 || b.size() != a.size()) return std::nullopt;
  const Affine& own = *std::ranges::find_if(a, [&](const Affine& c) { return !has(common, c); });
  if (!has(b, negated(own))) return std::nullopt;
  return common;
}

} // namespace

Constraints commonTo(const Pieces& pieces) {
  Constraints common = pieces.empty() ? Constraints{} : pieces.front();
  for (const Constraints& piece : pieces)
    std::erase_if(common, [&](const Affine& constraint) { return !has(piece, constraint); });
  return common;
}

Pieces coalesced(Pieces pieces) {
  for (auto a = pieces.begin(); a != pieces.end(); ++a)
    for (auto b = a + 1; b != pieces.end(); ++b)
      if (auto both = unionOf(*a, *b)) {
        *a = std::move(*both);
        pieces.erase(b);
        return coalesced(std::move(pieces));
      }
  return pieces;
}

Facts::ScopedConstraints::ScopedConstraints(Facts& facts, const Constraints& constraints)
    : facts_(facts), outside_(facts.domain_.size()) {
  facts.domain_.insert(facts.domain_.end(), constraints.begin(), constraints.end());
  if (!constraints.empty()) ++facts.epoch_;
}

Facts::ScopedConstraints::~ScopedConstraints() {
  if (facts_.domain_.size() != outside_) ++facts_.epoch_;
  facts_.domain_.resize(outside_);
}

Constraints Facts::allWith(Constraints constraints) const {
  constraints.insert(constraints.end(), domain_.begin(), domain_.end());
  constraints.insert(constraints.end(), assumptions_.begin(), assumptions_.end());
  std::set<std::string> mentioned;
  for (const Affine& constraint : constraints)
    for (const Affine::Term& term : constraint.terms()) mentioned.insert(term.variable());
  for (const std::string& variable : mentioned)
    if (const auto range = ranges_.find(variable); range != ranges_.end())
      for (Affine& bound : boundsBetween(variable, range->second.first, range->second.last))
        constraints.push_back(std::move(bound));
  return constraints;
}

bool Facts::excludes(const Constraints& constraints) const {
  if (constraints.size() == 1 && constraints[0].isConstant()) return constraints[0].constant() < 0;
  Elimination projection(allWith(constraints));
  projection.eliminateAllBut({});
  return projection.isEmpty();
}

bool Facts::ensure(const Affine& goal) {
  if (implies(goal)) return true;
  if (typical_.empty() || goal.isConstant()) return false;
  Elimination failures(allWith({negated(goal)}));
  failures.eliminateAllBut(typical_);
  if (failures.isEmpty()) return true;
  const std::optional<Affine> neededToFail = failures.mostViolatedAt(typical_);
  if (!neededToFail) return false;
  const Affine assumption = negated(*neededToFail);
  std::erase_if(assumptions_, [&](const Affine& old) { return old.terms() == assumption.terms(); });
  assumptions_.push_back(assumption);
  return true;
}

Constraints Facts::essential(Constraints constraints) const {
  for (std::size_t i = constraints.size(); i-- > 0;) {
    Constraints violated = constraints;
    violated[i] = negated(violated[i]);
    if (excludes(violated)) constraints.erase(constraints.begin() + static_cast<std::ptrdiff_t>(i));
  }
  return constraints;
}

Pieces Facts::intersection(const Pieces& outer, const Pieces& inner) const {
  if (inner == everywhere()) return outer;
  Pieces result;
  for (const Constraints& kept : outer)
    for (const Constraints& added : inner) {
      Constraints piece = kept;
      for (const Affine& constraint : added) {
        piece.push_back(negated(constraint.tightened()));
        if (excludes(piece))
          piece.pop_back();
        else
          piece.back() = constraint.tightened();
      }
      if (!excludes(piece)) result.push_back(std::move(piece));
    }
  return result;
}

} // namespace loopswap::raising
