#pragma once

#include "protocol/embedded_region.h"
#include "protocol/guard.h"

namespace loopswap::dispatch {

enum class GuardResult : std::uint8_t {
  Holds,
  OtherShape,  ///< A shape of its own might run this call.
  RowsOverlap, ///< No shape can tell these calls apart.
};

/// The addresses [begin, end).
struct Extent {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  [[nodiscard]] bool empty() const { return begin >= end; }
  [[nodiscard]] std::uint64_t bytes() const { return end - begin; }
};

/// False on overflow.
bool locate(const protocol::ByteRange& range, const protocol::Word* frame, Extent& extent) noexcept;

/// Neither locks nor calls malloc.
GuardResult checkGuard(const protocol::Guard& guard, const protocol::Word* frame) noexcept;

/// Whether the guard names only inputs that exist.
bool fitsFrame(const protocol::Guard& guard, std::uint32_t inputCount);

} // namespace loopswap::dispatch
