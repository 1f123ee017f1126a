#include "passes/tree/tree.h"

#include "passes/tree/error.h"

#include <algorithm>
#include <limits>

namespace loopswap {

const Array& Tree::array(std::string_view name) const {
  const auto found = arrays.find(name);
  if (found == arrays.end())
    throw Error(Error::Kind::Bug, "there is no array " + std::string(name));
  return found->second;
}

Valuation Tree::typicalValues() const {
  Valuation values;
  for (const Parameter& parameter : parameters) values[parameter.name] = parameter.typicalValue;
  return values;
}

bool Tree::hasSideExits() const {
  return std::ranges::any_of(
      arrays, [](const auto& entry) { return entry.second.storage == Storage::SideExit; });
}

bool Tree::mayOverlap(const std::string& a, const std::string& b) const {
  return a == b || mayAlias.contains(std::minmax(a, b));
}

bool Tree::isApartFromAll(const std::string& name) const {
  return std::ranges::none_of(
      mayAlias, [&](const auto& pair) { return pair.first == name || pair.second == name; });
}

Span iterationsOf(const Loop& loop, const Valuation& outer) {
  constexpr std::int64_t unbounded = std::numeric_limits<std::int64_t>::max();
  Span span{-unbounded, unbounded};
  for (const Affine& bound : loop.bounds) {
    const std::int64_t factor = bound.factorOf(loop.counter);
    const std::int64_t rest = bound.without(loop.counter).evaluate(outer);
    if (factor > 0)
      span.first = std::max(span.first, ceilDivide(-rest, factor));
    else
      span.last = std::min(span.last, floorDivide(rest, -factor));
  }
  return span;
}

std::optional<Span> constantIterationsOf(const Loop& loop) {
  const auto usesOnlyCounter = [](const Affine& bound) { return bound.terms().size() == 1; };
  if (!isCounted(loop) || !std::ranges::all_of(loop.bounds, usesOnlyCounter)) return std::nullopt;
  return iterationsOf(loop, {});
}

Constraints boundsBetween(const std::string& counter, const Affine& first, const Affine& last) {
  return {Affine::of(counter) - first, last - Affine::of(counter)};
}

Affine byteOffsetOf(const Access& access, const Array& array) {
  Affine offset;
  for (std::size_t d = array.storage == Storage::Rows ? 1 : 0; d < access.subscripts.size(); ++d)
    offset = offset + access.subscripts[d] * array.strides[d];
  return offset;
}

} // namespace loopswap
