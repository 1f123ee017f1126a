// Stops a region from calling the runtime when dispatch only costs it time.
//
// The calls of a region that runs no variant are observed in windows of a fixed number. If the
// calls of a window came too fast, the region backs off: its slot is disarmed, and stays so until
// the engine arms it for another window.
#pragma once

#include "runtime/dispatch/engine_channel.h"
#include "runtime/dispatch/options.h"

namespace loopswap::dispatch {

class BackOff {
public:
  BackOff(Host& host, const Options& options, const EngineChannel& channel)
      : host_(host), options_(options), channel_(channel) {}

  /// Call before any other thread can see the region.
  static void openFirstWindow(Region& region, Nanoseconds now) noexcept;
  /// Counts a call that runs the original.
  void noteOriginalCall(Region& region, const Word* frame) noexcept;

private:
  void endWindow(Region& region) noexcept;

  Host& host_;
  const Options& options_;
  const EngineChannel& channel_;
};

} // namespace loopswap::dispatch
