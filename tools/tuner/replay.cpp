#include "tools/tuner/replay.h"

#include "runtime/dispatch/shadow_run.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <set>

namespace loopswap::tuner {
namespace {

using dispatch::Extent;
using protocol::Word;

constexpr std::uint64_t clusterGap = std::uint64_t{4} << 30;
/// Addresses keep their low bits, and so their cache sets and their place in huge pages.
constexpr std::uint64_t keptAlignment = std::uint64_t{2} << 20;
constexpr std::size_t comparedBytes = 256;
constexpr Word unwritten = 0xA5A5A5A5A5A5A5A5;

/// An output fills only the low bytes of its word, and an exit only its own outputs.
bool sameOutput(Word expected, Word actual, bool fastMath) {
  if (expected == unwritten) return true;
  const auto bytes = std::bit_ceil<std::size_t>((std::bit_width(expected ^ unwritten) + 7) / 8);
  const bool mayBeBoolean = bytes == 1 && (expected & 0xFE) == 0;
  if (mayBeBoolean && (actual & 0xFF) == 0xFF) actual = 1;
  return dispatch::sameValues(&expected, &actual, bytes, fastMath);
}

[[noreturn]] void failToMap() {
  throw std::system_error(errno, std::generic_category(), "its data cannot be mapped");
}

} // namespace

void Replay::Unmap::operator()(void* pages) const { munmap(pages, bytes); }

Replay::Replay(const capture::Capture& capture, protocol::Bytes data)
    : fastMath_(capture.entry.key.fastMath), inputCount_(capture.inputs.size()),
      frame_(capture.inputs), before_(std::move(data)) {
  if (before_.size() != capture::totalBytes(capture.extents))
    throw std::runtime_error("its data was not saved in full");
  place(capture.extents);
  for (std::size_t input = 0; input < inputCount_; ++input)
    if (capture.entry.request.roles.at(input) == protocol::InputRole::Pointer)
      frame_[input] = moved(frame_[input]);
  frame_.resize(inputCount_ + capture.outputCount);

  const protocol::Guard& guard = capture.entry.description.guard;
  for (const Extent& range : capture::rangesOf(guard, frame()))
    if (!range.empty()) std::ignore = blockOf(range);
  for (const protocol::ByteRange& range : guard.ranges)
    if (Extent extent; range.written && frame_[range.base] != 0 &&
                       dispatch::locate(range, frame(), extent) && !extent.empty())
      written_.push_back(extent);
  std::ranges::sort(written_, {}, &Extent::begin);
  moveRows(guard);
  reset();
  if (!dispatch::checkGuard(guard, frame()) || !dispatch::checkRows(guard, frame()))
    throw std::runtime_error("its data does not pass the guard of its variants");
}

void Replay::place(const std::vector<Extent>& extents) {
  for (const Extent& extent : extents)
    if (clusters_.empty() || extent.begin - clusters_.back().source.end > clusterGap)
      clusters_.push_back({extent});
    else
      clusters_.back().source.end = extent.end;
  for (Cluster& cluster : clusters_) {
    const std::size_t bytes = cluster.source.bytes() + 3 * keptAlignment;
    void* pages = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) failToMap();
    cluster.pages = {pages, Unmap{bytes}};
    const std::uint64_t least = reinterpret_cast<std::uint64_t>(pages) - cluster.source.begin;
    cluster.shift = (least + 2 * keptAlignment) & -keptAlignment;
  }
  std::size_t offset = 0;
  for (const Extent& extent : extents) {
    auto* memory = reinterpret_cast<std::uint8_t*>(moved(extent.begin));
    if (mprotect(memory, extent.bytes(), PROT_READ | PROT_WRITE) != 0) failToMap();
    blocks_.push_back({memory, offset, extent.bytes()});
    offset += extent.bytes();
  }
}

Word Replay::moved(Word address) const {
  for (const Cluster& cluster : clusters_)
    if (address != 0 && address + clusterGap / 2 > cluster.source.begin &&
        address < cluster.source.end + clusterGap / 2)
      return address + cluster.shift;
  return address;
}

const Replay::Block& Replay::blockOf(const Extent& extent) const {
  for (const Block& block : blocks_)
    if (const auto begin = reinterpret_cast<std::uint64_t>(block.memory);
        extent.begin >= begin && extent.end <= begin + block.bytes)
      return block;
  throw std::runtime_error("an array lies too far from its pointer to be moved");
}

void Replay::moveRows(const protocol::Guard& guard) {
  std::set<std::size_t> cells; // Tables may overlap.
  for (const protocol::RowRanges& rows : guard.rows) {
    Extent table;
    if (!dispatch::locate(rows.table, frame(), table) || table.empty()) continue;
    const Block& block = blockOf(table);
    const std::size_t first = block.offset + table.begin - reinterpret_cast<Word>(block.memory);
    for (std::size_t cell = 0; cell + sizeof(Word) <= table.bytes(); cell += sizeof(Word))
      cells.insert(first + cell);
  }
  for (const std::size_t cell : cells) {
    Word pointer = 0;
    std::memcpy(&pointer, &before_[cell], sizeof pointer);
    pointer = moved(pointer);
    std::memcpy(&before_[cell], &pointer, sizeof pointer);
  }
}

void Replay::learnResult(std::int32_t exit) {
  exit_ = exit;
  outputs_.assign(frame() + inputCount_, frame() + frame_.size());
  changed_.clear();
  after_.resize(before_.size());
  for (const Block& block : blocks_) {
    std::memcpy(&after_[block.offset], block.memory, block.bytes);
    for (std::size_t at = 0; at < block.bytes; at += comparedBytes) {
      if (std::memcmp(block.memory + at, &before_[block.offset + at], comparedBytes) == 0) continue;
      if (changed_.empty() || changed_.back().memory + changed_.back().bytes != block.memory + at)
        changed_.push_back({block.memory + at, block.offset + at, 0});
      changed_.back().bytes += comparedBytes;
    }
  }
}

bool Replay::agrees(std::int32_t exit) const {
  for (std::size_t output = 0; output < outputs_.size(); ++output)
    if (!sameOutput(outputs_[output], frame_[inputCount_ + output], fastMath_)) return false;
  return exit == exit_ && std::ranges::all_of(blocks_, [&](const Block& block) {
           return dispatch::sameValues(&after_[block.offset], block.memory, block.bytes, fastMath_);
         });
}

void Replay::disturb() {
  std::uint64_t address = 0;
  for (const Extent& extent : written_) {
    const Block& block = blockOf(extent);
    for (address = std::max(address, extent.begin); address < extent.end; address += sizeof(float))
      before_[block.offset + address - reinterpret_cast<Word>(block.memory)] ^= 1;
  }
  reset();
}

void Replay::spoilResult() {
  for (const Block& block : changed_)
    for (std::size_t at = 0; at < block.bytes; ++at)
      if (block.memory[at] != before_[block.offset + at]) block.memory[at] ^= 1;
  clearOutputs();
}

void Replay::rewind() {
  for (const Block& block : changed_)
    std::memcpy(block.memory, &before_[block.offset], block.bytes);
  clearOutputs();
}

void Replay::reset() {
  for (const Block& block : blocks_) std::memcpy(block.memory, &before_[block.offset], block.bytes);
  clearOutputs();
}

void Replay::clearOutputs() {
  std::fill(frame() + inputCount_, frame() + frame_.size(), unwritten);
}

} // namespace loopswap::tuner
