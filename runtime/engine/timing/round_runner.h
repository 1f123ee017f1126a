// Carries out the rounds that the tournament plans: tells callers which of the next calls go to the
// challenger, and waits for their samples.
#pragma once

#include "runtime/engine/variants/variant_table.h"

namespace loopswap::engine {

class RoundRunner {
public:
  /// `beforeFirstCall` brings up to date what else the callers of a round will read.
  RoundRunner(Context& context, dispatch::Shape& shape, VariantTable& variants,
              std::function<void()> beforeFirstCall)
      : context_(context), shape_(shape), variants_(variants),
        beforeFirstCall_(std::move(beforeFirstCall)) {}

  /// Call only if the tournament has a next challenger.
  void start();
  void cancel();
  void noteSample(const dispatch::Sample& sample);
  /// Whether calls or samples of a round are still to come. Lost samples are given up in time.
  bool awaitsSamples();
  /// Call once no samples are awaited. Returns whether a round was running.
  bool finish() { return std::exchange(running_, false); }

  [[nodiscard]] bool running() const { return running_; }
  [[nodiscard]] std::uint64_t samplesSinceRound() const { return samplesSinceRound_; }
  /// Whether the round is timing threads from which a job would take a processor.
  [[nodiscard]] bool needsIdleWorker() const;

private:
  Context& context_;
  dispatch::Shape& shape_;
  VariantTable& variants_;
  std::function<void()> beforeFirstCall_;
  bool running_ = false;
  std::int64_t samplesDue_ = 0;
  /// When the samples of calls that were made are given up. It is 0 until all calls were made.
  Nanoseconds samplesDeadline_ = 0;
  Nanoseconds holdsWorkerUntil_ = 0;
  std::uint64_t samplesSinceRound_ = 0;
};

} // namespace loopswap::engine
