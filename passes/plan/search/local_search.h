#pragma once

#include "passes/plan/search/visited_points.h"

namespace loopswap {

/// Decides which neighbours of a point to try, and in what order.
class LocalSearch {
public:
  /// `visited` must outlive it.
  explicit LocalSearch(VisitedPoints& visited) : visited_(visited) {}

  /// The neighbours of a point that was measured to be fast.
  SearchPoints refinementsOf(const SearchPoint& measured);
  /// Turns one knob after another while the model sees a gain. Gives where that ends, and then the
  /// neighbours of the start.
  SearchPoints climbFrom(const SearchPoint& start);
  /// Call when the machine has changed, so that neighbours are sized for it.
  void forgetNeighbours() { neighbours_.clear(); }

private:
  const SearchPoints& rankedNeighboursOf(const SearchPoint& point);

  VisitedPoints& visited_;
  std::map<const SearchPoint*, SearchPoints> neighbours_;
  const SearchPoint* firstRefined_ = nullptr;
};

} // namespace loopswap
