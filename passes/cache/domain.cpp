#include "passes/cache/domain.h"

#include <array>
#include <cmath>
#include <limits>
#include <numeric>

namespace loopswap::model {
namespace {

/// Projection stops adding to a counter's bounds here; the ranges then merely get less tight.
constexpr std::size_t mostBounds = 10;
/// Far above any count that can run, and far below overflow when multiplied by sizes.
constexpr double largestCount = 1e200;

void tighten(Linear& constraint) {
  std::int64_t divisor = 0;
  for (const Linear::Term& term : constraint.terms) {
    if (std::abs(term.factor) > 0x1p53) return;
    divisor = std::gcd(divisor, static_cast<std::int64_t>(term.factor));
  }
  if (divisor <= 1) return;
  for (Linear::Term& term : constraint.terms) term.factor /= static_cast<double>(divisor);
  constraint.constant = std::floor(constraint.constant / static_cast<double>(divisor));
}

/// The sum of a smooth function over a range. The ends, where tiles are partial, are taken
/// exactly, and the rest by Gauss's rule on `pairs` pieces.
template <typename Function> double sumOver(ValueRange range, int pairs, const Function& valueAt) {
  double sum = 0;
  if (range.count() <= (2 * pairs) + 2) {
    for (int step = 0; step < range.count(); ++step) sum += valueAt(range.first + step);
    return sum;
  }
  const double inner = range.count() - 2;
  if (pairs == 0)
    return valueAt(range.last) + ((inner + 1) * valueAt(range.first + std::floor(inner / 2)));
  constexpr std::array gaussPoints{0.2113248654, 0.7886751346};
  for (int index = 0; index < pairs; ++index) {
    const int piece = index / 2;
    // Mirrored, so that rounding to integers cancels in a triangle.
    const double inset = 1 + std::floor(inner * (piece + gaussPoints[index % 2]) / pairs);
    sum += valueAt(range.first + inset) + valueAt(range.last - inset);
  }
  return valueAt(range.first) + valueAt(range.last) + (sum * inner / (2 * pairs));
}

} // namespace

Domain::Domain(std::size_t depth, std::span<const Linear> constraints) : levels_(depth) {
  for (std::size_t d = 0; d < depth; ++d) levels_[d].component = d;
  for (const Linear& constraint : constraints) add(constraint);
  for (std::size_t d = depth; d-- > 0;) projectOut(d);
}

void Domain::add(Linear constraint) {
  if (constraint.terms.empty()) {
    empty_ = empty_ || constraint.constant < 0;
    return;
  }
  tighten(constraint);
  std::vector<Linear>& bounds = levels_[constraint.terms.back().depth].bounds;
  const auto twin = std::ranges::find(bounds, constraint.terms, &Linear::terms);
  if (twin == bounds.end())
    bounds.push_back(std::move(constraint));
  else
    twin->constant = std::min(twin->constant, constraint.constant);
}

void Domain::projectOut(std::size_t depth) {
  const std::vector<Linear>& bounds = levels_[depth].bounds;
  for (const Linear& bound : bounds) {
    for (const Linear::Term& term : std::span(bound.terms).first(bound.terms.size() - 1)) {
      levels_[term.depth].steers = true;
      connect(term.depth, depth);
    }
  }
  for (const Linear& lower : bounds) {
    for (const Linear& upper : bounds) {
      if (lower.terms.back().factor < 0 || upper.terms.back().factor > 0) continue;
      if (lower.terms.size() + upper.terms.size() == 2) {
        empty_ = empty_ || lower.constant + upper.constant < 0;
        continue;
      }
      Linear implied;
      implied.add(lower, -upper.terms.back().factor);
      implied.add(upper, lower.terms.back().factor);
      if (implied.terms.empty() || levels_[implied.terms.back().depth].bounds.size() < mostBounds)
        add(std::move(implied));
    }
  }
}

void Domain::connect(std::size_t a, std::size_t b) {
  const auto [kept, merged] = std::minmax({levels_[a].component, levels_[b].component});
  for (CounterBounds& level : levels_)
    if (level.component == merged) level.component = kept;
}

ValueRange Domain::range(std::size_t depth, const Point& point) const {
  ValueRange range{std::numeric_limits<double>::lowest(), std::numeric_limits<double>::max()};
  for (const Linear& bound : levels_[depth].bounds) {
    double rest = bound.constant;
    for (const Linear::Term& term : std::span(bound.terms).first(bound.terms.size() - 1))
      rest += term.factor * point[term.depth];
    const double factor = bound.terms.back().factor;
    if (std::abs(factor) != 1) rest = std::floor(rest / std::abs(factor));
    if (factor > 0)
      range.first = std::max(range.first, -rest);
    else
      range.last = std::min(range.last, rest);
  }
  return range;
}

double Domain::countComponent(std::size_t component, std::size_t depth, int pairs,
                              Point& point) const {
  while (depth < levels_.size() && levels_[depth].component != component) ++depth;
  if (depth == levels_.size()) return 1;
  const ValueRange values = range(depth, point);
  if (values.empty()) return 0;
  const auto inside = [&](double value) {
    point[depth] = value;
    return countComponent(component, depth + 1, pairs, point);
  };
  return std::min(largestCount, steers(depth) ? sumOver(values, pairs, inside)
                                              : values.count() * inside(values.first));
}

double Domain::count(std::size_t depth, Point& point) const {
  // Fewer points for each counter as more of them steer, so that the total stays in the hundreds.
  constexpr std::array pairsBySteeringCounters{0, 16, 4, 2, 1, 1, 1, 0};
  double product = empty_ ? 0 : 1;
  for (std::size_t component = 0; component < levels_.size() && product > 0; ++component) {
    if (levels_[component].component != component) continue;
    const auto steering = static_cast<std::size_t>(
        std::ranges::count_if(std::span(levels_).subspan(depth), [&](const CounterBounds& level) {
          return level.steers && level.component == component;
        }));
    const int pairs =
        pairsBySteeringCounters[std::min(steering, pairsBySteeringCounters.size() - 1)];
    product *= countComponent(component, depth, pairs, point);
    product = std::min(product, largestCount);
  }
  return product;
}

double Domain::count() const {
  Point point(depth());
  return count(0, point);
}

double Domain::roughCount(std::size_t depth, Point& point) const {
  double product = 1;
  for (; depth < levels_.size(); ++depth) {
    const ValueRange values = range(depth, point);
    if (values.empty()) return 0;
    product = std::min(product * values.count(), largestCount);
    if (steers(depth)) point[depth] = std::floor((values.first + values.last) / 2);
  }
  return product;
}

} // namespace loopswap::model
