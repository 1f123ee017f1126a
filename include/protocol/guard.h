// What a call must satisfy, beyond having the shape's sizes, before a variant may run it.
#pragma once

#include <cstdint>
#include <vector>

namespace loopswap::protocol {

struct InputTerm {
  std::uint32_t input = 0;
  std::int64_t factor = 0;
};

/// constant + sum of factor * frame[input], with the inputs signed. Overflow fails the guard.
struct InputSum {
  std::int64_t constant = 0;
  std::vector<InputTerm> terms;
};

/// The bytes [frame[base] + begin, frame[base] + end). Empty if begin >= end.
struct ByteRange {
  std::uint32_t base = 0;
  InputSum begin;
  InputSum end;
  bool written = false;
  /// Ranges of one group may overlap: the variant was compiled knowing their distances.
  std::uint32_t group = 0;
};

/// Rows reached through a table of pointers. Each pointer in `table` stands for the bytes
/// [pointer + rowBegin, pointer + rowEnd), a range in a group of its own.
struct RowRanges {
  ByteRange table; ///< Never written.
  InputSum rowBegin;
  InputSum rowEnd;
  bool written = false;
};

/// At step n, the integer at frame[base] + offset + n * stride.
struct IndexColumn {
  std::uint32_t base = 0;
  InputSum offset;
  std::int64_t stride = 0;
  std::uint32_t bytes = 0; ///< 1, 2, 4, or if it is signed, 8.
  bool isUnsigned = false;
  /// Its factors in the ends of the step's interval.
  std::int64_t inLow = 0;
  std::int64_t inHigh = 0;
};

/// Reads subscripts or bounds from the application's memory. Each step n from 0 has the interval
/// from low + n * lowPerStep + sum of inLow * column, to the like of high. There are two findings:
/// the least and the greatest integer in any of the intervals, or 0 and -1 if all are empty.
struct Inspection {
  InputSum steps;
  std::vector<IndexColumn> columns;
  InputSum low;
  InputSum high;
  std::int64_t lowPerStep = 0;
  std::int64_t highPerStep = 0;
};

/// In place of a frame word, firstFinding + 2 * k and the next name the findings of inspection k.
inline constexpr std::uint32_t firstFinding = 0x80000000;
inline constexpr std::size_t maxInspections = 64;
inline constexpr std::size_t maxIndexColumns = 4;

/// frame[pointer] - frame[origin] == bytes
struct FixedDistance {
  std::uint32_t pointer = 0;
  std::uint32_t origin = 0;
  std::int64_t bytes = 0;
};

/// The bytes frame[base] + n * pitch + [begin, end), for every integer n: some columns of a matrix.
struct Columns {
  std::uint32_t group = 0;
  std::uint32_t base = 0;
  std::int64_t pitch = 1;
  InputSum begin;
  InputSum end;
};

/// Holds if every sum in `nonNegative` is, every distance is as stated, and no written range
/// overlaps a range of another group. The first two are checked before any table is read.
struct Guard {
  std::vector<InputSum> nonNegative;
  std::vector<FixedDistance> distances;
  std::vector<ByteRange> ranges;
  std::vector<RowRanges> rows;
  /// Each may use the findings of those before it. They are safe to run once `nonNegative`,
  /// `distances` and `ranges` hold.
  std::vector<Inspection> inspections;
  /// Like `nonNegative` and `ranges`, but these alone may use findings.
  std::vector<InputSum> inspectedNonNegative;
  std::vector<ByteRange> inspectedRanges;
  /// Every array has a range, and the region reaches both ends of each. False with parameters,
  /// indirect accesses or conditions that depend on data.
  bool coversAllAccesses = false;
  /// A group that has any of these touches only their bytes. Two blocks of one matrix have ranges
  /// that overlap, but if one is only read and their columns differ, that is no conflict.
  std::vector<Columns> columns;

  /// Whether checking it takes more than the frame.
  [[nodiscard]] bool readsMemory() const { return !rows.empty() || !inspections.empty(); }
};

} // namespace loopswap::protocol
