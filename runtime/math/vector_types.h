// The types that are the same for every instruction set.
#pragma once

#include <cstdint>

namespace loopswap::math {

/// A bit for each lane.
using LaneMask = std::uint64_t;

/// A number with about twice the precision of its parts.
template <class Part> struct Sum {
  Part high;
  Part low;
};

inline constexpr unsigned tableSize = 16;

} // namespace loopswap::math
