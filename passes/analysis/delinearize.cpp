#include "passes/analysis/delinearize.h"

#include "passes/analysis/inequalities.h"
#include "passes/analysis/references.h"

#include <algorithm>
#include <numeric>

namespace loopswap {
namespace {

/// One access's last subscript, on its way to becoming several.
struct Offset {
  const Constraints* domain = nullptr;
  Affine outer;              ///< What has not been split off, in units of the outermost stride.
  std::int64_t width = 1;    ///< In the same units.
  std::vector<Affine> inner; ///< Innermost first.
};

struct Division {
  Affine quotient;
  Affine remainder;
};

/// Rounds each factor to the nearest multiple, so a diagonal's n + 1 gives a row and a column.
Division divide(const Affine& value, std::int64_t divisor) {
  Affine quotient;
  for (const Affine::Term& term : value.terms())
    quotient =
        quotient +
        Affine::of(term.symbol, floorDivide(checkedAdd(term.factor, (divisor - 1) / 2), divisor));
  return {quotient, value - quotient * divisor};
}

/// Splits every offset into rows of `pitch`, if each then stays within one window of that length.
bool splitRows(std::vector<Offset>& offsets, std::int64_t pitch) {
  std::vector<Division> divisions;
  std::vector<Span> columns;
  for (const Offset& offset : offsets) {
    divisions.push_back(divide(offset.outer, pitch));
    const Range range = rangeOf(divisions.back().remainder, *offset.domain);
    if (!range.min || !range.max) return false;
    columns.push_back({*range.min, checkedAdd(*range.max, offset.width - 1)});
    if (columns.back().count() > pitch) return false;
  }
  // The base need not be the start of a row, so each access's first column is tried as that too.
  std::vector<std::int64_t> windowStarts{0};
  for (const Span& span : columns)
    windowStarts.push_back(span.first - (floorDivide(span.first, pitch) * pitch));
  for (const std::int64_t start : windowStarts) {
    const auto rowOf = [&](std::int64_t column) { return floorDivide(column - start, pitch); };
    const auto fits = [&](const Span& span) { return rowOf(span.first) >= rowOf(span.last); };
    if (!std::ranges::all_of(columns, fits)) continue;
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      const std::int64_t row = rowOf(columns[i].first);
      offsets[i].inner.push_back(divisions[i].remainder - checkedMultiply(row, pitch));
      offsets[i].outer = divisions[i].quotient + row;
      offsets[i].width = 1;
    }
    return true;
  }
  return false;
}

std::int64_t splitSmallestPitch(std::vector<Offset>& offsets) {
  std::set<std::int64_t> pitches;
  for (const Offset& offset : offsets)
    for (const Affine::Term& term : offset.outer.terms()) pitches.insert(std::abs(term.factor));
  for (const std::int64_t pitch : pitches)
    if (pitch > 1 && splitRows(offsets, pitch)) return pitch;
  return 1;
}

/// Counts in the largest unit that divides every offset and width, and returns it.
std::int64_t useLargestUnit(std::vector<Offset>& offsets) {
  std::int64_t unit = 0;
  for (const Offset& offset : offsets) {
    unit = std::gcd(std::gcd(unit, offset.width), offset.outer.constant());
    for (const Affine::Term& term : offset.outer.terms()) unit = std::gcd(unit, term.factor);
  }
  for (Offset& offset : offsets) {
    const Division division = divide(offset.outer, unit);
    offset.outer = division.quotient + (division.remainder.constant() / unit);
    offset.width /= unit;
  }
  return unit;
}

/// The new last subscripts, by position, array and old last subscript.
using Replacements = std::map<std::tuple<std::size_t, std::string, Affine>, std::vector<Affine>>;

void delinearizeArray(const std::vector<Reference>& uses, const References& references,
                      Array& array, Replacements& replacements) {
  std::vector<Offset> offsets;
  offsets.reserve(uses.size());
  for (const Reference& use : uses)
    offsets.push_back({&references.scopeOf(use).cursor.domain, use.access->subscripts.back(),
                       bytesOf(use.access->type)});
  std::vector<std::int64_t> strides{useLargestUnit(offsets)};
  const bool affine = std::ranges::none_of(uses, [](auto& use) { return !!use.access->indirect; });
  while (affine && (array.storage == Storage::Memory || array.storage == Storage::Local)) {
    const std::int64_t pitch = splitSmallestPitch(offsets);
    if (pitch == 1) break;
    strides.push_back(checkedMultiply(strides.back(), pitch));
  }
  array.strides.pop_back();
  array.strides.insert(array.strides.end(), strides.rbegin(), strides.rend());
  for (std::size_t i = 0; i < uses.size(); ++i) {
    std::vector<Affine> subscripts{offsets[i].outer};
    subscripts.insert(subscripts.end(), offsets[i].inner.rbegin(), offsets[i].inner.rend());
    // Two widths at one offset split alike, since the wider one's row holds the narrower one.
    replacements[{uses[i].position, uses[i].access->array, uses[i].access->subscripts.back()}] =
        std::move(subscripts);
  }
}

} // namespace

Tree delinearize(const Tree& tree) {
  Tree result = tree;
  const References references = collectReferences(tree.body, tree.assumptions);
  Replacements replacements;
  for (const auto& [name, uses] : references.byArray()) {
    Array& array = result.arrays.at(name);
    if (!array.strides.empty() && array.strides.back() == 1)
      delinearizeArray(uses, references, array, replacements);
  }
  result.body = rewriteReferences(tree.body, [&](std::size_t position, Access access) {
    if (access.subscripts.empty()) return access;
    const auto found = replacements.find({position, access.array, access.subscripts.back()});
    if (found == replacements.end()) return access;
    access.subscripts.pop_back();
    access.subscripts.insert(access.subscripts.end(), found->second.begin(), found->second.end());
    return access;
  });
  return result;
}

} // namespace loopswap
