#include "passes/cost/tree_features.h"

#include "passes/cache/count_instances.h"
#include "passes/transform/loop_editing.h"

namespace loopswap::cost {
namespace {

class SectionCollector {
public:
  SectionCollector(const Tree& tree, const Target& target)
      : tree_(tree), target_(target), parameters_(tree.typicalValues()) {}

  std::vector<ThreadSection> collect() && {
    addBody(tree_.body, {.domain = tree_.assumptions}, {.runs = 1});
    return std::move(sections_);
  }

private:
  /// How a body is reached; `runs` and `trips` are as in `CountedBlock`.
  struct Execution {
    double runs = 0;
    double trips = 0;
    std::size_t section = 0;
  };

  void addBody(const Body& body, const Cursor& cursor, const Execution& execution) {
    Body block;
    for (const NodePtr& node : body) {
      if (isStraightLine(*node))
        block.push_back(node);
      else if (const Loop* loop = node->loop())
        addLoop(*loop, cursor.inside(*loop), execution);
      else
        addGuarded(*node->guarded(), cursor.inside(*node->guarded()), execution);
    }
    if (block.empty()) return;
    const bool repeats = execution.trips > 1 && block.size() == body.size();
    sections_[execution.section].blocks.push_back(
        {cursor.loops.empty() ? "" : cursor.loops.back()->counter, execution.runs, execution.trips,
         blockFeatures(block, cursor, repeats, tree_, target_)});
  }

  void addLoop(const Loop& loop, const Cursor& inside, const Execution& outer) {
    const double runs = countInstances(inside, parameters_);
    if (runs <= 0) return;
    sections_[outer.section].loopEntries += outer.runs;
    if (!constantIterationsOf(loop)) sections_[outer.section].variableLoopEntries += outer.runs;
    Execution inner{runs, runs / outer.runs, outer.section};
    if (loop.kind == LoopKind::Parallel) {
      inner.section = sections_.size();
      sections_.push_back({.forks = outer.runs, .tasksPerFork = inner.trips});
    }
    addBody(loop.body, inside, inner);
  }

  void addGuarded(const Guarded& guarded, const Cursor& inside, const Execution& outer) {
    const double runs = countInstances(inside, parameters_);
    if (runs > 0) addBody(guarded.body, inside, {.runs = runs, .section = outer.section});
  }

  const Tree& tree_;
  const Target& target_;
  Valuation parameters_;
  std::vector<ThreadSection> sections_{ThreadSection{}};
};

double coldScratchLines(const Tree& tree, const MissPrediction& misses,
                        const CacheGeometry& caches) {
  std::set<std::pair<std::string, bool>> uses;
  double lines = 0;
  for (const ReferencePrediction& reference : misses.references) {
    const Array& array = tree.array(reference.array);
    if (array.storage != Storage::Scratch || array.bytes <= caches.shareOfLastBytes() ||
        !uses.emplace(reference.array, reference.written).second)
      continue;
    // A written line is first fetched and later written back.
    lines += static_cast<double>(ceilDivide(array.bytes, caches.levels.back().lineBytes) *
                                 (reference.written ? 2 : 1));
  }
  return lines;
}

} // namespace

std::vector<ThreadSection> threadSectionsOf(const Tree& tree, const Target& target) {
  return SectionCollector(tree, target).collect();
}

MemoryFeatures memoryFeatures(const Tree& tree, const MissPrediction& misses,
                              const CacheGeometry& caches) {
  MemoryFeatures memory{.tlbMisses = misses.tlb.misses,
                        .coldScratchLines = coldScratchLines(tree, misses, caches)};
  for (const LevelPrediction& level : misses.levels) {
    LineTraffic& inner = &level == &misses.levels.front() ? memory.firstLevel : memory.middleLevels;
    LineTraffic& traffic = &level == &misses.levels.back() ? memory.lastLevel : inner;
    traffic.streaming += level.streaming;
    traffic.scattered += level.scattered;
    traffic.writeBacks += level.writeBacks;
  }
  return memory;
}

} // namespace loopswap::cost
