// Compiles and times the schedules of one workload.
#pragma once

#include "passes/shape_compiler.h"
#include "tools/benchmark/studies/live_workload.h"

#include <set>

namespace loopswap::corpus {

class Trials {
public:
  explicit Trials(LiveWorkload& workload);

  [[nodiscard]] const ShapeCompiler& compiler() const { return compiler_; }
  /// Compiles a schedule and checks its result, once. Null if it is refused.
  const LinkedVariant* variantOf(const std::string& schedule);
  /// How many different objects have been compiled.
  [[nodiscard]] std::size_t objectCount() const { return byObject_.size(); }

  /// The time of a legal schedule over that of `yardstick`, from a few calls that take turns. It
  /// gives up on one that is clearly slower than `toBeat`.
  double screen(const std::string& schedule, const std::string& yardstick, double toBeat);
  /// How many calls `screen` has made.
  [[nodiscard]] std::size_t screeningCalls() const { return screeningCalls_; }
  /// Nanoseconds for each legal schedule, from many rounds in shuffled order. A round's times are
  /// first divided by their geometric mean, so that a busy spell counts against nobody.
  std::map<std::string, double> race(const std::set<std::string>& schedules, int rounds);

private:
  LiveWorkload& workload_;
  ShapeCompiler compiler_;
  std::size_t screeningCalls_ = 0;
  std::map<std::vector<std::uint8_t>, LinkedVariant> byObject_;
  std::map<std::string, const LinkedVariant*> bySchedule_;
};

} // namespace loopswap::corpus
