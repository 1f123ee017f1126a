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
  /// It is for the run that starts at `line`, and not for the nest there.
  bool isForRun = false;

  [[nodiscard]] const std::string& text() const { return placed.empty() ? schedule : placed; }
};

/// Schedules, each after a heading `[KERNEL]`, `[KERNEL:LINE]` or, for a run, `[KERNEL:LINE+]` at
/// the start of a line. One before any heading is for every nest. `#` starts a comment. Throws
/// std::invalid_argument.
std::vector<Pin> parsePins(std::string_view text);

enum class RegionKind : std::uint8_t {
  Nest, ///< No region but a run lies around it.
  InnerNest,
  Run,
};

/// The most specific pin for a region, and the latest among equals. Null if there is none. A pin
/// applies to an inner region only if it names its line. Any other was written for the loops of the
/// outer one. Only a pin for a run applies to a run.
const Pin* findPin(const std::vector<Pin>& pins, const std::string& kernel, std::uint32_t line,
                   RegionKind kind = RegionKind::Nest);
const Pin* findPin(const std::vector<Pin>& pins, const protocol::RegionDescriptor& region);

/// Whether the region has no pin of its own, and its variants would skip a pinned one inside it.
bool yieldsToPins(const std::vector<Pin>& pins, const protocol::RegionDescriptor& region);

} // namespace loopswap::engine
