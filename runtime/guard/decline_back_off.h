// A variant whose check finds that the call would take a side exit declines it, and the time of the
// check is lost. This keeps calls away from the variants of a shape while that happens often.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace loopswap::dispatch {

/// Threads may lose each other's updates, which only shifts the next attempt.
class DeclineBackOff {
public:
  /// Whether this call should go straight to the original.
  bool skipsCall() noexcept {
    const std::uint32_t left = callsToSkip_.load(relaxed);
    if (left > 0) callsToSkip_.store(left - 1, relaxed);
    return left > 0;
  }

  /// The pause doubles with each declined call and shrinks by a quarter with each other one, so it
  /// grows once about a third of the attempts fail.
  void noteAttempt(bool declined) noexcept {
    const std::uint32_t pause = nextPause_.load(relaxed);
    if (declined) {
      callsToSkip_.store(pause, relaxed);
      nextPause_.store(std::min(2 * pause + 2, longestPause), relaxed);
    } else if (pause > 0) {
      nextPause_.store(pause - 1 - pause / 4, relaxed);
    }
  }

private:
  static constexpr auto relaxed = std::memory_order_relaxed;
  static constexpr std::uint32_t longestPause = 1024;

  std::atomic<std::uint32_t> callsToSkip_ = 0;
  std::atomic<std::uint32_t> nextPause_ = 0;
};

} // namespace loopswap::dispatch
