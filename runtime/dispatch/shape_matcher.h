// From a call's inputs to its shape: the sizes select a list of shapes, and the first whose guard
// holds takes the call. The first call of a shape may wait here for a variant.
#pragma once

#include "runtime/dispatch/engine_channel.h"
#include "runtime/dispatch/options.h"

namespace loopswap::dispatch {

struct Match {
  /// Null if a limit was reached.
  Shape* shape = nullptr;
  /// The shape's guard was checked and holds. Without that, only the original may run.
  bool guarded = false;
  bool waited = false; ///< The call has waited for the engine.
};

class ShapeMatcher {
public:
  ShapeMatcher(Host& host, const Options& options, Arena& arena, EngineChannel& channel)
      : host_(host), options_(options), arena_(arena), channel_(channel) {}

  Match match(Region& region, const Word* frame) noexcept;
  /// Turns on `Options::asksAlways`.
  void askAboutEveryShape() { asksAlways_ = true; }

private:
  Match findShape(Region& region, const Word* frame) noexcept;
  Match awaitShape(Region& region, const Word* frame) noexcept;
  void handleFirstCall(Shape& shape, const Word* frame) noexcept;
  std::optional<Nanoseconds> waitLimitForStore(Region& region, double work) noexcept;

  Host& host_;
  const Options& options_;
  Arena& arena_;
  EngineChannel& channel_;
  std::atomic<bool> asksAlways_ = options_.asksAlways;
};

} // namespace loopswap::dispatch
