// What the mode and the settings of a process ask of dispatch.
#pragma once

#include "runtime/dispatch/hazard_slots.h"

namespace loopswap::dispatch {

struct Options {
  bool fastMath = false;
  /// Hot shapes are reported to the engine.
  bool tunes = true;
  /// A long first call may wait for the compiler.
  bool waitsForLongCalls = true;
  /// The first call of every shape waits until the engine has seen it.
  bool asksAlways = false;
  /// The engine hears of the first region at once, and not at its next tick.
  bool traced = false;
  /// The application asks whether tuning has ended, so tuning starts however short the run is.
  bool awaited = false;
  /// A region whose calls come fast and run no variant stops calling the runtime.
  bool backsOff = true;
  std::uint32_t threads = 1;
  /// After this many sets of sizes, the sizes of a region that keep changing become parameters.
  std::size_t exactSizesPerRegion = ShapeTable::maxCapacity;
  ScratchLayout scratchLayout = ScratchLayout::Plain;
};

} // namespace loopswap::dispatch
