// What one call of a finished tree does, in counts. No feature depends on a profile, so a tool can
// extract the features of many variants once and then try any number of profiles on them.
#pragma once

#include "passes/cache/analytic/predict_misses.h"
#include "passes/cost/block_features.h"

namespace loopswap::cost {

/// The straight-line code of one body, and how often it runs.
struct CountedBlock {
  /// The counter of the innermost loop around it, or empty. It only labels the printed features.
  std::string loop;
  double runs = 0;
  /// The mean trip count of the loop whose body it is in; 0 under a guard or outside all loops.
  double trips = 0;
  BlockFeatures perRun;
};

/// The code inside one parallel loop, or all the code outside such loops.
struct ThreadSection {
  /// How often the parallel loop starts, and its mean trip count. Both are 0 for serial code.
  double forks = 0;
  double tasksPerFork = 0;
  double loopEntries = 0;
  /// The part of `loopEntries` whose trip counts are not constant.
  double variableLoopEntries = 0;
  std::vector<CountedBlock> blocks;
};

/// In cache lines, as in `LevelPrediction`.
struct LineTraffic {
  double streaming = 0;
  double scattered = 0;
  double writeBacks = 0;
};

struct MemoryFeatures {
  /// The misses of the first level and of the levels between. The only level counts as the last.
  LineTraffic firstLevel;
  LineTraffic middleLevels;
  LineTraffic lastLevel;
  double tlbMisses = 0;
  /// The cache model gives one thread the whole last level, which other cores share. Scratch that
  /// exceeds a fair share of it is fetched from memory, written back, and fetched again to be read.
  double coldScratchLines = 0;
};

struct Features {
  /// The serial section comes first.
  std::vector<ThreadSection> sections;
  MemoryFeatures memory;
  std::int64_t threads = 1;
};

/// Parameters take their typical values.
std::vector<ThreadSection> threadSectionsOf(const Tree& tree, const Target& target);

/// `misses` must be predicted for this tree and these caches.
MemoryFeatures memoryFeatures(const Tree& tree, const MissPrediction& misses,
                              const CacheGeometry& caches);

/// For developers: one "name value" to a line, indented under its section and block. Features that
/// are 0 are left out.
std::string printFeatures(const Features& features);

} // namespace loopswap::cost
