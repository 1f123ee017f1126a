// Times calls, reads their hardware counters, and sends the samples to the engine.
#pragma once

#include "runtime/dispatch/hot_shapes.h"

namespace loopswap::dispatch {

/// Shorter calls would be swamped by the system calls that read thread time and counters.
inline constexpr Nanoseconds shortestClockedNs = 20'000;

/// Each of a shape's first calls wakes the engine, so that it sees the call before.
inline constexpr std::uint64_t eagerCalls = 5;
/// After this many calls of a shape, only one in `countPeriod` is counted, and stands for the rest.
inline constexpr std::uint64_t countEveryCallUpTo = 1 << 16;
inline constexpr std::uint32_t countPeriod = 64;

enum class Timing : std::uint8_t {
  None,
  Window, ///< Only for the estimate of the time that a back-off hides.
  Watch,  ///< Only for the shape's total, which shows whether it is hot.
  Sample, ///< For the engine, outside a round.
  Round,  ///< For the engine, as a part of a comparison.
};

/// A timed call in progress.
struct Stopwatch {
  Shape* shape;
  std::uint64_t call;
  double work;
  Nanoseconds start;
  Nanoseconds threadStart; ///< Negative if it was not read.
  std::uint32_t variant;
  Timing timing;
  bool inWindow; ///< See `BackOff::samples`.
  CounterSnapshot counters;
};

class CallTimer {
public:
  CallTimer(Host& host, const Options& options, EngineChannel& channel, HotShapeDetector& hotShapes)
      : host_(host), options_(options), channel_(channel), hotShapes_(hotShapes) {}

  /// Whether and how to time a call outside a round.
  static Timing timingOf(Shape& shape, std::uint64_t call) noexcept {
    return call < shape.nextSampleCall.load(std::memory_order_relaxed) ? Timing::None
                                                                       : claimSample(shape, call);
  }
  void start(Stopwatch& watch, Shape& shape, const Variant& variant, Timing timing,
             std::uint64_t call, const Word* frame) noexcept;
  /// `share` is the part of the call that ran since `start`.
  void finish(const Stopwatch& watch, double share) noexcept;

private:
  static Timing claimSample(Shape& shape, std::uint64_t call) noexcept;

  Host& host_;
  const Options& options_;
  EngineChannel& channel_;
  HotShapeDetector& hotShapes_;
};

} // namespace loopswap::dispatch
