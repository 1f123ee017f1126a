// Affine expressions over loop depths, in floating point so that no size can overflow.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

namespace loopswap::model {

/// Counter values by depth, outermost first.
using Point = std::vector<double>;

/// Multiples of the golden ratio spread evenly modulo 1 and never repeat, so samples that step by
/// it do not fall in step with a stride or a tile.
inline constexpr double goldenRatioStep = 0.618034;

/// The integers from `first` to `last`.
struct ValueRange {
  double first = 0;
  double last = -1;
  [[nodiscard]] bool empty() const { return last < first; }
  [[nodiscard]] double count() const { return empty() ? 0 : last - first + 1; }
};

struct Linear {
  struct Term {
    std::size_t depth = 0;
    double factor = 0;
    bool operator==(const Term&) const = default;
  };

  double constant = 0;
  /// Outermost first, with no factor of 0.
  std::vector<Term> terms;

  bool operator==(const Linear&) const = default;

  [[nodiscard]] double at(const Point& point) const {
    double sum = constant;
    for (const Term& term : terms) sum += term.factor * point[term.depth];
    return sum;
  }

  /// Its least and greatest value when each counter varies on its own.
  [[nodiscard]] ValueRange over(std::span<const ValueRange> ranges) const {
    ValueRange sum{constant, constant};
    for (const auto& [depth, factor] : terms) {
      sum.first += factor * (factor > 0 ? ranges[depth].first : ranges[depth].last);
      sum.last += factor * (factor > 0 ? ranges[depth].last : ranges[depth].first);
    }
    return sum;
  }

  [[nodiscard]] double factorAt(std::size_t depth) const {
    for (const Term& term : terms)
      if (term.depth == depth) return term.factor;
    return 0;
  }

  void addTerm(std::size_t depth, double factor) {
    if (factor == 0) return;
    const auto place = std::ranges::lower_bound(terms, depth, {}, &Term::depth);
    if (place == terms.end() || place->depth != depth) {
      terms.insert(place, {depth, factor});
      return;
    }
    place->factor += factor;
    if (place->factor == 0) terms.erase(place);
  }

  void add(const Linear& other, double scale) {
    constant += other.constant * scale;
    for (const Term& term : other.terms) addTerm(term.depth, term.factor * scale);
  }
};

} // namespace loopswap::model
