// Bounds on processor time. Each question about integer sets has its own, but they can be many.
#pragma once

namespace loopswap {

/// A point in the processor time of this thread.
class Deadline {
public:
  explicit Deadline(double secondsFromNow);
  /// Whether it has passed, and by at least so much.
  [[nodiscard]] bool hasPassed(double graceSeconds = 0) const;

private:
  double seconds_;
};

/// While it lives, this thread's questions about integer sets throw a Timeout error once they have
/// had their share of processor time. An inner limit cannot extend an outer one.
class EffortLimit {
public:
  static constexpr double defaultSeconds = 5;

  explicit EffortLimit(double seconds = defaultSeconds);
  ~EffortLimit();
  EffortLimit(const EffortLimit&) = delete;
  EffortLimit& operator=(const EffortLimit&) = delete;

private:
  double outerEnd_;
  double outerSeconds_;
};

/// Called before a question. Cheap ones seldom look at the clock.
void checkEffort(bool expensive);

} // namespace loopswap
