#include "runtime/dispatch/check_guard.h"

#include "runtime/dispatch/arena.h"

#include <algorithm>
#include <cerrno>
#include <span>

namespace loopswap::dispatch {
namespace {

using namespace protocol;

constexpr std::size_t maxRows = std::size_t{1} << 22;
constexpr std::uint64_t errnoGroup = ~std::uint64_t{0};

struct Piece {
  std::uint64_t begin;
  std::uint64_t end;
  std::uint64_t group;
  bool written;
};

/// Room for pieces: on the stack if they are few.
class Pieces {
public:
  explicit Pieces(std::size_t capacity) // `few_` is written before use.
      : mappedBytes_(capacity > few_.size() ? capacity * sizeof(Piece) : 0),
        data_(mappedBytes_ ? static_cast<Piece*>(mapPages(mappedBytes_)) : few_.data()) {}
  ~Pieces() {
    if (mappedBytes_) unmapPages(data_, mappedBytes_);
  }
  Pieces(const Pieces&) = delete;
  Pieces& operator=(const Pieces&) = delete;

  explicit operator bool() const { return data_ != nullptr; }
  void add(const Extent& extent, std::uint64_t group, bool written) {
    if (!extent.empty()) data_[size_++] = {extent.begin, extent.end, group, written};
  }
  std::span<Piece> all() { return {data_, size_}; }

private:
  std::array<Piece, 96> few_;
  std::size_t mappedBytes_;
  Piece* data_;
  std::size_t size_ = 0;
};

bool evaluate(const InputSum& sum, const Word* frame, std::int64_t& value) {
  value = sum.constant;
  for (const InputTerm& term : sum.terms) {
    std::int64_t product = 0;
    if (__builtin_mul_overflow(term.factor, static_cast<std::int64_t>(frame[term.input]),
                               &product) ||
        __builtin_add_overflow(value, product, &value))
      return false;
  }
  return true;
}

bool place(Word base, std::int64_t begin, std::int64_t end, Extent& extent) {
  extent = {};
  return begin >= end || (!__builtin_add_overflow(base, begin, &extent.begin) &&
                          !__builtin_add_overflow(base, end, &extent.end));
}

bool anyPairConflicts(std::span<const Piece> pieces) {
  for (const Piece& written : pieces) {
    if (!written.written) continue;
    for (const Piece& other : pieces)
      if (written.group != other.group && written.begin < other.end && other.begin < written.end)
        return true;
  }
  return false;
}

/// How far the pieces seen so far reach, leaving out any one group.
class Reach {
public:
  void add(const Piece& piece) {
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
  [[nodiscard]] bool covers(const Piece& piece) const {
    return piece.begin < (piece.group == group_ ? others_ : furthest_);
  }

private:
  std::uint64_t group_ = 0;
  std::uint64_t furthest_ = 0;
  std::uint64_t others_ = 0;
};

bool anyConflict(std::span<Piece> pieces) {
  if (pieces.size() <= 24) return anyPairConflicts(pieces);
  std::ranges::sort(pieces, {}, &Piece::begin);
  Reach touched;
  Reach written;
  for (const Piece& piece : pieces) {
    if ((piece.written ? touched : written).covers(piece)) return true;
    touched.add(piece);
    if (piece.written) written.add(piece);
  }
  return false;
}

bool addRanges(const Guard& guard, const Word* frame, Pieces& pieces) {
  for (const ByteRange& range : guard.ranges) {
    Extent extent;
    if (!locate(range, frame, extent)) return false;
    pieces.add(extent, range.group, range.written);
  }
  return true;
}

bool addRows(const RowRanges& rows, const Word* frame, Pieces& pieces, std::uint64_t& nextGroup) {
  Extent table;
  std::int64_t begin = 0;
  std::int64_t end = 0;
  if (!locate(rows.table, frame, table) || !evaluate(rows.rowBegin, frame, begin) ||
      !evaluate(rows.rowEnd, frame, end))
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
  std::int64_t begin = 0;
  std::int64_t end = 0;
  return evaluate(range.begin, frame, begin) && evaluate(range.end, frame, end) &&
         place(frame[range.base], begin, end, extent);
}

bool checkGuard(const Guard& guard, const Word* frame) noexcept {
  for (const InputSum& sum : guard.nonNegative)
    if (std::int64_t value = 0; !evaluate(sum, frame, value) || value < 0) return false;
  for (const FixedDistance& distance : guard.distances)
    if (frame[distance.pointer] - frame[distance.origin] != static_cast<Word>(distance.bytes))
      return false;
  Pieces pieces(guard.ranges.size() + 1);
  if (!pieces) return false;
  // Variants take math calls to touch no array, so errno must not be in one.
  const auto error = reinterpret_cast<std::uint64_t>(&errno);
  pieces.add({error, error + sizeof errno}, errnoGroup, true);
  return addRanges(guard, frame, pieces) && !anyConflict(pieces.all());
}

bool checkRows(const Guard& guard, const Word* frame) noexcept {
  std::size_t count = guard.ranges.size();
  for (const RowRanges& rows : guard.rows) {
    Extent table;
    if (!locate(rows.table, frame, table) || table.bytes() / sizeof(Word) > maxRows) return false;
    count += 1 + table.bytes() / sizeof(Word);
  }
  Pieces pieces(count);
  if (!pieces || !addRanges(guard, frame, pieces)) return false;
  std::uint64_t nextGroup = std::uint64_t{1} << 32;
  for (const RowRanges& rows : guard.rows)
    if (!addRows(rows, frame, pieces, nextGroup)) return false;
  return !anyConflict(pieces.all());
}

double guardCostNs(const Guard& guard, const Word* frame) {
  double ns = 4.0 * static_cast<double>(guard.ranges.size());
  for (const RowRanges& rows : guard.rows)
    if (Extent table; locate(rows.table, frame, table))
      ns += 25.0 * static_cast<double>(table.bytes()) / sizeof(Word);
  return ns;
}

bool fitsFrame(const Guard& guard, std::uint32_t inputCount) {
  const auto sumFits = [&](const InputSum& sum) {
    return std::ranges::all_of(sum.terms, [&](auto& term) { return term.input < inputCount; });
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
  return std::ranges::all_of(guard.nonNegative, sumFits) &&
         std::ranges::all_of(guard.distances, distanceFits) &&
         std::ranges::all_of(guard.ranges, rangeFits) && std::ranges::all_of(guard.rows, rowsFit);
}

} // namespace loopswap::dispatch
