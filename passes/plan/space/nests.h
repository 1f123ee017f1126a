// The planner's view of a tree: each innermost loop, with the loops around it and how its accesses
// move along each.
#pragma once

#include "passes/transform/primitives.h"
#include "passes/tree/target.h"

#include <span>

namespace loopswap {

struct NestLoop {
  std::string counter;
  double trips = 0; ///< On average.
  std::int64_t mostTrips = 0;
  bool constantTrips = false;
  /// The share of accesses that stay put along this loop, and of those that jump.
  double invariantShare = 0;
  double stridedShare = 0;
  /// Cache lines that one iteration would move if this loop were innermost.
  double lines = 0;
  /// In its body as written, with those of all the loops inside it.
  double operations = 0;
  /// Some cell is written in every iteration.
  bool accumulates = false;
  /// Its first iteration, where one expression gives it.
  std::optional<Affine> first;
  /// How many iterations at each end differ from the rest in the conditions that the body meets.
  std::int64_t leadingEdge = 0;
  std::int64_t trailingEdge = 0;
  /// How many iterations come before its stores are aligned for the widest vectors, if that is the
  /// same in every row; or 0.
  std::int64_t unalignedIterations = 0;
};

struct NestAccess {
  Access access;
  bool written = false;
  bool inMemory = false; ///< Not a variable.
  bool read = false;
};

struct Nest {
  /// Outermost first. They end at the innermost loop, and start inside any that cannot move.
  std::vector<NestLoop> loops;
  std::vector<NestAccess> accesses;
  std::vector<Expr> mathCalls;
  /// Where conditions on the innermost counter change their outcome.
  std::vector<Affine> guardEdges;
  /// Variables that a sum could keep in an array instead, each with that array.
  std::map<std::string, std::string> homes;
  /// For each child of the innermost loop, whether it writes one cell in every iteration.
  std::vector<bool> accumulations;
  double operations = 0;         ///< In one iteration.
  double work = 0;               ///< In one call.
  std::int64_t elementBytes = 8; ///< Of most accesses.
  std::int64_t narrowestBytes = 8;
  bool hasCutoffTest = false;      ///< The innermost loop can be filtered.
  bool hasNeighbours = false;      ///< Other innermost loops share its outer ones.
  bool innermostHasElders = false; ///< Something stands before it in its parent.

  [[nodiscard]] const NestLoop& loop(const std::string& counter) const;
  [[nodiscard]] bool has(const std::string& counter) const;
  [[nodiscard]] Names counters() const;
  [[nodiscard]] double bytesTouchedBy(const Access& access) const;
  /// Such a call waits once for the lanes that need the library, however many registers it fills.
  /// So it is faster in one vector of several registers than in several vectors.
  [[nodiscard]] bool callsExactMath(std::int64_t width, const Target& target) const;
};

/// With one for its store.
double operationsOf(const Statement& statement);

/// Most work first, leaving out those with too little to matter.
std::vector<Nest> findNests(const Tree& tree);

/// Fills `homes`, `unalignedIterations` and `hasCutoffTest`, which only the scheduling of a nest
/// needs.
void describeStorage(Nest& nest, const Tree& tree, std::span<const std::uint64_t> inputs,
                     std::int64_t vectorBytes);

/// The arrays of over twice `cachedBytes` that only one access touches, in order along the loop.
Names loneStreamsOf(const Nest& nest, const std::string& counter, std::int64_t cachedBytes);

/// The loop whose body runs most often, and those around it, outermost first.
std::vector<const Loop*> busiestLoops(const Tree& tree);

/// Only the pieces of the loop, the loops around them, and the statements of those.
Tree isolateLoop(const Tree& tree, const std::string& counter);

} // namespace loopswap
