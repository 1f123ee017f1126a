// The pieces that transformations cut statements into, and how their iterations can be ordered.
#pragma once

#include "passes/analysis/dependences.h"
#include "passes/analysis/references.h"

namespace loopswap {

struct Piece {
  const Scope* scope = nullptr;
  const std::vector<Affine>* instance = nullptr;
  std::size_t position = 0;
  /// Equal for neighbours with the same instances, which get the same answers.
  std::size_t placement = 0;
  /// Whether it reads in each lane of its vector what it wrote in the lane before.
  bool runsLanesInOrder = false;
};

/// Points into the tree.
struct Pieces {
  explicit Pieces(const Tree& tree);
  Pieces(const Pieces&) = delete;
  Pieces& operator=(const Pieces&) = delete;

  References references;
  std::map<int, std::vector<Piece>> byStatement;
};

/// How the two ends of a relation can lie in the new order.
struct Orderings {
  bool acrossThreads = false;
  bool sinkInEarlierIteration = false;
  /// In one iteration of all common loops, a Vector loop aside.
  bool together = false;
  bool sinkInEarlierLane = false;
};

/// Restates a relation between raised instances in the counters around two pieces.
Constraints restated(const Constraints& relation, const StatementDomain& source, const Piece& from,
                     const StatementDomain& sink, const Piece& to);

/// `together` is found only if `mayMeet`; the rest cannot matter where the source comes first.
Orderings orderingsOf(Constraints pairs, const Scope& from, const Scope& to, bool mayMeet);

} // namespace loopswap
