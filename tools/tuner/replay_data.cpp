#include "tools/tuner/replay_data.h"

#include "runtime/dispatch/shadow_run.h"

#include <algorithm>
#include <bit>

namespace loopswap::tuner {
namespace {

using dispatch::Extent;
using dispatch::Snapshot;
using protocol::Word;

/// What the snapshot's spares hold.
enum Spare : std::uint8_t { Before, After };

/// Changes are tracked in blocks of this size: few to list, and little to restore in vain.
constexpr std::size_t changeBytes = 256;
/// Outputs start as this pattern, which shows how many of their bytes the original writes.
constexpr Word unwritten = 0xA5A5A5A5A5A5A5A5;

/// An output fills only the low bytes of its word, and an exit writes only its own outputs.
bool sameOutput(Word expected, Word actual, bool fastMath) {
  if (expected == unwritten) return true;
  const auto bytes = std::bit_ceil<std::size_t>((std::bit_width(expected ^ unwritten) + 7) / 8);
  const bool mayBeBoolean = bytes == 1 && (expected & 0xFE) == 0;
  if (mayBeBoolean && (actual & 0xFF) == 0xFF) actual = 1;
  return dispatch::sameValues(&expected, &actual, bytes, fastMath);
}

dispatch::SavedMemory memoryOf(const capture::Capture& capture, const protocol::Bytes& bytes) {
  const std::vector<protocol::InputRole>& roles = capture.entry.request.roles;
  if (bytes.size() != capture::totalBytes(capture.extents) || roles.size() != capture.inputs.size())
    throw std::runtime_error("its data was not saved in full");
  return {capture.extents, bytes, roles};
}

} // namespace

ReplayData::ReplayData(const capture::Capture& capture, const protocol::Bytes& bytes)
    : snapshot_(capture.entry.description.guard, capture.inputs, capture.outputCount,
                memoryOf(capture, bytes)),
      fastMath_(capture.entry.key.fastMath) {
  if (snapshot_.failure() == Snapshot::Failure::Unmovable)
    throw std::runtime_error("an array lies too far from its pointer to be moved");
  if (!snapshot_)
    throw std::system_error(ENOMEM, std::generic_category(), "its data cannot be mapped");
  const protocol::Guard& guard = capture.entry.description.guard;
  if (!dispatch::checkGuard(guard, frame()) || !dispatch::checkRows(guard, frame()))
    throw std::runtime_error("its data does not pass the guard of its variants");

  outputs_ = {frame() + capture.inputs.size(), capture.outputCount};
  dispatch::forEachRange(guard.ranges, capture.inputs.data(), nullptr,
                         [&](const protocol::ByteRange& range, const Extent& extent) {
                           if (range.written) written_.push_back(extent);
                         });
  std::ranges::sort(written_, {}, &Extent::begin);
  snapshot_.save(Before);
  clearOutputs();
}

void ReplayData::expectResult(std::int32_t exit) {
  expectedExit_ = exit;
  expectedOutputs_.assign(outputs_.begin(), outputs_.end());
  snapshot_.save(After);
  changes_.clear();
  for (const Snapshot::Stretch& stretch : snapshot_.stretches()) {
    const std::byte* before = snapshot_.spare(stretch, Before);
    for (std::size_t at = 0; at < stretch.real.bytes(); at += changeBytes) {
      if (std::memcmp(stretch.copy + at, before + at, changeBytes) == 0) continue;
      if (changes_.empty() || changes_.back().now + changes_.back().bytes != stretch.copy + at)
        changes_.push_back({stretch.copy + at, before + at, 0});
      changes_.back().bytes += changeBytes;
    }
  }
}

bool ReplayData::hasExpectedResult(std::int32_t exit) const {
  const auto outputAgrees = [&](Word expected, Word actual) {
    return sameOutput(expected, actual, fastMath_);
  };
  const auto memoryAgrees = [&](const Snapshot::Stretch& stretch) {
    return dispatch::sameValues(snapshot_.spare(stretch, After), stretch.copy, stretch.real.bytes(),
                                fastMath_);
  };
  return exit == expectedExit_ && std::ranges::equal(expectedOutputs_, outputs_, outputAgrees) &&
         std::ranges::all_of(snapshot_.stretches(), memoryAgrees);
}

void ReplayData::disturbInput() {
  // Ranges may overlap, and a word must be flipped only once.
  std::uint64_t address = 0;
  for (const Extent& extent : written_) {
    const Snapshot::Stretch& stretch = *snapshot_.stretchHolding(extent);
    std::byte* before = snapshot_.spare(stretch, Before);
    for (address = std::max(address, extent.begin); address < extent.end; address += sizeof(float))
      before[address - stretch.real.begin] ^= std::byte{1};
  }
  restoreAll();
}

void ReplayData::disturbResult() {
  for (const Change& change : changes_)
    for (std::size_t at = 0; at < change.bytes; ++at)
      if (change.now[at] != change.before[at]) change.now[at] ^= std::byte{1};
  clearOutputs();
}

void ReplayData::restoreChanges() {
  for (const Change& change : changes_) std::memcpy(change.now, change.before, change.bytes);
  clearOutputs();
}

void ReplayData::restoreAll() {
  snapshot_.restore(Before);
  clearOutputs();
}

void ReplayData::clearOutputs() { std::ranges::fill(outputs_, unwritten); }

} // namespace loopswap::tuner
