// Finds the shapes that are worth tuning. Until the engine tracks a shape, callers watch it: they
// time some of its calls and add up the total themselves, so that no engine needs to run.
#pragma once

#include "runtime/dispatch/engine_channel.h"
#include "runtime/dispatch/options.h"

namespace loopswap::dispatch {

/// A shape is hot once its calls have taken this long.
inline constexpr Nanoseconds hotNs = 1'000'000;

class HotShapeDetector {
public:
  HotShapeDetector(Host& host, const Options& options, EngineChannel& channel)
      : host_(host), options_(options), channel_(channel) {}

  /// Call number `call` took `ns` and ended at `end`. It stands for `weight` calls.
  void addCall(Shape& shape, std::uint64_t call, Nanoseconds end, Nanoseconds ns,
               Nanoseconds weight) noexcept;
  /// Call at the start of each call of a shape that is not tracked.
  void reportIfHot(Shape& shape, const Word* frame) noexcept;

private:
  Host& host_;
  const Options& options_;
  EngineChannel& channel_;
  /// The sum of all regions' watched times. That of inner regions is apart, since it is also a part
  /// of the other, once the outer call has ended.
  std::atomic<Nanoseconds> watchedNs_ = 0;
  std::atomic<Nanoseconds> innerWatchedNs_ = 0;
};

} // namespace loopswap::dispatch
