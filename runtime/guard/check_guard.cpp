#include "runtime/guard/check_guard.h"

#include "runtime/support/arena.h"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <span>

namespace loopswap::dispatch {
namespace {

using namespace protocol;

constexpr std::size_t maxRows = std::size_t{1} << 22;
constexpr std::uint64_t errnoGroup = ~std::uint64_t{0};

struct LocatedRange {
  std::uint64_t begin;
  std::uint64_t end;
  std::uint64_t group;
  bool written;
};

/// Room for pieces: on the stack if they are few.
class RangeBuffer {
public:
  explicit RangeBuffer(std::size_t capacity) // `few_` is written before use.
      : mappedBytes_(capacity > few_.size() ? capacity * sizeof(LocatedRange) : 0),
        data_(mappedBytes_ ? static_cast<LocatedRange*>(mapPages(mappedBytes_)) : few_.data()) {}
  ~RangeBuffer() {
    if (mappedBytes_) unmapPages(data_, mappedBytes_);
  }
  RangeBuffer(const RangeBuffer&) = delete;
  RangeBuffer& operator=(const RangeBuffer&) = delete;

  explicit operator bool() const { return data_ != nullptr; }
  void add(const Extent& extent, std::uint64_t group, bool written) {
    if (!extent.empty()) data_[size_++] = {extent.begin, extent.end, group, written};
  }
  std::span<LocatedRange> all() { return {data_, size_}; }

private:
  std::array<LocatedRange, 96> few_;
  std::size_t mappedBytes_;
  LocatedRange* data_;
  std::size_t size_ = 0;
};

bool place(Word base, std::int64_t begin, std::int64_t end, Extent& extent) {
  extent = {};
  return begin >= end || (!__builtin_add_overflow(base, begin, &extent.begin) &&
                          !__builtin_add_overflow(base, end, &extent.end));
}

template <typename Excuses>
bool anyPairConflicts(std::span<const LocatedRange> pieces, const Excuses& excuses) {
  for (const LocatedRange& written : pieces) {
    if (!written.written) continue;
    for (const LocatedRange& other : pieces)
      if (written.group != other.group && written.begin < other.end && other.begin < written.end &&
          !excuses(written, other))
        return true;
  }
  return false;
}

/// How far the pieces seen so far reach, leaving out any one group.
class Reach {
public:
  void add(const LocatedRange& piece) {
    if (piece.group == group_) {
      furthest_ = std::max(furthest_, piece.end);
    } else if (piece.end > furthest_) {
      others_ = furthest_;
      furthest_ = piece.end;
      group_ = piece.group;
    } else {
      others_ = std::max(others_, piece.end);
    }
  }
  [[nodiscard]] bool covers(const LocatedRange& piece) const {
    return piece.begin < (piece.group == group_ ? others_ : furthest_);
  }

private:
  std::uint64_t group_ = 0;
  std::uint64_t furthest_ = 0;
  std::uint64_t others_ = 0;
};

bool anyConflict(std::span<LocatedRange> pieces) {
  if (pieces.size() <= 24) return anyPairConflicts(pieces, [](auto&, auto&) { return false; });
  std::ranges::sort(pieces, {}, &LocatedRange::begin);
  Reach touched;
  Reach written;
  for (const LocatedRange& piece : pieces) {
    if ((piece.written ? touched : written).covers(piece)) return true;
    touched.add(piece);
    if (piece.written) written.add(piece);
  }
  return false;
}

bool areApart(const Columns& a, const Columns& b, const Word* frame) {
  Extent first;
  Extent second;
  const auto locateOneRow = [&](const Columns& columns, Extent& row) {
    std::int64_t begin = 0;
    std::int64_t end = 0;
    return evaluate(columns.begin, frame, nullptr, begin) &&
           evaluate(columns.end, frame, nullptr, end) &&
           place(frame[columns.base], begin, end, row);
  };
  if (a.pitch != b.pitch || !locateOneRow(a, first) || !locateOneRow(b, second)) return false;
  if (first.empty() || second.empty()) return true;
  const auto pitch = static_cast<std::uint64_t>(a.pitch);
  const std::uint64_t distance = ((second.begin % pitch) + pitch - (first.begin % pitch)) % pitch;
  return first.bytes() <= distance && second.bytes() <= pitch - distance;
}

bool haveOtherColumns(const Guard& guard, std::uint64_t group, std::uint64_t otherGroup,
                      const Word* frame) {
  bool known = false;
  for (const Columns& own : guard.columns)
    for (const Columns& other : guard.columns) {
      if (own.group != group || other.group != otherGroup) continue;
      if (!areApart(own, other, frame)) return false;
      known = true;
    }
  return known;
}

/// Variants take math calls to touch no array, so errno must not be in one.
void addErrno(RangeBuffer& pieces) {
  const auto error = reinterpret_cast<std::uint64_t>(&errno);
  pieces.add({error, error + sizeof errno}, errnoGroup, true);
}

bool addRanges(const std::vector<ByteRange>& ranges, const Word* frame, const Findings* findings,
               RangeBuffer& pieces) {
  for (const ByteRange& range : ranges) {
    Extent extent;
    if (!locate(range, frame, findings, extent)) return false;
    pieces.add(extent, range.group, range.written);
  }
  return true;
}

bool addRows(const RowRanges& rows, const Word* frame, RangeBuffer& pieces,
             std::uint64_t& nextGroup) {
  Extent table;
  std::int64_t begin = 0;
  std::int64_t end = 0;
  if (!locate(rows.table, frame, table) || !evaluate(rows.rowBegin, frame, nullptr, begin) ||
      !evaluate(rows.rowEnd, frame, nullptr, end))
    return false;
  pieces.add(table, nextGroup++, false);
  if (begin >= end) return true;
  for (std::uint64_t i = 0; i < table.bytes() / sizeof(Word); ++i) {
    Word pointer = 0;
    std::memcpy(&pointer, reinterpret_cast<const void*>(table.begin + i * sizeof(Word)),
                sizeof pointer);
    Extent row;
    if (!place(pointer, begin, end, row)) return false;
    pieces.add(row, nextGroup++, rows.written);
  }
  return true;
}

} // namespace

bool locate(const ByteRange& range, const Word* frame, Extent& extent) noexcept {
  return locate(range, frame, nullptr, extent);
}

bool locate(const ByteRange& range, const Word* frame, const Findings* findings,
            Extent& extent) noexcept {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  return evaluate(range.begin, frame, findings, begin) &&
         evaluate(range.end, frame, findings, end) && place(frame[range.base], begin, end, extent);
}

bool checkGuard(const Guard& guard, const Word* frame) noexcept {
  for (const InputSum& sum : guard.nonNegative)
    if (std::int64_t value = 0; !evaluate(sum, frame, nullptr, value) || value < 0) return false;
  for (const FixedDistance& distance : guard.distances)
    if (frame[distance.pointer] - frame[distance.origin] != static_cast<Word>(distance.bytes))
      return false;
  RangeBuffer pieces(guard.ranges.size() + 1);
  if (!pieces) return false;
  addErrno(pieces);
  if (!addRanges(guard.ranges, frame, nullptr, pieces)) return false;
  if (!anyConflict(pieces.all())) return true;
  const auto inOtherColumns = [&](const LocatedRange& written, const LocatedRange& other) {
    return !other.written && haveOtherColumns(guard, written.group, other.group, frame);
  };
  return !guard.columns.empty() && !anyPairConflicts(pieces.all(), inOtherColumns);
}

bool checkRows(const Guard& guard, const Word* frame) noexcept {
  if (!guard.readsMemory()) return true;
  Findings findings{};
  if (!inspectIndices(guard, frame, findings)) return false;
  std::size_t count = guard.ranges.size() + guard.inspectedRanges.size() + 1;
  for (const RowRanges& rows : guard.rows) {
    Extent table;
    if (!locate(rows.table, frame, table) || table.bytes() / sizeof(Word) > maxRows) return false;
    count += 1 + table.bytes() / sizeof(Word);
  }
  RangeBuffer pieces(count);
  if (!pieces || !addRanges(guard.ranges, frame, nullptr, pieces) ||
      !addRanges(guard.inspectedRanges, frame, &findings, pieces))
    return false;
  addErrno(pieces);
  std::uint64_t nextGroup = std::uint64_t{1} << 32;
  for (const RowRanges& rows : guard.rows)
    if (!addRows(rows, frame, pieces, nextGroup)) return false;
  return !anyConflict(pieces.all());
}

double basicDispatchCostNs(const Guard& guard, std::size_t inputCount) {
  constexpr double inputNs = 1.5;
  constexpr double rangeNs = 8;
  // Comparing the columns of two ranges costs about as much as locating one more.
  return variantCallNs + inputNs * static_cast<double>(inputCount) +
         rangeNs * static_cast<double>(guard.ranges.size() + guard.columns.size());
}

double dispatchCostNs(const Guard& guard, const Word* frame, std::size_t inputCount) {
  double ns = basicDispatchCostNs(guard, inputCount) + inspectionCostNs(guard, frame);
  for (const RowRanges& rows : guard.rows)
    if (Extent table; locate(rows.table, frame, table))
      ns += 25.0 * static_cast<double>(table.bytes()) / sizeof(Word);
  return ns;
}

bool fitsFrame(const Guard& guard, std::uint32_t inputCount) {
  std::size_t findingCount = 0;
  const auto sumFits = [&](const InputSum& sum) {
    return std::ranges::all_of(sum.terms, [&](const InputTerm& term) {
      return term.input < firstFinding ? term.input < inputCount
                                       : term.input - firstFinding < findingCount;
    });
  };
  const auto rangeFits = [&](const ByteRange& range) {
    return range.base < inputCount && sumFits(range.begin) && sumFits(range.end);
  };
  const auto distanceFits = [&](const FixedDistance& distance) {
    return distance.pointer < inputCount && distance.origin < inputCount;
  };
  const auto rowsFit = [&](const RowRanges& rows) {
    return rangeFits(rows.table) && sumFits(rows.rowBegin) && sumFits(rows.rowEnd);
  };
  const auto columnFits = [&](const IndexColumn& column) {
    return column.base < inputCount && sumFits(column.offset) &&
           std::has_single_bit(column.bytes) && column.bytes <= (column.isUnsigned ? 4U : 8U);
  };
  const auto columnsFit = [&](const Columns& columns) {
    return columns.base < inputCount && columns.pitch > 0 && sumFits(columns.begin) &&
           sumFits(columns.end);
  };
  const auto inspectionFits = [&](const Inspection& inspection) {
    const bool fits = sumFits(inspection.steps) && sumFits(inspection.low) &&
                      sumFits(inspection.high) && inspection.columns.size() <= maxIndexColumns &&
                      std::ranges::all_of(inspection.columns, columnFits);
    findingCount += 2;
    return fits;
  };
  return std::ranges::all_of(guard.nonNegative, sumFits) &&
         std::ranges::all_of(guard.distances, distanceFits) &&
         std::ranges::all_of(guard.ranges, rangeFits) && std::ranges::all_of(guard.rows, rowsFit) &&
         std::ranges::all_of(guard.columns, columnsFit) &&
         guard.inspections.size() <= maxInspections &&
         std::ranges::all_of(guard.inspections, inspectionFits) &&
         std::ranges::all_of(guard.inspectedNonNegative, sumFits) &&
         std::ranges::all_of(guard.inspectedRanges, rangeFits);
}

} // namespace loopswap::dispatch
