#include "runtime/dispatch/shadow_run.h"

#include "protocol/side_exits.h"
#include "runtime/support/keep_errno.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace loopswap::dispatch {
namespace {

/// What the spare copies of a written stretch hold.
enum Spare : std::uint8_t { Before, ByReference };

template <class Float, class Bits>
bool closeAs(const std::byte* expected, const std::byte* actual, Float tolerance) {
  Float a = 0;
  Float b = 0;
  std::memcpy(&a, expected, sizeof a);
  std::memcpy(&b, actual, sizeof b);
  if (std::isnan(a)) return Bits(std::bit_cast<Bits>(a) << 1) == Bits(std::bit_cast<Bits>(b) << 1);
  // Small integers read as denormals, and everything is within a share of infinity.
  return tolerance > 0 &&
         (a == b || (std::isnormal(a) && std::abs(a - b) <= tolerance * std::abs(a)));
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

ShadowRun::ShadowRun(const Shape& shape, const Word* frame, bool fastMath, Host& host) noexcept
    : copy_(shape.contract.load()->guard, {frame, shape.region->descriptor.inputCount},
            std::size_t{2} * shape.region->descriptor.outputCount),
      fastMath_(fastMath), hasOtherThreads_(host.hasOtherThreads()) {}

ShadowRun* ShadowRun::perform(const Shape& shape, const Word* frame,
                              const ProtectedVariant& variant, const ProtectedVariant& reference,
                              bool fastMath, Host& host) noexcept {
  void* pages = mapPages(sizeof(ShadowRun));
  if (!pages) return nullptr;
  auto* self = new (pages) ShadowRun(shape, frame, fastMath, host);
  self->variant_ = variant.variant().id;
  const Snapshot& copy = self->copy_;
  if (!copy) {
    self->conclude();
    return nullptr;
  }

  const KeepErrno keep;
  const auto forEachWritten = [&](const auto& action) {
    for (const Snapshot::Stretch& stretch : copy.stretches())
      if (stretch.written) action(stretch, stretch.real.bytes());
  };
  const std::int64_t steps = shape.contract.load()->stepCount;
  const std::size_t outputs = shape.region->descriptor.outputCount;
  Word* results = copy.frame() + shape.region->descriptor.inputCount;
  Word* expected = results + outputs;
  forEachWritten([&](auto& s, auto bytes) { std::memcpy(copy.spare(s, Before), s.copy, bytes); });
  const std::int32_t expectedExit = reference.run(copy.frame(), 0, steps, host);
  std::swap_ranges(results, expected, expected);
  forEachWritten(
      [&](auto& s, auto bytes) { std::memcpy(copy.spare(s, ByReference), s.copy, bytes); });
  forEachWritten([&](auto& s, auto bytes) { std::memcpy(s.copy, copy.spare(s, Before), bytes); });
  const std::int32_t exit = variant.run(copy.frame(), 0, steps, host);
  self->declined_ = exit == expectedExit && exit == protocol::declinedExit;
  self->resultsAgree_ = !self->declined_ && exit == expectedExit &&
                        sameValues(expected, results, outputs * sizeof(Word), fastMath);
  return self;
}

bool ShadowRun::agreesWithOriginal(const Snapshot::Stretch& stretch) noexcept {
  for (std::size_t first = 0; first < stretch.real.bytes(); first += real_.size()) {
    const std::size_t bytes = std::min<std::size_t>(real_.size(), stretch.real.bytes() - first);
    const std::byte* byVariant = stretch.copy + first;
    const std::byte* before = copy_.spare(stretch, Before) + first;
    const std::byte* byReference = copy_.spare(stretch, ByReference) + first;
    std::copy_n(before, bytes, real_.begin());
    readWherePossible(real_.data(),
                      {stretch.real.begin + first, stretch.real.begin + first + bytes});
    if (sameValues(real_.data(), byVariant, bytes, fastMath_)) continue;
    if (!hasOtherThreads_) return false;
    // They may be writing between this call's elements.
    for (std::size_t i = 0; i < bytes; ++i)
      if (byVariant[i] == before[i] && byReference[i] == before[i]) real_[i] = before[i];
    if (!sameValues(real_.data(), byVariant, bytes, fastMath_)) return false;
  }
  return true;
}

bool ShadowRun::conclude() noexcept {
  const bool agreed =
      resultsAgree_ && std::ranges::all_of(copy_.stretches(), [&](const auto& stretch) {
        return !stretch.written || agreesWithOriginal(stretch);
      });
  this->~ShadowRun();
  unmapPages(this, sizeof(ShadowRun));
  return agreed;
}

} // namespace loopswap::dispatch
