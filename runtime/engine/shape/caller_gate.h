// The engine's side of a shape's gate. A caller closes the gate with a deadline and sends an event.
// The engine then either opens it at once, or holds the caller until a variant is ready.
#pragma once

#include "runtime/dispatch/region.h"

#include <algorithm>
#include <functional>

namespace loopswap::engine {

class CallerGate {
public:
  /// `beforeOpening` brings up to date what the released caller will read.
  CallerGate(dispatch::Host& host, dispatch::Shape& shape, std::function<void()> beforeOpening)
      : host_(host), shape_(shape), beforeOpening_(std::move(beforeOpening)) {}

  void hold() { holdsCaller_ = true; }
  [[nodiscard]] bool holdsCaller() const { return holdsCaller_; }
  /// A caller whose deadline has passed opens the gate by itself.
  void noticeTimeout() { holdsCaller_ = holdsCaller_ && shape_.gate != 0; }

  /// How much longer a caller would wait.
  [[nodiscard]] double remainingNs() const {
    return std::max<double>(0, shape_.gate - host_.now());
  }
  /// Moves the deadline of a closed gate to `deadline`, if that is later.
  void extendTo(dispatch::Nanoseconds deadline) {
    if (dispatch::Nanoseconds until = shape_.gate; until != 0)
      shape_.gate.compare_exchange_strong(until, std::max(until, deadline));
  }

  void open() {
    holdsCaller_ = false;
    beforeOpening_();
    if (shape_.gate.exchange(0) != 0) host_.wakeCallers();
  }
  void openIfHolding() {
    if (holdsCaller_) open();
  }
  /// Lets go a caller that waited only for the engine to see an event.
  void openUnlessHolding() {
    if (!holdsCaller_) open();
  }

private:
  dispatch::Host& host_;
  dispatch::Shape& shape_;
  std::function<void()> beforeOpening_;
  bool holdsCaller_ = false;
};

} // namespace loopswap::engine
