// The engine's record of each region that has been called: its number in the trace, and when it is
// next armed again if it has backed off.
#pragma once

#include "runtime/engine/context/context.h"
#include "runtime/engine/timing/calling_threads.h"

namespace loopswap::engine {

/// The engine does its periodic work this often.
inline constexpr Nanoseconds tickNs = 100'000'000;

class RegionTable {
public:
  explicit RegionTable(Context& context) : context_(context) {}

  /// Lists the regions that have had their first call since the last update, in that order.
  void update();
  /// Gives a new shape of the region its number.
  trace::ShapeId addShape(dispatch::Region& region);
  CallingThreads& threadsOf(dispatch::Region& region) { return recordOf(region).threads; }

  /// Ends the back-off of regions that have a variant to run. A caller may have backed off just as
  /// the engine gave it one.
  void armActive();
  /// Ends the back-off of regions that are due for another window of calls.
  void armDue();

  /// At the exit: says which regions were never tuned and why, and which pins matched no region.
  void reportUnused();

private:
  struct RegionRecord {
    std::uint32_t id = 0;
    std::uint32_t shapeCount = 0;
    Nanoseconds backOffNs = 0;
    Nanoseconds nextArming = 0;
    CallingThreads threads;
  };

  RegionRecord& recordOf(dispatch::Region& region);

  Context& context_;
  dispatch::Region* newest_ = nullptr;
  std::map<dispatch::Region*, RegionRecord> records_;
};

} // namespace loopswap::engine
