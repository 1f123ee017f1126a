// Which memory a call reaches, according to its guard. Snapshots and captures both copy what is
// listed here. Nothing here calls malloc.
#pragma once

#include "runtime/guard/check_guard.h"

#include <cstring>

namespace loopswap::dispatch {

/// The smallest page of any system, so that a capture does not depend on the system's own.
inline constexpr std::uint64_t snapshotPageBytes = 4096;

inline Extent wholePagesOf(const Extent& extent) {
  return {extent.begin / snapshotPageBytes * snapshotPageBytes,
          (extent.end + snapshotPageBytes - 1) / snapshotPageBytes * snapshotPageBytes};
}

/// Calls `visit(range, extent)` for each of `ranges` that holds a byte in this call. `findings` may
/// be null if the ranges use none.
template <class Visit>
void forEachRange(const std::vector<protocol::ByteRange>& ranges, const protocol::Word* frame,
                  const Findings* findings, const Visit& visit) {
  for (const protocol::ByteRange& range : ranges)
    // A base of 0 is a watched cell whose load was skipped.
    if (Extent extent;
        frame[range.base] != 0 && locate(range, frame, findings, extent) && !extent.empty())
      visit(range, extent);
}

/// The same for all of a guard's ranges, including those that it finds by reading subscripts from
/// memory. The frame must pass the guard.
template <class Visit>
void forEachRange(const protocol::Guard& guard, const protocol::Word* frame, const Visit& visit) {
  forEachRange(guard.ranges, frame, nullptr, visit);
  if (Findings findings{}; inspectIndices(guard, frame, findings))
    forEachRange(guard.inspectedRanges, frame, &findings, visit);
}

/// A table of row pointers, as one call uses it.
struct RowTable {
  /// Reads only the frame. The table is empty if its place overflows.
  RowTable(const protocol::RowRanges& rows, const protocol::Word* frame) noexcept
      : base(rows.table.base), written(rows.written) {
    if (frame[base] == 0 || !locate(rows.table, frame, cells) ||
        !evaluate(rows.rowBegin, frame, nullptr, rowBegin) ||
        !evaluate(rows.rowEnd, frame, nullptr, rowEnd))
      cells = {};
  }

  /// 0 if the call reaches nothing in the rows.
  [[nodiscard]] std::size_t rowCount() const {
    return rowBegin < rowEnd ? cells.bytes() / sizeof(protocol::Word) : 0;
  }
  /// What the call reaches through one of the table's pointers.
  [[nodiscard]] Extent rowAt(protocol::Word pointer) const {
    return rowBegin < rowEnd ? Extent{pointer + rowBegin, pointer + rowEnd} : Extent{};
  }

  /// Calls `visit(offset, pointer)` for each pointer that is not null, with the offset of its cell
  /// in bytes. The pointers are read from `contents`, which is the table or a copy of it.
  template <class Visit> void forEachPointer(const void* contents, const Visit& visit) const {
    for (std::size_t row = 0; row < rowCount(); ++row) {
      protocol::Word pointer = 0;
      const std::size_t offset = row * sizeof pointer;
      std::memcpy(&pointer, static_cast<const std::byte*>(contents) + offset, sizeof pointer);
      if (pointer != 0) visit(offset, pointer);
    }
  }
  /// Calls `visit(pointer)` for each pointer in the application's own table that is not null.
  template <class Visit> void forEachPointer(const Visit& visit) const {
    forEachPointer(reinterpret_cast<const void*>(cells.begin),
                   [&](std::size_t /*offset*/, protocol::Word pointer) { visit(pointer); });
  }

  std::uint32_t base; ///< The input that points to the table.
  bool written;       ///< Whether the rows are. The table never is.
  Extent cells;
  std::int64_t rowBegin = 0;
  std::int64_t rowEnd = 0;
};

} // namespace loopswap::dispatch
