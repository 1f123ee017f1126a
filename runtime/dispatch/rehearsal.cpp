#include "runtime/dispatch/rehearsal.h"

#include "runtime/dispatch/check_guard.h"
#include "runtime/keep_errno.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace loopswap::dispatch {
namespace {

using protocol::ByteRange;
using protocol::Guard;

constexpr std::uint64_t pageBytes = 4096;

void* at(std::uint64_t address) { return reinterpret_cast<void*>(address); }

template <class Float, class Bits>
bool closeAs(const std::byte* expected, const std::byte* actual, Float tolerance) {
  Float a = 0;
  Float b = 0;
  std::memcpy(&a, expected, sizeof a);
  std::memcpy(&b, actual, sizeof b);
  if (std::isnan(a)) return Bits(std::bit_cast<Bits>(a) << 1) == Bits(std::bit_cast<Bits>(b) << 1);
  // Small integers read as denormals, and everything is within a share of infinity.
  return tolerance > 0 && std::isnormal(a) && std::abs(a - b) <= tolerance * std::abs(a);
}

void findLeaders(const Guard& guard, std::span<Word> leader) {
  std::iota(leader.begin(), leader.end(), 0);
  const auto join = [&](std::uint32_t a, std::uint32_t b) {
    const Word kept = std::min(leader[a], leader[b]);
    const Word dropped = std::max(leader[a], leader[b]);
    std::ranges::replace(leader, dropped, kept);
  };
  for (const auto& distance : guard.distances) join(distance.pointer, distance.origin);
  for (const ByteRange& a : guard.ranges)
    for (const ByteRange& b : guard.ranges)
      if (a.group == b.group) join(a.base, b.base);
}

/// The whole pages around all ranges that move with `input`.
Extent pagesLedBy(std::uint32_t input, const Guard& guard, const Word* frame, const Word* leader) {
  Extent all{~std::uint64_t{0}, 0};
  for (const ByteRange& range : guard.ranges)
    if (Extent one; leader[range.base] == input && locate(range, frame, one) && !one.empty())
      all = {std::min(all.begin, one.begin), std::max(all.end, one.end)};
  if (all.empty()) return {};
  return {all.begin / pageBytes * pageBytes, (all.end + pageBytes - 1) / pageBytes * pageBytes};
}

} // namespace

bool sameValues(const void* expected, const void* actual, std::size_t bytes,
                bool fastMath) noexcept {
  if (std::memcmp(expected, actual, bytes) == 0) return true;
  const auto* a = static_cast<const std::byte*>(expected);
  const auto* b = static_cast<const std::byte*>(actual);
  // The element type is not known here, so a difference is excused if either reading excuses it.
  for (std::size_t i = 0; i < bytes; i += 4) {
    if (std::memcmp(a + i, b + i, std::min<std::size_t>(4, bytes - i)) == 0) continue;
    const std::size_t pair = i / 8 * 8;
    const bool asDouble = pair + 8 <= bytes &&
                          closeAs<double, std::uint64_t>(a + pair, b + pair, fastMath ? 1e-6 : 0);
    const bool asFloat =
        i + 4 <= bytes && closeAs<float, std::uint32_t>(a + i, b + i, fastMath ? 1e-3F : 0);
    if (!asDouble && !asFloat) return false;
  }
  return true;
}

Rehearsal* Rehearsal::perform(const Shape& shape, const Word* frame, const Lease& variant,
                              const Lease& reference, bool fastMath, Host& host) noexcept {
  const Contract& contract = *shape.contract.load();
  const std::size_t inputs = shape.region->descriptor.inputCount;
  const std::size_t outputs = shape.region->descriptor.outputCount;
  const std::size_t bytes = sizeof(Rehearsal) + (3 * inputs + 2 * outputs) * sizeof(Word);
  void* pages = mapPages(bytes);
  if (!pages) return nullptr;

  auto* self = new (pages) Rehearsal;
  self->guard_ = &contract.guard;
  self->bytes_ = bytes;
  self->inputCount_ = inputs;
  self->fastMath_ = fastMath;
  self->realFrame_ = reinterpret_cast<Word*>(self + 1);
  self->leader_ = self->realFrame_ + inputs;
  self->copyFrame_ = self->leader_ + inputs;
  std::copy_n(frame, inputs, self->realFrame_);
  if (!self->copyData()) {
    unmapPages(pages, bytes);
    return nullptr;
  }

  const KeepErrno keep;
  Word* results = self->copyFrame_ + inputs;
  Word* expected = results + outputs;
  const std::int32_t expectedExit = reference.run(self->copyFrame_, 0, contract.stepCount, host);
  std::swap_ranges(results, expected, expected);
  self->restoreCopy();
  const std::int32_t exit = variant.run(self->copyFrame_, 0, contract.stepCount, host);
  self->resultsAgree_ =
      exit == expectedExit && sameValues(expected, results, outputs * sizeof(Word), fastMath);
  return self;
}

bool Rehearsal::copyData() noexcept {
  findLeaders(*guard_, {leader_, inputCount_});
  for (std::uint32_t input = 0; input < inputCount_; ++input)
    dataBytes_ += pagesLedBy(input, *guard_, realFrame_, leader_).bytes();
  data_ = static_cast<std::byte*>(mapPages(++dataBytes_));
  if (!data_) return false;

  std::copy_n(realFrame_, inputCount_, copyFrame_);
  auto free = reinterpret_cast<std::uint64_t>(data_);
  for (std::uint32_t input = 0; input < inputCount_; ++input) {
    const Extent pages = pagesLedBy(input, *guard_, realFrame_, leader_);
    if (pages.empty()) continue;
    for (std::uint32_t follower = 0; follower < inputCount_; ++follower)
      if (leader_[follower] == input) copyFrame_[follower] += free - pages.begin;
    free += pages.bytes();
  }
  restoreCopy();
  return true;
}

void Rehearsal::restoreCopy() noexcept {
  for (const ByteRange& range : guard_->ranges) {
    Extent real;
    Extent copy;
    // A base of 0 is a watched cell whose load was skipped.
    if (realFrame_[range.base] != 0 && locate(range, realFrame_, real) && !real.empty() &&
        locate(range, copyFrame_, copy))
      std::memcpy(at(copy.begin), at(real.begin), real.bytes());
  }
}

bool Rehearsal::conclude() noexcept {
  const bool agreed =
      resultsAgree_ && std::ranges::all_of(guard_->ranges, [&](const ByteRange& range) {
        Extent real;
        Extent copy;
        if (!range.written || !locate(range, realFrame_, real) || real.empty()) return true;
        return locate(range, copyFrame_, copy) &&
               sameValues(at(real.begin), at(copy.begin), real.bytes(), fastMath_);
      });
  unmapPages(data_, dataBytes_);
  unmapPages(this, bytes_);
  return agreed;
}

} // namespace loopswap::dispatch
