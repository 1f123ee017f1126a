#include "passes/cache/analytic/flat_nest.h"

#include <cmath>
#include <functional>

namespace loopswap::model {
namespace {

/// A stride within this share of a commoner one is taken for a diagonal through that one's rows.
constexpr double diagonalTolerance = 0.25;

struct ReferenceAtSite {
  const StatementSite* site;
  MemoryReference* reference;
};

/// The least and greatest value over a site's domain.
ValueRange extremesOf(const Linear& bytes, const StatementSite& site) {
  StatementSite probe = site;
  probe.references = {{.bytes = 0, .subscripts = {bytes}}};
  CounterValues counters(site.domain.depth());
  std::vector<Box> boxes;
  if (!sweepSite(probe, 0, {0, 0}, counters, boxes)) return {0, 0};
  return {boxes[0].begin[0], boxes[0].end[0]};
}

/// Takes the whole rows out of `bytes`, and returns them. If what is left spans more than a row,
/// `fits` becomes false.
Linear takeRows(Linear& bytes, double stride, const StatementSite& site, bool& fits) {
  Linear rows;
  for (const Linear::Term& term : bytes.terms) {
    const double quotient = term.factor / stride;
    // A diagonal has a little more or less than whole rows.
    rows.addTerm(term.depth, std::abs(quotient) > 0.5 ? std::round(quotient) : 0);
  }
  bytes.add(rows, -stride);
  ValueRange rest = bytes.over(site.hulls);
  if (rest.count() > stride) rest = extremesOf(bytes, site);
  fits = fits && rest.count() <= stride;
  rows.constant = std::floor((rest.first + rest.last) / 2 / stride);
  bytes.constant -= rows.constant * stride;
  return rows;
}

/// Whether a counter's steps skip bytes that the loops inside it do not fill, other than the ends
/// of declared rows.
bool leavesHoles(const ReferenceAtSite& use, const Linear::Term& step,
                 const ArrayLayout& declared) {
  double row = use.reference->bytes;
  for (const double stride : declared.strides)
    if (stride <= std::abs(step.factor)) row = std::max(row, stride);
  double filled = row;
  for (const auto& [depth, factor] : use.reference->offset.terms)
    if (depth > step.depth && std::abs(factor) >= row && std::abs(factor) < std::abs(step.factor))
      filled += std::abs(factor) * (use.site->typicalCounts[depth] - 1);
  return std::abs(step.factor) - filled > smallestHoleBytes;
}

/// The declared strides and those that would close holes, largest first.
std::vector<double> candidateStrides(const std::vector<ReferenceAtSite>& uses,
                                     const ArrayLayout& declared) {
  std::vector<double> strides = declared.strides;
  for (const ReferenceAtSite& use : uses)
    for (const Linear::Term& term : use.reference->offset.terms)
      if (std::abs(term.factor) > smallestHoleBytes && use.site->hulls[term.depth].count() > 1 &&
          leavesHoles(use, term, declared))
        strides.push_back(std::abs(term.factor));

  // A diagonal's step is near a row's, but is used less often and is no whole number of rows.
  const auto isDiagonal = [&](double stride) {
    if (std::ranges::count(declared.strides, stride) != 0) return false;
    const auto cutsRows = [&](double row) {
      return std::fmod(std::max(row, stride), std::min(row, stride)) != 0 && 2 * stride > row;
    };
    const auto isLikelier = [&](double other) {
      return std::abs(other - stride) < stride * diagonalTolerance &&
             std::ranges::count(strides, other) > std::ranges::count(strides, stride);
    };
    return std::ranges::any_of(declared.strides, cutsRows) ||
           std::ranges::any_of(strides, isLikelier);
  };
  std::set<double, std::greater<>> kept;
  for (const double stride : std::set(strides.begin(), strides.end()))
    if (!isDiagonal(stride)) kept.insert(stride);
  return {kept.begin(), kept.end()};
}

/// Splits a dimension off the last subscript of every use, unless one would run over its rows.
bool trySplitting(const std::vector<ReferenceAtSite>& uses, double stride, bool declared) {
  std::vector<std::pair<Linear, Linear>> splits;
  splits.reserve(uses.size());
  bool fits = true;
  for (const auto& [site, reference] : uses) {
    Linear rest = reference->subscripts[reference->rank - 1];
    Linear rows = takeRows(rest, stride, *site, fits);
    if (!fits && !declared) return false;
    splits.emplace_back(std::move(rows), std::move(rest));
  }
  for (std::size_t u = 0; u < uses.size(); ++u) {
    MemoryReference& reference = *uses[u].reference;
    reference.subscripts[reference.rank - 1] = std::move(splits[u].first);
    reference.subscripts[reference.rank++] = std::move(splits[u].second);
  }
  return true;
}

void assignLayout(ArrayLayout& layout, const std::vector<ReferenceAtSite>& uses) {
  for (const ReferenceAtSite& use : uses) use.reference->subscripts[0] = use.reference->offset;
  std::vector<double> chosen;
  std::size_t declaredLeft = layout.strides.size();
  for (const double stride : candidateStrides(uses, layout)) {
    const bool declared = std::ranges::count(layout.strides, stride) != 0;
    const bool hasRoom = chosen.size() + (declared ? 0 : declaredLeft) + 1 < maxRank;
    declaredLeft -= declared ? 1 : 0;
    if (hasRoom && trySplitting(uses, stride, declared)) chosen.push_back(stride);
  }
  chosen.push_back(1);
  layout.strides = std::move(chosen);
}

void markDiagonals(StatementSite& site) {
  for (const MemoryReference& reference : site.references) {
    for (const Linear::Term& term : reference.offset.terms) {
      const auto uses = [&](const Linear& subscript) {
        return subscript.factorAt(term.depth) != 0;
      };
      if (std::ranges::count_if(reference.subscripts, uses) > 1) site.bends[term.depth] = true;
    }
  }
}

} // namespace

void assignLayouts(FlatNest& nest) {
  std::vector<std::vector<ReferenceAtSite>> uses(nest.layouts.size());
  for (StatementSite& site : nest.sites)
    for (MemoryReference& reference : site.references)
      uses[reference.array].push_back({&site, &reference});
  for (std::size_t array = 0; array < uses.size(); ++array)
    assignLayout(nest.layouts[array], uses[array]);
  for (StatementSite& site : nest.sites) markDiagonals(site);
}

} // namespace loopswap::model
