#pragma once

#include "tools/tuner/signals.h"

#include <chrono>

namespace loopswap::tuner {

/// A span of wall time that starts when it is made. A request to stop ends it at once.
class TimeLimit {
public:
  explicit TimeLimit(double ns) : ns_(ns) {}

  [[nodiscard]] double elapsedNs() const {
    return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start_)
        .count();
  }
  [[nodiscard]] double leftNs() const { return stopRequested ? 0 : ns_ - elapsedNs(); }
  [[nodiscard]] bool hasPassed() const { return leftNs() <= 0; }

private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double ns_;
};

} // namespace loopswap::tuner
