#pragma once

#include "passes/plan/search/search_space.h"

namespace loopswap {

/// Decides which neighbours of a point to try, and in what order.
class LocalSearch {
public:
  /// The space must outlive it.
  explicit LocalSearch(SearchSpace& space) : space_(space) {}

  /// The neighbours of a point that was measured to be fast.
  SearchPoints refinementsOf(const SearchPoint& measured);
  /// Turns one knob after another while the model sees a gain. Gives where that ends, and then the
  /// neighbours of the start.
  SearchPoints climbFrom(const SearchPoint& start);
  /// Call when the machine has changed, so that neighbours are sized for it.
  void forgetNeighbours() { neighbours_.clear(); }

private:
  const SearchPoints& rankedNeighboursOf(const SearchPoint& point);

  SearchSpace& space_;
  std::map<const SearchPoint*, SearchPoints> neighbours_;
  const SearchPoint* firstRefined_ = nullptr;
};

} // namespace loopswap
