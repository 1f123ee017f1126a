// What tuning one shape has cost and saved. The balance goes to the budget of the process, and the
// details go to the trace.
#pragma once

#include "runtime/engine/timing/shape_progress.h"
#include "runtime/engine/timing/timings.h"

namespace loopswap::engine {

class CostAccount {
public:
  CostAccount(Context& context, const ShapeRecord& record, const VariantTable& variants,
              const Timings& timings, const ShapeProgress& progress)
      : context_(context), record_(record), variants_(variants), timings_(timings),
        progress_(progress) {}

  /// One of the shape's jobs ran for `ns`, and for `sharedNs` of that on a processor that the
  /// application wanted.
  void addWorkerTime(double ns, double sharedNs) {
    workerNs_ += ns;
    sharedNs_ += sharedNs;
    if (context_.exiting) exitWorkerNs_ += ns;
  }
  [[nodiscard]] double workerNs() const { return workerNs_; }
  /// The exit was held up for this long on the shape's account.
  void setExitDelay(double ns) { exitDelayNs_ = ns; }

  /// Updates the budget, and writes the results to the trace if they are due.
  void update();
  /// The same, whether they are due or not.
  void flush();

private:
  [[nodiscard]] double blockedNs() const;
  void book();
  void report();

  Context& context_;
  const ShapeRecord& record_;
  const VariantTable& variants_;
  const Timings& timings_;
  const ShapeProgress& progress_;
  double workerNs_ = 0;
  double sharedNs_ = 0;
  double exitWorkerNs_ = 0;
  double exitDelayNs_ = 0;
  double bookedNs_ = 0; ///< The balance that the budget already has.
  double bookedWaitNs_ = 0;
  Nanoseconds nextReport_ = 0;
  std::uint64_t reportedRevision_ = 0;
};

} // namespace loopswap::engine
