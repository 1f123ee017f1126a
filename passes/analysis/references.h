// A tree's accesses, flattened, and the questions that can be asked of a pair of them.
#pragma once

#include "passes/tree/walk.h"

namespace loopswap {

/// One loop's or guard's body. A shared subtree has a scope for each place it appears in.
struct Scope {
  Cursor cursor;
  /// The position of each of `cursor.loops`.
  std::vector<std::size_t> loopPositions;
};

struct Reference {
  const Access* access = nullptr;
  /// Null for a loop's control.
  const Statement* statement = nullptr;
  bool writes = false;
  std::size_t scope = 0;
  /// Of its node, counting all nodes in program order.
  std::size_t position = 0;
};

/// Points into the body it was collected from.
struct References {
  std::vector<Scope> scopes;
  /// In program order, with a statement's reads before its write.
  std::vector<Reference> all;

  [[nodiscard]] const Scope& scopeOf(const Reference& reference) const {
    return scopes[reference.scope];
  }
  [[nodiscard]] std::map<std::string, std::vector<Reference>> byArray() const;
};

/// `outside` is what holds around the body. Variables bound out there act as parameters.
References collectReferences(const Body& body, const Constraints& outside);

/// Replaces accesses, given the position of their node.
Body rewriteReferences(const Body& body,
                       const std::function<Access(std::size_t, const Access&)>& rewrite);

std::size_t commonLoopCount(const Scope& a, const Scope& b);
std::vector<std::string> countersOf(const Scope& scope);

/// To speak of two iterations at once, the second one's counters are primed: i becomes i'.
Affine primed(const Affine& affine, const Scope& scope);
/// All pairs of an iteration of `a` and a primed iteration of `b`.
Constraints iterationPairs(const Scope& a, const Scope& b);
/// counter' - counter
Affine advanceOf(const Loop& loop);

/// Whether the factors and constants of some subscript show that `overlapOf` is empty. That is so
/// for most pairs of accesses in an unrolled body, and far quicker to find.
bool areApartByGcdTest(const Access& a, const Access& b, const Array& array);
/// Where `a` and the primed `b`, of one array, share a byte. Anywhere, if either is indirect.
Constraints overlapOf(const Access& a, const Access& b, const Scope& scopeOfB, const Array& array);

} // namespace loopswap
