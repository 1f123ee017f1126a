#pragma once

#include "passes/cache/linear.h"

#include <cstdint>

namespace loopswap::model {

/// The counter values at which a place in the tree runs. Inner constraints are projected outwards,
/// so a counter's range leaves out the values for which nothing runs inside.
class Domain {
public:
  /// Each constraint is >= 0, and each counter is bounded on both sides.
  Domain(std::size_t depth, std::span<const Linear> constraints);

  [[nodiscard]] std::size_t depth() const { return levels_.size(); }
  [[nodiscard]] bool knownEmpty() const { return empty_; }
  /// Of the counter at `depth`, given those outside it.
  [[nodiscard]] ValueRange range(std::size_t depth, const Point& point) const;
  /// Whether the range of an inner counter depends on this one.
  [[nodiscard]] bool steers(std::size_t depth) const { return levels_[depth].steers; }
  /// The constraints whose innermost counter is this one.
  [[nodiscard]] const std::vector<Linear>& boundsAt(std::size_t depth) const {
    return levels_[depth].bounds;
  }

  /// The points whose first `depth` counters are those of `point`; its others are overwritten.
  [[nodiscard]] double count(std::size_t depth, Point& point) const;
  [[nodiscard]] double count() const;
  /// The same from one point in the middle: exact only for boxes, but much faster.
  [[nodiscard]] double roughCount(std::size_t depth, Point& point) const;

private:
  struct CounterBounds {
    std::vector<Linear> bounds;
    bool steers = false;
    /// Counters that constraints connect have the same component, and others can be counted apart.
    std::size_t component = 0;
  };

  void add(Linear constraint);
  void projectOut(std::size_t depth);
  void connect(std::size_t a, std::size_t b);
  double countComponent(std::size_t component, std::size_t depth, int pairs, Point& point) const;

  std::vector<CounterBounds> levels_;
  bool empty_ = false;
};

} // namespace loopswap::model
