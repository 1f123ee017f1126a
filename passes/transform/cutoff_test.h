// Finds the test that decides whether an iteration of a loop over pairs has any effect, as a cutoff
// on a distance does, in a form that can be evaluated ahead of the loops.
//
// The iterations of the loop are the *columns*, and those of the loop around it are the *rows*.
#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

/// A store that may reach a cell which the test reads, as only its address can tell.
struct DoubtfulStore {
  /// Its indirect offset is the same for all pairs.
  Access target;
  /// It is made only by pairs that pass, so its address may be computed only if one does.
  bool followsTest = false;
};

/// Something that stands between the two loops: a Let with its value, or else a guard.
struct PathStep {
  std::string variable;
  Expr value;
  Constraints conditions;
};

struct CutoffTest {
  const Loop* rows = nullptr;
  const Loop* columns = nullptr;
  /// The Lets between them that are the same for each row, and that each row gets to.
  std::vector<PathStep> sharedVariables;
  /// All else between them, outermost first. Only `domain` uses its variables.
  std::vector<PathStep> path;
  /// With the bounds of `rows`, the pairs that may have an effect. A column has the factor 1 or -1.
  Constraints domain;
  /// A pair has no effect unless all of these hold. Each may be evaluated for a pair of the domain
  /// that has passed those before it. None reads a variable that the loop over the rows writes, or
  /// a cell that depends on both the row and the column.
  std::vector<Expr> conditions;
  /// The reads of the last condition that `doubtfulStores` may reach. Their indirect offsets are
  /// the same for all pairs.
  std::vector<Access> doubtfulReads;
  std::vector<DoubtfulStore> doubtfulStores;
  /// The variables that live for one pair only.
  std::set<std::string> pairVariables;
};

/// Refuses if the loop has no such test. The result points into the tree.
CutoffTest findCutoffTest(const Tree& tree, const std::string& loop);

/// Whether the value may change with the counter.
bool variesWith(const Expr& value, const std::string& counter);

} // namespace loopswap
