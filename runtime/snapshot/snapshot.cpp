#include "runtime/snapshot/snapshot.h"

#include "runtime/support/keep_errno.h"

#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <numeric>

namespace loopswap::dispatch {
namespace {

using protocol::ByteRange;
using protocol::Guard;
using protocol::RowRanges;
using protocol::Word;

/// A live call's rows keep only their place in a cache line, so that many short rows that lie far
/// apart do not take a page each.
constexpr std::uint64_t liveRowAlignment = 64;
/// A saved call is timed, so its addresses keep their cache sets and their place in huge pages.
constexpr std::uint64_t savedAlignment = hugePageBytes;
/// Saved pages that are this close keep their distance. The guard may not know what a pointer
/// reaches, so a pointer moves with the pages that lie within half of this.
constexpr std::uint64_t savedJoinedGap = std::uint64_t{4} << 30;
/// A wrong variant that overruns a saved array should fault, and not write to the tuner's memory.
constexpr std::uint64_t savedFenceBytes = std::uint64_t{2} << 20;

bool overlap(const Extent& a, const Extent& b) { return a.begin < b.end && b.begin < a.end; }

Extent hullOf(const Extent& a, const Extent& b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

/// If so, an unreadable page may be one that the application fills when it is touched.
bool handlesFaults() {
  return std::ranges::any_of(std::array{SIGSEGV, SIGBUS}, [](int signal) {
    struct sigaction action{};
    return sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_DFL;
  });
}

/// The system's pages may be larger than a snapshot's, and then take in bytes around the stretch.
bool makeAccessible(const Snapshot::Stretch& stretch) {
  const auto skipped = reinterpret_cast<std::uintptr_t>(stretch.copy) % getpagesize();
  return mprotect(stretch.copy - skipped, skipped + stretch.real.bytes(), PROT_READ | PROT_WRITE) ==
         0;
}

/// For each input, finds the lowest-numbered one whose distance from it the guard fixes.
void findLeaders(const Guard& guard, std::span<std::uint32_t> leaders) {
  std::iota(leaders.begin(), leaders.end(), 0);
  for (const auto& distance : guard.distances) {
    const std::uint32_t kept = std::min(leaders[distance.pointer], leaders[distance.origin]);
    const std::uint32_t dropped = std::max(leaders[distance.pointer], leaders[distance.origin]);
    std::ranges::replace(leaders, dropped, kept);
  }
}

/// A live table must move if its rows are written, or if it shares cells with such a table.
bool mustMove(const RowTable& table, const Guard& guard, const Word* frame) {
  return std::ranges::any_of(guard.rows, [&](const RowRanges& rows) {
    const RowTable other(rows, frame);
    return other.written && other.rowCount() > 0 && overlap(table.cells, other.cells);
  });
}

} // namespace

bool readWherePossible(std::byte* to, Extent from) noexcept {
  const KeepErrno keep;
  constexpr std::uint64_t mostUnreadablePages = (std::uint64_t{64} << 20) / snapshotPageBytes;
  for (std::uint64_t at = from.begin, unreadable = 0; at < from.end;) {
    const iovec into{to + (at - from.begin), from.end - at};
    const iovec source{reinterpret_cast<void*>(at), from.end - at};
    const ssize_t count = process_vm_readv(gettid(), &into, 1, &source, 1, 0);
    if (count < 0 && (errno != EFAULT || handlesFaults() || ++unreadable > mostUnreadablePages))
      return false;
    at += count > 0 ? count : snapshotPageBytes - at % snapshotPageBytes;
  }
  return true;
}

Snapshot::Snapshot(const Guard& guard, std::span<const Word> inputs,
                   std::size_t spareWords) noexcept {
  if (copyFrame(inputs, spareWords)) failure_ = copyLive(guard, inputs);
}

Snapshot::Snapshot(const Guard& guard, std::span<const Word> inputs, std::size_t spareWords,
                   const SavedMemory& saved) noexcept {
  if (copyFrame(inputs, spareWords)) failure_ = copySaved(guard, inputs, saved);
}

Snapshot::~Snapshot() { unmapPages(pages_, pagesBytes_); }

// All that an input reaches is one segment, together with all that is reached by the inputs at a
// fixed distance from it. Each row is another segment.
Snapshot::Failure Snapshot::copyLive(const Guard& guard, std::span<const Word> inputs) noexcept {
  MappedVector<RowTable> tables;
  if (!tables.reserve(guard.rows.size())) return Failure::NoMemory;
  std::size_t mostStretches = guard.ranges.size() + guard.inspectedRanges.size();
  for (const RowRanges& rows : guard.rows)
    if (const RowTable table(rows, inputs.data());
        table.rowCount() > 0 && mustMove(table, guard, inputs.data())) {
      tables.add(table);
      mostStretches += 1 + table.rowCount();
    }
  MappedVector<std::uint32_t> leaders;
  MappedVector<Extent> hulls; // By leader.
  if (!leaders.makeZeroed(inputs.size()) || !hulls.makeZeroed(inputs.size()) ||
      !stretches_.reserve(mostStretches) || !segments_.reserve(mostStretches))
    return Failure::NoMemory;

  findLeaders(guard, leaders);
  const auto listArray = [&](std::uint32_t base, const Extent& extent, bool written) {
    stretches_.add({extent, written});
    hulls[leaders[base]] = hullOf(hulls[leaders[base]], extent);
  };
  forEachRange(guard, inputs.data(), [&](const ByteRange& range, const Extent& extent) {
    listArray(range.base, extent, range.written);
  });
  for (const RowTable& table : tables) {
    listArray(table.base, table.cells, false);
    listRows(table, tables);
  }
  // Variants may load and store whole vectors within a page, so arrays keep their place in one.
  for (const Extent& hull : hulls)
    if (!hull.empty()) segments_.add({wholePagesOf(hull), snapshotPageBytes});

  if (const Failure failure = place({}); failure != Failure::None) return failure;
  for (const Stretch& stretch : stretches_)
    if (!readWherePossible(stretch.copy, stretch.real)) return Failure::Unreadable;
  for (std::size_t input = 0; input < inputs.size(); ++input)
    if (const Extent& hull = hulls[leaders[input]]; !hull.empty())
      frame_[input] += shiftAt(hull.begin);
  moveRowPointers(tables);
  return Failure::None;
}

void Snapshot::listRows(const RowTable& table, std::span<const RowTable> tables) noexcept {
  // A cell has one value, so all that any table reaches through it must move as one.
  RowTable widest = table;
  for (const RowTable& other : tables)
    if (overlap(table.cells, other.cells)) {
      widest.rowBegin = std::min(widest.rowBegin, other.rowBegin);
      widest.rowEnd = std::max(widest.rowEnd, other.rowEnd);
    }
  table.forEachPointer([&](Word pointer) {
    stretches_.add({table.rowAt(pointer), table.written});
    segments_.add({hullOf(table.rowAt(pointer), widest.rowAt(pointer)), liveRowAlignment});
  });
}

Snapshot::Failure Snapshot::copySaved(const Guard& guard, std::span<const Word> inputs,
                                      const SavedMemory& saved) noexcept {
  MappedVector<RowTable> tables;
  if (!tables.reserve(guard.rows.size()) || !stretches_.reserve(saved.extents.size()) ||
      !segments_.reserve(saved.extents.size()))
    return Failure::NoMemory;
  for (const RowRanges& rows : guard.rows)
    if (const RowTable table(rows, inputs.data()); table.rowCount() > 0) tables.add(table);
  for (const Extent& extent : saved.extents) {
    stretches_.add({extent, true});
    segments_.add({extent, savedAlignment});
  }

  if (const Failure failure = place({savedJoinedGap, savedFenceBytes}); failure != Failure::None)
    return failure;
  const std::uint8_t* bytes = saved.bytes.data();
  for (const Stretch& stretch : stretches_) {
    std::memcpy(stretch.copy, bytes, stretch.real.bytes());
    bytes += stretch.real.bytes();
  }
  for (std::size_t input = 0; input < inputs.size(); ++input)
    if (saved.roles[input] == protocol::InputRole::Pointer && inputs[input] != 0)
      frame_[input] += shiftAt(inputs[input]);

  bool movable = true;
  const auto checkArray = [&](std::uint32_t base, const Extent& extent) {
    movable &= stretchHolding(extent) && frame_[base] - inputs[base] == shiftAt(extent.begin);
  };
  forEachRange(
      guard.ranges, inputs.data(), nullptr,
      [&](const ByteRange& range, const Extent& extent) { checkArray(range.base, extent); });
  for (const RowTable& table : tables) checkArray(table.base, table.cells);
  if (!movable) return Failure::Unmovable;
  moveRowPointers(tables);
  return Failure::None;
}

bool Snapshot::copyFrame(std::span<const Word> inputs, std::size_t spareWords) noexcept {
  if (!frame_.makeZeroed(inputs.size() + spareWords)) return false;
  std::ranges::copy(inputs, frame_.begin());
  return true;
}

/// Gives every stretch its copy and its spares.
Snapshot::Failure Snapshot::place(const Layout& layout) noexcept {
  layout_ = layout;
  // Rounding to pages wraps around for a range at the very end of the address space.
  if (std::ranges::any_of(segments_, &Extent::empty, &Segment::real)) return Failure::Unmovable;
  joinSegments();
  if (!mapSegments()) return Failure::NoMemory;
  std::ranges::sort(stretches_, {}, [](const Stretch& stretch) { return stretch.real.begin; });
  const KeepErrno keep;
  for (Stretch& stretch : stretches_) {
    stretch.copy = reinterpret_cast<std::byte*>(stretch.real.begin + shiftAt(stretch.real.begin));
    if (layout_.fenceBytes > 0 && !makeAccessible(stretch)) return Failure::NoMemory;
  }
  return mapSpares() ? Failure::None : Failure::NoMemory;
}

void Snapshot::joinSegments() noexcept {
  std::ranges::sort(segments_, {}, [](const Segment& segment) { return segment.real.begin; });
  std::size_t count = 0;
  for (const Segment& next : segments_) {
    if (count == 0 || next.real.begin > segments_[count - 1].real.end + layout_.joinedGap) {
      segments_[count++] = next;
      continue;
    }
    Segment& last = segments_[count - 1];
    last = {hullOf(last.real, next.real), std::max(last.alignment, next.alignment)};
  }
  segments_.truncate(count);
}

/// Lays the segments out one after another in one mapping, and sets their shifts.
bool Snapshot::mapSegments() noexcept {
  pagesBytes_ = layout_.fenceBytes + snapshotPageBytes;
  for (const Segment& segment : segments_)
    if (__builtin_add_overflow(pagesBytes_, segment.real.bytes(), &pagesBytes_) ||
        __builtin_add_overflow(pagesBytes_, segment.alignment + layout_.fenceBytes, &pagesBytes_))
      return false;
  const KeepErrno keep;
  const int access = layout_.fenceBytes > 0 ? PROT_NONE : PROT_READ | PROT_WRITE;
  void* pages = mmap(nullptr, pagesBytes_, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return false;
  pages_ = pages;
  auto next = reinterpret_cast<std::uint64_t>(pages);
  for (Segment& segment : segments_) {
    next += layout_.fenceBytes;
    next += (segment.real.begin - next) % segment.alignment;
    segment.shift = next - segment.real.begin;
    next += segment.real.bytes();
  }
  return true;
}

/// The spares leave out the gaps between the written stretches, which share bytes if they overlap.
bool Snapshot::mapSpares() noexcept {
  std::size_t bytes = 0;
  std::uint64_t reached = 0; // The real address that the offset `bytes` stands for.
  for (Stretch& stretch : stretches_) {
    if (!stretch.written) continue;
    reached = std::max(reached, stretch.real.begin);
    stretch.spareOffset = bytes - (reached - stretch.real.begin);
    reached = std::max(reached, stretch.real.end);
    bytes = stretch.spareOffset + (reached - stretch.real.begin);
  }
  return spares_.makeZeroed(spares * bytes);
}

/// The shift of the segment that holds `address` or is within half a joined gap of it, or else 0.
std::uint64_t Snapshot::shiftAt(std::uint64_t address) const noexcept {
  const std::uint64_t slack = layout_.joinedGap / 2;
  const Segment* after = std::ranges::upper_bound(
      segments_, address + slack, {}, [](const Segment& segment) { return segment.real.begin; });
  return after != segments_.begin() && address < after[-1].real.end + slack ? after[-1].shift : 0;
}

/// Each table must lie in a stretch.
void Snapshot::moveRowPointers(std::span<const RowTable> tables) const noexcept {
  for (std::size_t index = 0; index < tables.size(); ++index) {
    const RowTable& table = tables[index];
    auto* cells = reinterpret_cast<std::byte*>(table.cells.begin + shiftAt(table.cells.begin));
    table.forEachPointer(cells, [&](std::size_t offset, Word pointer) {
      // Tables may overlap, and a pointer must move only once.
      const Extent cell{table.cells.begin + offset, table.cells.begin + offset + sizeof pointer};
      const auto holdsCell = [&](const RowTable& other) { return overlap(other.cells, cell); };
      if (std::ranges::any_of(tables.first(index), holdsCell)) return;
      pointer += shiftAt(table.rowAt(pointer).begin);
      std::memcpy(cells + offset, &pointer, sizeof pointer);
    });
  }
}

const Snapshot::Stretch* Snapshot::stretchHolding(const Extent& real) const noexcept {
  const Stretch* found = std::ranges::find_if(stretches_, [&](const Stretch& stretch) {
    return stretch.real.begin <= real.begin && real.end <= stretch.real.end;
  });
  return found == stretches_.end() ? nullptr : found;
}

void Snapshot::save(std::size_t which) const noexcept {
  for (const Stretch& stretch : stretches_)
    if (stretch.written) std::memcpy(spare(stretch, which), stretch.copy, stretch.real.bytes());
}

void Snapshot::restore(std::size_t which) const noexcept {
  for (const Stretch& stretch : stretches_)
    if (stretch.written) std::memcpy(stretch.copy, spare(stretch, which), stretch.real.bytes());
}

} // namespace loopswap::dispatch
