// Stops a region from calling the runtime when dispatch only costs it time.
//
// The calls of a region that runs no variant are observed in windows of a fixed number. If the
// calls of a window came too fast, the region backs off: its slot is disarmed, and stays so until
// the engine arms it for another window.
//
// Many regions with short calls cost as much as one, though each is called seldom. So those calls
// are also counted over the whole process. If they come too fast there, a window can end early.
//
// The engine arms a slot at times that have nothing to do with the program's phases. So the
// region's share of the time from then to the window's end is a fair sample of its share of the
// back-off.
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
  /// Call just before the slot of a region that has backed off is armed again.
  static void openLaterWindow(Region& region, Nanoseconds now) noexcept;
  /// Whether the time of this call of the original belongs in `CallWindow::sampledNs`.
  static bool samples(const Region& region, const Word* frame) noexcept;
  /// Counts a call that runs the original. `shape` is null if the call has none.
  void noteOriginalCall(Region& region, Shape* shape, const Word* frame) noexcept;

private:
  [[nodiscard]] Nanoseconds leastInterval() const noexcept;
  [[nodiscard]] bool mayGetHot(const Region& region) const noexcept;
  /// Counts the region's latest calls among those of the process. `calls` are those of its window.
  bool addsToCostlyCalls(const Region& region, const Shape* shape, std::int32_t calls) noexcept;
  void endWindow(Region& region, bool backsOff) noexcept;
  /// `shape` is that of the window's last call.
  void estimateUnwatched(CallWindow& window, Shape* shape) noexcept;

  Host& host_;
  const Options& options_;
  const EngineChannel& channel_;
  std::atomic<std::int64_t> shortCalls_ = 0;
};

} // namespace loopswap::dispatch
