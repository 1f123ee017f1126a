// The analyses answer what a tree's accesses touch, and so which orders of its loops are legal.
// Once for each shape, resolve_aliases.h merges the arrays that overlap and makes the guard that
// keeps the others apart, delinearize.h finds the rows of each array, and this header computes the
// dependences. For each schedule, check_legality.h then asks whether they all keep their order.
//
// Every question becomes one about the integer points of affine constraints. It is put first to
// Fourier-Motzkin elimination (inequalities.h), which takes microseconds, and to isl
// (integer_sets.h) only if that cannot decide. effort.h bounds the time of a whole job.
#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

/// Pairs of statement instances that touch one byte, at least one of them writing.
struct Dependence {
  int source = 0; ///< The id of the statement that runs first.
  int sink = 0;
  bool sourceWrites = false;
  bool sinkWrites = false;
  std::string array;
  /// The loop that carries it; empty within one iteration.
  std::string carrier;
  /// Both ends accumulate with one associative operation, so either may come first.
  bool commutes = false;
  /// An index into `Dependences::relations`.
  std::size_t relation = 0;
};

/// A statement of the tree that was analysed.
struct StatementDomain {
  std::vector<std::string> counters;
  Constraints domain;
  std::uint32_t line = 0;
};

struct Dependences {
  std::map<int, StatementDomain> statements;
  std::vector<Dependence> all;
  /// In the source's counters and the sink's primed ones, without their domains.
  std::vector<Constraints> relations;

  /// As "flow dependence on a from line 7 to line 9, carried by i".
  [[nodiscard]] std::string describe(const Dependence& dependence) const;
};

/// Exact for affine accesses. Others are taken to touch every byte that they might. Each
/// statement's `instance` must be its counters, as it is in a raised tree.
Dependences computeDependences(const Tree& tree);

} // namespace loopswap
