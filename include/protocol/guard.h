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

/// frame[pointer] - frame[origin] == bytes
struct FixedDistance {
  std::uint32_t pointer = 0;
  std::uint32_t origin = 0;
  std::int64_t bytes = 0;
};

/// Holds if every sum in `nonNegative` is, every distance is as stated, and no written range
/// overlaps a range of another group. The first two are checked before any table is read.
struct Guard {
  std::vector<InputSum> nonNegative;
  std::vector<FixedDistance> distances;
  std::vector<ByteRange> ranges;
  std::vector<RowRanges> rows;
  /// The ranges hold every byte the region touches, and all of their bytes can be read, so a call
  /// can be copied and replayed. False with indirect accesses or conditions that depend on data.
  bool coversAllAccesses = false;
};

} // namespace loopswap::protocol
