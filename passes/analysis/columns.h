// Library routines are often given several blocks of one matrix. The bytes from a block's first
// element to its last then overlap another's, although the two share no element.
#pragma once

#include "passes/analysis/extents.h"

namespace loopswap {

/// An array's accesses stay within these extents, give or take multiples of the pitch.
struct ColumnExtents {
  std::int64_t pitch = 0;
  std::vector<Extent> extents;
};

/// For all the references to one array, which must be affine. Empty if they have no long stride, or
/// if their columns have no bounds.
std::optional<ColumnExtents> columnsOf(const std::vector<Reference>& uses,
                                       const References& references, const Tree& tree);

/// Whether two arrays, the second `distance` bytes after the first, have no column in common at the
/// parameters' typical values.
bool haveOtherColumns(const ColumnExtents& first, const ColumnExtents& second,
                      std::int64_t distance, const Tree& tree);

} // namespace loopswap
