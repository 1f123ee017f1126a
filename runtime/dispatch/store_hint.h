// What a region's first call learns from the store, to decide how long to wait for a winner.
#pragma once

#include <cstdint>

namespace loopswap {

/// Roughly what it takes to start the engine, and to read and link a winner.
inline constexpr std::int32_t loadingNs = 3'000'000;
/// Nobody waits longer for a winner, so a greater saving need not be told apart.
inline constexpr std::int32_t longestStoreWaitNs = 500'000'000;

enum class Stored : std::int32_t { NotLookedUp, Nothing, OnlyOriginals, Variants };

struct StoreHint {
  Stored stored = Stored::Nothing;
  /// The most that a stored object is known to save in one run, up to `longestStoreWaitNs`.
  std::int32_t savingNs = 0;
  bool operator==(const StoreHint&) const = default;
};

} // namespace loopswap
