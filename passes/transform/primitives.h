// The transformations that reorder iterations. Each acts on every piece of the loop it names, and
// throws a Refused error if the tree does not have the form it needs. None asks whether the new
// order is legal: `checkLegality` does that, once, for the whole schedule.
#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

using Names = std::vector<std::string>;

/// Moves `inner` directly outside `outer`. What stands beside it keeps copies of the loops between.
///
///     for i { A; for j { B } }   =>   for i { A }; for j { for i { B } }
Tree interchange(const Tree& tree, const std::string& outer, const std::string& inner);

/// Cuts a loop in two before its child number `cut`, or if that is 0, around each inner loop.
///
///     for i { A; B }   =>   for i { A }; for i.2 { B }
Tree distribute(const Tree& tree, const std::string& loop, std::size_t cut);

/// Joins a loop with a later one of the same body. Guards keep each body to its own iterations.
/// What stands between them goes ahead if the second may depend on it, and otherwise behind.
///
///     for i { A }; for j { B }   =>   for i { A; B }
Tree fuse(const Tree& tree, const std::string& first, const std::string& second);

/// As `fuse`, but all of `loop` runs in one iteration of `into`, which may come before or after it.
///
///     for j { A }; for i in 1 .. n { B }   =>   for i in 0 .. n { if i <= 0 { for j { A } }; .. }
Tree sink(const Tree& tree, const std::string& loop, const std::string& into,
          const Affine& iteration);

/// Moves what stands before a loop into its first iteration, and what follows it into its last.
///
///     A; for i in 0 .. n { B }   =>   for i in 0 .. n { if i <= 0 { A }; B }
Tree enclose(const Tree& tree, const std::string& loop);

/// Moves a loop ahead of what stands before it.
///
///     A; for i { B }   =>   for i { B }; A
Tree lift(const Tree& tree, const std::string& loop);

/// Adds to a loop's counter a constant and multiples of the counters around it.
///
///     for j in 0 .. n { A(j) }   =>   for j in i .. n + i { A(j - i) }
Tree skew(const Tree& tree, const std::string& loop, const Affine& offset);

///     for i in 0 .. n { A(i) }   =>   for i in -n .. 0 { A(-i) }
Tree reverse(const Tree& tree, const std::string& loop);

/// Cuts a loop's range before `first`. Both pieces keep the name.
///
///     for j in 0 .. n { A }   =>   for j in 0 .. k - 1 { A }; for j in k .. n { A }
Tree split(const Tree& tree, const std::string& loop, const Affine& first);

/// Sets the first `count` iterations apart, or the last ones if it is negative.
///
///     for j in 0 .. n { A }   =>   for j.e in 0 .. 1 { A }; for j in 2 .. n { A }
Tree peel(const Tree& tree, const std::string& loop, std::int64_t count);

/// Strip-mines a loop, and sinks the strip inside the loops named in `past`. Where their bounds
/// depend on it, only the range common to the whole strip moves; the rest stays in its order.
///
///     for i { for j { A(i, j) } }   =>   for i.t { for j { for i { A(size*i.t + i, j) } } }
Tree tile(const Tree& tree, const std::string& loop, std::int64_t size, const Names& past);

/// Runs a loop once for each slice of `size` values of the counters in `cut`, which tiles loops
/// that stand side by side. What stands beside them runs with the nearest end of the loop before
/// it, or else of the one after it.
///
///     for i { for j { A }; for k { B } }
///     =>  for j.t { for i { for j in 8*j.t .. 8*j.t + 7 { A }; for k in the same { B } } }
Tree slice(const Tree& tree, const std::string& outer, std::int64_t size, const Names& cut);

/// Unroll-and-jam: as `tile`, but the strip is unrolled, and sinks all the way unless `past` names
/// some loops. Iterations that do not fill a strip run in an edge loop.
///
///     for i { for j { A(i, j) } }   =>   for i { for j { unrolled i.u { A(4*i + i.u, j) } } }
Tree jam(const Tree& tree, const std::string& loop, std::int64_t factor, const Names& past);

/// Unrolls a loop where it stands.
///
///     for i { A(i) }   =>   for i { unrolled i.u { A(4*i + i.u) } }; for i.e { A(i.e) }
Tree unroll(const Tree& tree, const std::string& loop, std::int64_t factor);

struct VectorShape {
  std::int64_t width = 1;
  std::int64_t vectors = 1;
  /// The last partial vector runs under a mask, instead of in narrower vectors and scalars.
  bool maskedTail = false;
  bool operator==(const VectorShape&) const = default;
};

/// As `jam`, with the strip in the lanes of one or more vectors. The loop need not be innermost.
///
///     for j { for k { A(j, k) } }   =>   for j { for k { vector j.v { A(4*j + j.v, k) } } }
Tree vectorize(const Tree& tree, const std::string& loop, const VectorShape& shape,
               const Names& past);

/// Hands a loop's iterations to threads, at least `grain` at a time.
///
///     for i { A }   =>   parallel i { A }
Tree parallelize(const Tree& tree, const std::string& loop, std::int64_t grain);

} // namespace loopswap
