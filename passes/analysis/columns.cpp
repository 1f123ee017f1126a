#include "passes/analysis/columns.h"

#include <algorithm>

namespace loopswap {
namespace {

/// Arrays with a shorter stride are more likely the fields of a record, which are best merged.
constexpr std::int64_t shortestPitch = 128;
/// The guard compares every pair.
constexpr std::size_t mostExtents = 8;

std::int64_t modulo(std::int64_t value, std::int64_t pitch) {
  return ((value % pitch) + pitch) % pitch;
}

} // namespace

std::optional<ColumnExtents> columnsOf(const std::vector<Reference>& uses,
                                       const References& references, const Tree& tree) {
  const Array& array = tree.array(uses.front().access->array);
  ColumnExtents columns;
  for (const Reference& use : uses) {
    const Affine offset = byteOffsetOf(*use.access, array);
    for (const Affine::Term& term : offset.terms())
      columns.pitch = std::max(columns.pitch, std::abs(term.factor));
  }
  const std::int64_t pitch = columns.pitch;
  if (pitch < shortestPitch) return std::nullopt;

  for (const Reference& use : uses) {
    const Affine offset = byteOffsetOf(*use.access, array);
    // The remainder that is nearest to 0 keeps the neighbours of a cell side by side.
    Affine column = modulo(checkedAdd(offset.constant(), pitch / 2), pitch) - (pitch / 2);
    for (const Affine::Term& term : offset.terms())
      if (term.factor % pitch != 0) column = column + Affine::of(term.symbol, term.factor);
    const std::optional<Extent> extent =
        extentOf(column, bytesOf(use.access->type), references.scopeOf(use), tree);
    if (!extent) return std::nullopt;
    include(columns.extents, *extent);
    if (columns.extents.size() > mostExtents) return std::nullopt;
  }
  return columns;
}

bool haveOtherColumns(const ColumnExtents& first, const ColumnExtents& second,
                      std::int64_t distance, const Tree& tree) {
  const Valuation typical = tree.typicalValues();
  const std::int64_t pitch = first.pitch;
  if (pitch != second.pitch) return false;
  for (const Extent& a : first.extents)
    for (const Extent& b : second.extents) {
      const std::int64_t widthA = (a.end - a.begin).evaluate(typical);
      const std::int64_t widthB = (b.end - b.begin).evaluate(typical);
      const std::int64_t gap = modulo((b.begin + distance - a.begin).evaluate(typical), pitch);
      if (widthA > 0 && widthB > 0 && (widthA > gap || widthB > pitch - gap)) return false;
    }
  return true;
}

} // namespace loopswap
