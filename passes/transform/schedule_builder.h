#pragma once

#include "passes/transform/name_supply.h"
#include "passes/transform/schedule.h"

#include <utility>

namespace loopswap {

/// Writes a schedule for a tree without applying it. Adding a command that makes a loop returns
/// that loop's handle, for later commands to use.
class ScheduleBuilder {
public:
  /// `names` are those of the tree that the schedule will be applied to.
  explicit ScheduleBuilder(NameSupply names) : names_(std::move(names)) {}

  /// Returns the loop over the tiles.
  LoopHandle tile(const LoopHandle& loop, std::int64_t size, LoopHandles past = {}) {
    add(command::Tile{loop, size, std::move(past)});
    return names_.freshTileLoop(loop.counter);
  }

  /// Returns the loop over the slices. `cut` must not be empty.
  LoopHandle slice(const LoopHandle& loop, std::int64_t size, const LoopHandles& cut) {
    add(command::Slice{loop, size, cut});
    return names_.freshTileLoop(cut.front().counter);
  }

  /// Returns the loop of the unrolled copies.
  LoopHandle jam(const LoopHandle& loop, std::int64_t factor, LoopHandles past = {}) {
    add(command::Jam{loop, factor, std::move(past)});
    return names_.freshUnrolledLoop(loop.counter);
  }

  /// Returns the loop of the statements from `cut` on.
  LoopHandle distribute(const LoopHandle& loop, std::int64_t cut) {
    add(command::Distribute{loop, cut});
    return names_.freshPartOf(loop.counter);
  }

  /// For a command that makes no loop that later ones need.
  void add(Command command) { schedule_.push_back(std::move(command)); }

  /// The commands that `take` would return. Their numbers and lists of loops may still be changed.
  Schedule& commands() { return schedule_; }
  /// The commands that were added since the last call.
  Schedule take() { return std::exchange(schedule_, {}); }

private:
  NameSupply names_;
  Schedule schedule_;
};

} // namespace loopswap
