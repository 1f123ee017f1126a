#include "passes/analysis/extents.h"

#include "passes/analysis/integer_sets.h"
#include "passes/tree/error.h"

#include <algorithm>

namespace loopswap {
namespace {

const std::string findingPrefix = "#found";

} // namespace

Affine findingNumbered(std::size_t number) {
  return Affine::of(findingPrefix + std::to_string(number));
}

bool usesFindings(const Extent& extent) {
  const auto isFinding = [](const Affine::Term& t) {
    return t.variable().starts_with(findingPrefix);
  };
  return std::ranges::any_of(extent.begin.terms(), isFinding) ||
         std::ranges::any_of(extent.end.terms(), isFinding);
}

protocol::InputSum inputSumOf(const Affine& affine, const Tree& tree) {
  protocol::InputSum sum{.constant = affine.constant()};
  for (const auto& [symbol, factor] : affine.terms()) {
    const std::string& variable = symbol.text();
    const auto parameter = std::ranges::find(tree.parameters, variable, &Parameter::name);
    if (parameter != tree.parameters.end())
      sum.terms.push_back({parameter->input, factor});
    else if (variable.starts_with(findingPrefix))
      sum.terms.push_back(
          {protocol::firstFinding + std::stoi(variable.substr(findingPrefix.size())), factor});
    else
      throw Error(Error::Kind::Bug, "a guard cannot know " + variable);
  }
  return sum;
}

std::optional<Affine> symbolicBound(const Constraints& bounds, const std::string& value,
                                    std::int64_t sign, const Valuation& typical) {
  std::optional<Affine> best;
  for (const Affine& bound : bounds) {
    if (bound.factorOf(value) != sign) continue;
    const Affine limit = bound.without(value) * -sign;
    if (!best || (limit - *best).evaluate(typical) * sign > 0) best = limit;
  }
  return best;
}

std::optional<Extent> extentOf(const Affine& offset, std::int64_t bytes, const Scope& scope,
                               const Tree& tree) {
  if (tree.parameters.empty()) {
    const Range range = exactRangeOf(offset, scope.cursor.domain);
    if (!range.min || !range.max) return std::nullopt;
    return *range.min > *range.max ? Extent{} : Extent{*range.min, Affine(*range.max) + bytes};
  }
  const std::string value = "#offset";
  Constraints constraints = scope.cursor.domain;
  requireEqual(constraints, Affine::of(value), offset);
  const Constraints bounds = projectOut(constraints, countersOf(scope)).constraints;
  if (provablyEmpty(bounds)) return Extent{};
  const std::optional<Affine> first = symbolicBound(bounds, value, 1, tree.typicalValues());
  const std::optional<Affine> last = symbolicBound(bounds, value, -1, tree.typicalValues());
  if (!first || !last) return std::nullopt;
  return Extent{*first, *last + bytes};
}

void include(std::vector<Extent>& extents, const Extent& added) {
  if (added.begin == added.end) return;
  for (Extent& extent : extents) {
    const Affine earlier = extent.begin - added.begin;
    const Affine later = added.end - extent.end;
    if (extent.written != added.written || !earlier.isConstant() || !later.isConstant()) continue;
    if (earlier.constant() > 0) extent.begin = added.begin;
    if (later.constant() > 0) extent.end = added.end;
    return;
  }
  extents.push_back(added);
}

std::optional<Affine> boundOver(const Affine& value, std::int64_t sign, Constraints domain,
                                const std::vector<std::string>& variables, const Tree& tree) {
  const std::string name = "#value";
  requireEqual(domain, Affine::of(name), value);
  const Constraints bounds = projectOut(domain, variables).constraints;
  if (provablyEmpty(bounds)) return sign > 0 ? 0 : -std::int64_t{sizeof(double)};
  // Findings count as 0, so they are preferred to the looser bounds that come from types.
  Valuation typical = tree.typicalValues();
  for (const Affine& bound : bounds)
    for (const Affine::Term& term : bound.terms()) typical.try_emplace(term.variable(), 0);
  return symbolicBound(bounds, name, sign, typical);
}

std::optional<Constraints> whenReached(const Affine& offset, const Affine& goal, const Scope& scope,
                                       const Tree& tree) {
  Constraints reaches = scope.cursor.domain;
  requireEqual(reaches, offset, goal);
  if (tree.parameters.empty() && hasIntegerPoint(reaches)) return Constraints{};
  const Projection when = projectOut(reaches, countersOf(scope));
  const auto holdsNow = [&](const Affine& c) { return c.evaluate(tree.typicalValues()) >= 0; };
  if (!when.exact || !std::ranges::all_of(when.constraints, holdsNow)) return std::nullopt;
  return withoutRedundant(when.constraints, tree.assumptions);
}

} // namespace loopswap
