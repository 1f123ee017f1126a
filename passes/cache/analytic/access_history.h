#pragma once

#include "passes/cache/analytic/set_pressure.h"

namespace loopswap::model {

/// The cache levels and the TLB.
inline constexpr std::size_t maxLevels = 4;
using PerLevel = std::array<double, maxLevels>;

/// What a loop touched up to one of its iterations, in steps that go back in time from step 0.
class AccessHistory {
public:
  /// The steps from `newest` to `oldest`.
  struct Window {
    std::size_t newest = 0;
    std::size_t oldest = 0;
  };

  AccessHistory(std::span<const ArrayLayout> layouts, std::span<const CacheLevel> levels)
      : layouts_(layouts), levels_(levels), arrays_(layouts.size()) {}

  /// Forgets every step. `alignments` are by array, as in `LineGrid`; `depth` is the loop's.
  void restart(std::span<const double> alignments, std::size_t depth);
  /// Forgets a step and all older ones.
  void forgetFrom(std::size_t step);
  /// How a step crosses a box.
  struct Crossing {
    double direction = 0; ///< Its sign tells which way.
    bool repeats = false; ///< Every iteration of the step's loop crosses all of it.
  };
  /// Steps are added in order.
  void add(std::size_t step, std::size_t array, const Box& box, Crossing crossing);

  [[nodiscard]] std::size_t arrayCount() const { return arrays_.size(); }
  [[nodiscard]] bool touches(std::size_t array, std::size_t step) const;
  /// Whether the window is two steps that both touch the array, and the newer goes back the way
  /// that the older came.
  [[nodiscard]] bool turnsBack(std::size_t array, Window window) const;
  /// Whether the window is two steps that both cross the array again in every iteration. Between
  /// its last use in one and its first in the other then lies only what is crossed as often.
  [[nodiscard]] bool repeats(std::size_t array, Window window) const;
  [[nodiscard]] LineGrid gridOf(std::size_t array, std::size_t level) const;
  /// The lines of the window's newest step that its other steps do not touch.
  PerLevel newLines(std::size_t array, Window window);
  /// What passes through a cache between a use in the window's oldest step and the next in its
  /// newest, if both come at the same point of their steps. For one step, all that it touches.
  void footprintsBetween(Window window, std::size_t level, std::vector<SetFootprint>& footprints);

private:
  struct Cover {
    std::vector<Box> boxes;
    PerLevel lines{};
    bool measured = false;
    std::vector<Box> clusters;
  };
  struct Touch {
    std::size_t step = 0;
    bool upwards = false;
    bool downwards = false;
    bool repeats = true;
    /// This touch alone, with the next older one, with the next two, and so on.
    std::vector<Cover> covers;
  };

  /// Valid until the next call for the same array and newest step.
  Cover& coverOf(std::size_t array, Window window);
  void measure(std::size_t array, Cover& cover) const;

  std::span<const ArrayLayout> layouts_;
  std::span<const CacheLevel> levels_;
  std::span<const double> alignments_;
  std::size_t depth_ = 0;
  std::vector<std::vector<Touch>> arrays_;
  Cover nothing_;
};

} // namespace loopswap::model
