// Schedules that the user has chosen.
#pragma once

#include "protocol/embedded_region.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace loopswap::engine {

struct Pin {
  std::string kernel;     ///< Empty for any.
  std::uint32_t line = 0; ///< 0 for any.
  std::string schedule;
  /// The same at the lines and columns that it had in its file, for the compiler's messages.
  std::string placed;

  [[nodiscard]] const std::string& text() const { return placed.empty() ? schedule : placed; }
};

/// Schedules, each after a heading `[KERNEL]` or `[KERNEL:LINE]` at the start of a line. One before
/// any heading is for every region. `#` starts a comment. Throws std::invalid_argument.
std::vector<Pin> parsePins(std::string_view text);

/// The most specific pin for a region, and the latest among equals. Null if there is none. A pin
/// applies to an inner region only if it names its line. Any other was written for the loops of the
/// outer one.
const Pin* findPin(const std::vector<Pin>& pins, const std::string& kernel, std::uint32_t line,
                   bool isInner = false);
const Pin* findPin(const std::vector<Pin>& pins, const protocol::RegionDescriptor& region);

} // namespace loopswap::engine
