#include "runtime/snapshot/snapshot.h"

#include "runtime/support/arena.h"
#include "runtime/support/keep_errno.h"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <numeric>
#include <utility>

namespace loopswap::dispatch {
namespace {

using protocol::ByteRange;
using protocol::Guard;
using protocol::RowRanges;
using protocol::Word;

constexpr std::uint64_t pageBytes = 4096;
constexpr std::uint64_t lineBytes = 64;

Word addressOf(const std::byte* place) { return reinterpret_cast<Word>(place); }

/// Then an unreadable page may be one that the application fills when it is touched.
bool handlesFaults() {
  return std::ranges::any_of(std::array{SIGSEGV, SIGBUS}, [](int signal) {
    struct sigaction action{};
    return sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_DFL;
  });
}

/// For each input, the lowest-numbered one that must move with it.
void findLeaders(const Guard& guard, std::span<Word> leader) {
  std::iota(leader.begin(), leader.end(), 0);
  for (const auto& distance : guard.distances) {
    const Word kept = std::min(leader[distance.pointer], leader[distance.origin]);
    const Word dropped = std::max(leader[distance.pointer], leader[distance.origin]);
    std::ranges::replace(leader, dropped, kept);
  }
}

struct RowLayout {
  Extent table;
  std::int64_t begin = 0;
  std::int64_t end = 0;

  /// Rows that are only read stay where they are, so they have none.
  RowLayout(const RowRanges& rows, const Word* frame) {
    if (!rows.written || !locate(rows.table, frame, table) ||
        !evaluate(rows.rowBegin, frame, nullptr, begin) ||
        !evaluate(rows.rowEnd, frame, nullptr, end) || begin >= end)
      table = {};
  }
  [[nodiscard]] std::size_t count() const { return table.bytes() / sizeof(Word); }
  /// With room to keep each row's place in a cache line.
  [[nodiscard]] std::size_t rowBytes() const { return (end - begin) + lineBytes; }
  [[nodiscard]] std::size_t bytes() const { return table.bytes() + count() * rowBytes(); }
};

} // namespace

bool readWherePossible(std::byte* to, Extent from) noexcept {
  const KeepErrno keep;
  for (std::uint64_t at = from.begin; at < from.end;) {
    const iovec into{to + (at - from.begin), from.end - at};
    const iovec source{reinterpret_cast<void*>(at), from.end - at};
    const ssize_t count = process_vm_readv(gettid(), &into, 1, &source, 1, 0);
    if (count < 0 && (errno != EFAULT || handlesFaults())) return false;
    at += count > 0 ? count : pageBytes - at % pageBytes;
  }
  return true;
}

Snapshot::Snapshot(const Guard& guard, std::span<const Word> inputs,
                   std::size_t spareWords) noexcept {
  std::size_t mostStretches = guard.ranges.size() + guard.inspectedRanges.size();
  for (const RowRanges& rows : guard.rows) {
    const RowLayout layout(rows, inputs.data());
    mostStretches += layout.count();
    dataBytes_ += layout.bytes();
  }
  frameBytes_ =
      (2 * inputs.size() + spareWords + 1) * sizeof(Word) + mostStretches * sizeof(Stretch);
  frame_ = static_cast<Word*>(mapPages(frameBytes_));
  if (!frame_) return;
  std::ranges::copy(inputs, frame_);
  Word* leader = frame_ + inputs.size() + spareWords;
  stretches_ = reinterpret_cast<Stretch*>(leader + inputs.size());
  findLeaders(guard, {leader, inputs.size()});
  listRanges(guard, inputs.data());
  for (std::uint32_t input = 0; input < inputs.size(); ++input)
    dataBytes_ += pagesLedBy(input, leader).bytes();
  dataBytes_ += pageBytes - dataBytes_ % pageBytes;
  data_ = static_cast<std::byte*>(mapPages((1 + spares) * dataBytes_));
  if (!data_) return;

  std::byte* free = data_;
  for (std::uint32_t input = 0; input < inputs.size(); ++input) {
    const Extent pages = pagesLedBy(input, leader);
    if (pages.empty()) continue;
    for (std::uint32_t follower = 0; follower < inputs.size(); ++follower)
      if (leader[follower] == input) frame_[follower] += addressOf(free) - pages.begin;
    for (Stretch& stretch : std::span(stretches_, count_))
      if (leader[stretch.base] == input) stretch.copy = free + (stretch.real.begin - pages.begin);
    free += pages.bytes();
  }
  for (const RowRanges& rows : guard.rows) copyRows(rows, inputs.data(), free);
  complete_ = std::ranges::all_of(stretches(), [](const Stretch& stretch) {
    return readWherePossible(stretch.copy, stretch.real);
  });
}

Snapshot::~Snapshot() {
  unmapPages(data_, (1 + spares) * dataBytes_);
  unmapPages(frame_, frameBytes_);
}

void Snapshot::listRanges(const Guard& guard, const Word* real) noexcept {
  Findings findings{};
  inspectIndices(guard, real, findings);
  for (const auto* ranges : {&guard.ranges, &guard.inspectedRanges})
    for (const ByteRange& range : *ranges)
      if (Extent extent;
          real[range.base] != 0 && locate(range, real, &findings, extent) && !extent.empty())
        stretches_[count_++] = {.real = extent, .written = range.written, .base = range.base};
}

/// The whole pages around all stretches that move with `input`.
Extent Snapshot::pagesLedBy(std::uint32_t input, const Word* leader) const noexcept {
  Extent all{~std::uint64_t{0}, 0};
  for (const Stretch& stretch : stretches())
    if (leader[stretch.base] == input)
      all = {std::min(all.begin, stretch.real.begin), std::max(all.end, stretch.real.end)};
  if (all.empty()) return {};
  return {all.begin / pageBytes * pageBytes, (all.end + pageBytes - 1) / pageBytes * pageBytes};
}

/// Makes a table of its own, and lists the rows that it points to.
void Snapshot::copyRows(const RowRanges& rows, const Word* real, std::byte*& free) noexcept {
  const RowLayout layout(rows, real);
  if (layout.count() == 0) return;
  std::byte* const table = std::exchange(free, free + layout.table.bytes());
  frame_[rows.table.base] = real[rows.table.base] + (addressOf(table) - layout.table.begin);
  for (std::size_t cell = 0; cell < layout.count() * sizeof(Word); cell += sizeof(Word)) {
    Word pointer = 0;
    std::memcpy(&pointer, reinterpret_cast<const void*>(layout.table.begin + cell), sizeof pointer);
    const Extent row{pointer + layout.begin, pointer + layout.end};
    std::byte* const copy = free + (row.begin - addressOf(free)) % lineBytes;
    stretches_[count_++] = {.real = row, .written = true, .copy = copy};
    pointer = addressOf(copy) - layout.begin;
    std::memcpy(table + cell, &pointer, sizeof pointer);
    free += layout.rowBytes();
  }
}

} // namespace loopswap::dispatch
