// The analytic cache model. It predicts the misses of each level from a tree's subscripts and
// bounds, in a time that does not grow with the sizes, so the planner can ask it about every
// candidate.
//
// The tree is first flattened to loops and memory references (flat_nest.h). What a reference
// touches in part of a loop is a box in its array (box.h). For a few iterations of each loop
// (sample_iterations.h), unions of boxes tell how many lines are reused and what is touched between
// the two uses (access_history.h). Laying that data over the sets of a cache gives the chance that
// a reuse misses (set_pressure.h). calibrate.h compares predictions with measured misses, and
// corrects the model for the machine.
//
// `predictMisses` is for ideal caches, such as the simulator's. `predictOnHardware` adds what real
// ones do differently, and is what counters are compared with.
#pragma once

#include "passes/cache/cache_geometry.h"
#include "passes/tree/tree.h"
#include "protocol/messages.h"

#include <span>

namespace loopswap {

/// Lines brought into one level in one call, when the previous call has left its data there.
struct LevelPrediction {
  std::string level;
  double misses = 0; ///< streaming + scattered
  /// Misses on runs of consecutive lines, which a hardware prefetcher hides, and the others.
  double streaming = 0;
  double scattered = 0;
  /// Dirty lines sent to the next level; not part of `misses`.
  double writeBacks = 0;
  /// The part of `misses` that a fully associative cache of this size would not have.
  double conflicts = 0;
  /// The range that indirect accesses leave open, from all hitting to all missing. `misses` has
  /// them walk their arrays in order. Both equal `misses` if there are none.
  double fewest = 0;
  double most = 0;
  /// The lines that hit only because the previous call left them there. They miss too if the
  /// application has evicted them since.
  double keptFromLastCall = 0;

  [[nodiscard]] double coldMisses() const { return misses + keptFromLastCall; }
};

/// One array reference of the source, over all the pieces that its statement was cut into.
struct ReferencePrediction {
  std::string array;
  std::uint32_t line = 0;
  bool written = false;
  bool indirect = false;
  double accesses = 0;
  /// For each cache level, and then the TLB.
  std::vector<double> misses;
};

struct MissPrediction {
  std::vector<LevelPrediction> levels; ///< As in the geometry.
  LevelPrediction tlb;
  /// Loads and stores; a contiguous or uniform vector is one.
  double accesses = 0;
  std::vector<ReferencePrediction> references;

  /// Each cache level, and then the TLB.
  [[nodiscard]] std::vector<protocol::LevelMisses> byLevel() const;
  [[nodiscard]] std::vector<protocol::HardwareMisses> warmAndCold() const;
  [[nodiscard]] std::vector<protocol::LineMisses> byLine() const;
  /// As `byLevel`, for one array on one line.
  [[nodiscard]] std::vector<protocol::LevelMisses> ofArray(std::uint32_t line,
                                                           const std::string& array) const;
};

/// Parameters take their typical values. `inputs`, those of a real call, tell how the arrays lie on
/// lines and sets; without them each starts on a line. The time taken does not grow with the sizes.
MissPrediction predictMisses(const Tree& tree, const CacheGeometry& caches,
                             std::span<const protocol::Word> inputs = {});

/// A nest with the inputs of one call.
struct CalledNest {
  const Tree* tree = nullptr;
  std::span<const protocol::Word> inputs;
};

/// The misses of one turn of nests that are called in turns. Nests share the arrays that have the
/// same address. Between two turns, the application touches so many bytes of other data.
MissPrediction predictOnHardware(std::span<const CalledNest> nests, const CacheGeometry& caches,
                                 double bytesBetweenTurns = 0);
MissPrediction predictOnHardware(const Tree& tree, const CacheGeometry& caches,
                                 std::span<const protocol::Word> inputs = {});

} // namespace loopswap
