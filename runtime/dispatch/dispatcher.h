// Dispatch is the part of the runtime that runs on the application's threads, at each call of a
// region. It takes no lock and never calls malloc, so a call may come from a signal handler or a
// forked child. It decides nothing about tuning: it does what the engine has written into the
// shared state of region.h, and sends events back. It waits for the engine only at a closed gate,
// and then for a bounded time.
//
// A call passes through these classes:
//
//   RegionList        finds the slot's region
//   ShapeMatcher      finds the shape, checks its guard, and may wait for a first variant
//   HotShapeDetector  tells the engine when a shape has become worth tuning
//   Dispatcher        picks the original, the incumbent or the challenger, and runs it
//   HazardSlots       keep a variant's code from being freed while it runs
//   CallTimer         times some of the calls
//   DeclineBackOff    keeps calls from variants that keep finding a side exit in them
//   BackOff           disarms a region for which dispatch only costs time
//
// All events go through the EngineChannel. Stress and verify mode enter through a CallHook.
#pragma once

#include "runtime/dispatch/back_off.h"
#include "runtime/dispatch/call_timer.h"
#include "runtime/dispatch/region_list.h"
#include "runtime/dispatch/shape_matcher.h"

namespace loopswap::dispatch {

class Dispatcher {
public:
  /// Throws std::bad_alloc.
  Dispatcher(Host& host, const Options& options) : host_(host), options_(options) {
    if (!arena_.make<Word>()) throw std::bad_alloc();
  }

  /// These two implement `loopswap_enter` and `loopswap_leave`.
  std::int32_t enter(protocol::RegionSlot& slot, Word* frame, protocol::Probe& probe) noexcept;
  void leave(protocol::Probe& probe) noexcept;

  /// From now on, the first call of every shape waits until the engine has seen it.
  void askAboutEveryShape() { matcher_.askAboutEveryShape(); }

  Arena& arena() { return arena_; }
  EngineChannel& channel() { return channel_; }
  RegionList& regions() { return regions_; }
  HazardSlots& hazardSlots() { return hazardSlots_; }

private:
  struct Choice {
    Variant* variant;
    Timing timing;
  };

  static Choice choose(const Match& match, CallHook* hook, std::uint64_t call) noexcept;
  static std::optional<Choice> takeTurn(Shape& shape) noexcept;
  std::int32_t runOriginal(Region& region, const Word* frame) noexcept;
  std::int32_t runVariant(Shape& shape, CallHook* hook, Timing timing,
                          const ProtectedVariant& running, std::uint64_t call, Word* frame,
                          protocol::Probe& probe) noexcept;
  std::int32_t runInPieces(Shape& shape, Timing timing, ProtectedVariant running,
                           std::uint64_t call, Word* frame) noexcept;

  Host& host_;
  const Options options_;
  Arena arena_{std::size_t{32} << 20};
  EngineChannel channel_{host_, arena_};
  RegionList regions_{host_, options_, arena_};
  ShapeMatcher matcher_{host_, options_, arena_, channel_};
  HotShapeDetector hotShapes_{host_, options_, channel_};
  CallTimer timer_{host_, options_, channel_, hotShapes_};
  BackOff backOff_{host_, options_, channel_};
  HazardSlots hazardSlots_{options_.threads, options_.scratchLayout};
};

} // namespace loopswap::dispatch
