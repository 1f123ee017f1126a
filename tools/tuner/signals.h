// Interruptions, and the faults and endless loops of code under test.
#pragma once

#include <atomic>
#include <functional>

namespace loopswap::tuner {

/// The signal that asked for the work to stop, or 0.
extern std::atomic<int> stopSignal;
extern std::atomic<bool> stopRequested;

/// Installs the handlers that all of this header relies on.
void handleSignals();

enum class Ending : std::uint8_t { Returned, Faulted, Stopped };

/// Runs `work`, and jumps out of it at a fault, so it must hold no resource. If `limitNs` is above
/// 0, the work is also stopped after that much processor time, or at a request to stop.
Ending runProtected(const std::function<void()>& work, double limitNs);

} // namespace loopswap::tuner
