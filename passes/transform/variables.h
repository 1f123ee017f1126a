// The transformations that change a tree's variables and statements. They act on the raised tree
// and keep the order of its iterations. Each proves its own preconditions; dependences are computed
// again afterwards.
#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

/// Gives each iteration its own copy of a work array that it writes before it reads. The array
/// itself is written only where no later iteration would overwrite it.
///
///     for i in 0 .. n { w[0] = ..; ..w[0] }
///     =>  for i in 0 .. n { w.l[i] = ..; ..w.l[i]; if i >= n { w[0] = w.l[i] } }
Tree privatize(const Tree& tree, const std::string& array);

/// Keeps a variable in the cell that its last value is copied to, so that it needs no scratch
/// however the loops are reordered.
///
///     s[i] = 0; for k { s[i] += .. }; c[i] = s[i]   =>   c[i] = 0; for k { c[i] += .. }
Tree keepInPlace(const Tree& tree, const std::string& variable);
/// The copy that `keepInPlace` would remove. It refuses as that does.
const Statement& homeOf(const Tree& tree, const std::string& variable);

/// Replaces loops with constant bounds by copies of their bodies. The loop around them may then be
/// innermost, and each copy has dependences of its own. Loops inside them must be among them.
///
///     for m in 0 .. 1 { a[i][m] = .. }   =>   a[i][0] = ..; a[i][1] = ..
Tree unrollFully(const Tree& tree, const std::vector<std::string>& loops);

/// Whether the loop is a Let that stands for a condition on data, as around loops that it may skip.
bool isFlag(const Loop& loop, const Tree& tree);

/// Turns such conditions into predicates on the statements under them, so that lanes can enter.
///
///     let f = v { if (f >= 1) { for k { A } } }   =>   on = v > 0; for k { if (on) A }
Tree ifConvert(const Tree& tree, const std::vector<std::string>& flags);

struct CommittedLast {
  Tree tree;
  /// How many children of the loop come before those that stay in order.
  std::size_t cut = 0;
};

/// Moves what must stay in order from iteration to iteration to the end of an innermost loop's
/// body, and computes as much of it as possible ahead. The first part can then fill lanes.
///
///     for i { h[x[i]] += a[i] / b[i]; c[i] = 0 }
///     =>  for i { part = a[i] / b[i]; c[i] = 0; h[x[i]] += part }
CommittedLast commitLast(const Tree& tree, const std::string& loop);

/// Orders the statements of an innermost loop so that each dependence runs forwards, as lanes need.
/// Where that is not enough, the loads of an array that a later iteration overwrites get statements
/// of their own.
///
///     for i { a[i] = b[i]; c[i] = a[i] + a[i + 1] }
///     =>  for i { early2 = a[i + 1]; a[i] = b[i]; early = a[i]; c[i] = early + early2 }
Tree reorderStatements(const Tree& tree, const std::string& loop);

} // namespace loopswap
