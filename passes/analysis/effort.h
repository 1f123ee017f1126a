// A bound on all the questions of one job. Each question has its own, but they can be many.
#pragma once

namespace loopswap {

/// While it lives, this thread's questions about integer sets throw a Timeout error once they have
/// had their share of processor time.
class EffortLimit {
public:
  EffortLimit();
  ~EffortLimit();
  EffortLimit(const EffortLimit&) = delete;
  EffortLimit& operator=(const EffortLimit&) = delete;

private:
  double outerDeadline_;
};

/// Called before a question. Cheap ones seldom look at the clock.
void checkEffort(bool expensive);

} // namespace loopswap
