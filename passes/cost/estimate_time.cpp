#include "passes/cost/estimate_time.h"

#include "passes/cache/count_instances.h"
#include "passes/cost/block_cost.h"
#include "passes/transform/loop_editing.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace loopswap {
namespace {

constexpr double cyclesPerNs = 3;
constexpr double loopEntryCycles = 3;
constexpr double mispredictedExitCycles = 8;
constexpr double forkCycles = 9000;
/// Cores differ in speed, so the last to finish is this much of a task behind the rest.
constexpr double stragglingTasks = 0.25;
/// How many instructions a core looks ahead; shorter chains overlap with the next ones.
constexpr double reorderWindow = 100;
constexpr double tlbMissCycles = 16;

/// For the misses that a prefetcher sees coming, and for the others.
struct MissCycles {
  double streaming = 0;
  double scattered = 0;
};
constexpr std::array<MissCycles, 2> innerMissCycles{{{1.3, 1.5}, {2.5, 4}}};
constexpr MissCycles memoryMissCycles{6, 18};
/// The share of the lesser of computing and memory time that the greater does not hide.
constexpr MissCycles unhiddenShare{0.35, 0.85};

class ComputeEstimate {
public:
  ComputeEstimate(const Tree& tree, const Machine& machine)
      : tree_(tree), machine_(machine), parameters_(tree.typicalValues()) {
    addBody(tree.body, {.domain = tree.assumptions}, 1, 0, 1);
  }

  [[nodiscard]] double cycles() const { return cycles_; }
  [[nodiscard]] double speedUpFromThreads() const {
    return cycles_ > 0 ? std::max(1.0, serialCycles_ / cycles_) : 1;
  }

private:
  void add(double cycles, double threads) {
    serialCycles_ += cycles;
    cycles_ += cycles / threads;
  }

  /// `trips` is the length of the loop whose body this is, or 0 under a guard.
  void addBody(const Body& body, const Cursor& cursor, double runs, double trips, double threads) {
    Body block;
    for (const NodePtr& node : body) {
      if (isStraightLine(*node)) {
        block.push_back(node);
        continue;
      }
      const Loop* loop = node->loop();
      const Cursor inner = loop != nullptr ? cursor.inside(*loop) : cursor.inside(*node->guarded());
      const double innerRuns = countInstances(inner, parameters_);
      if (innerRuns <= 0 || runs <= 0) continue;
      double innerThreads = threads;
      if (loop != nullptr) {
        const bool steady = constantIterationsOf(*loop).has_value();
        add(runs * (loopEntryCycles + (steady ? 0 : mispredictedExitCycles)), threads);
      }
      if (loop != nullptr && loop->kind == LoopKind::Parallel) {
        const double tasks = innerRuns / runs;
        innerThreads =
            tasks / (std::ceil(tasks / static_cast<double>(machine_.threads)) + stragglingTasks);
        cycles_ += runs * forkCycles;
      }
      addBody(bodyOf(*node), inner, innerRuns, loop != nullptr ? innerRuns / runs : 0,
              innerThreads);
    }
    if (block.empty()) return;
    const bool repeats = trips > 1 && block.size() == body.size();
    const BlockCost cost = costOfBlock(block, cursor, repeats, tree_, machine_.target);
    const double exposed = std::min(1.0, trips * cost.instructions / reorderWindow);
    const double chain = cost.chainCycles * exposed;
    add(runs * (std::max(cost.issueCycles, chain) + (0.1 * std::min(cost.issueCycles, chain))),
        threads);
  }

  const Tree& tree_;
  const Machine& machine_;
  Valuation parameters_;
  double cycles_ = 0;
  double serialCycles_ = 0;
};

MissCycles memoryCycles(const MissPrediction& misses) {
  MissCycles cycles{.scattered = misses.tlb.misses * tlbMissCycles};
  for (std::size_t index = 0; index < misses.levels.size(); ++index) {
    const LevelPrediction& level = misses.levels[index];
    const MissCycles cost = index + 1 == misses.levels.size()
                                ? memoryMissCycles
                                : innerMissCycles[std::min(index, innerMissCycles.size() - 1)];
    cycles.streaming += (level.streaming + level.writeBacks) * cost.streaming;
    cycles.scattered += level.scattered * cost.scattered;
  }
  return cycles;
}

/// The prediction gives one thread the whole last level, which other cores share. Scratch beyond a
/// fair share of it is fetched from memory, written back, and fetched again to be read.
double coldScratchCycles(const Tree& tree, const MissPrediction& misses,
                         const CacheGeometry& caches) {
  std::set<std::pair<std::string, bool>> uses;
  double lines = 0;
  for (const ReferencePrediction& reference : misses.references) {
    const Array& array = tree.array(reference.array);
    if (array.storage == Storage::Scratch && array.bytes > caches.shareOfLastBytes() &&
        uses.emplace(reference.array, reference.written).second)
      lines += static_cast<double>(ceilDivide(array.bytes, caches.levels.back().lineBytes) *
                                   (reference.written ? 2 : 1));
  }
  return lines * memoryMissCycles.streaming;
}

} // namespace

double estimateTime(const Tree& tree, const MissPrediction& misses, const Machine& machine) {
  const ComputeEstimate compute(tree, machine);
  auto [streaming, scattered] = memoryCycles(misses);
  streaming += coldScratchCycles(tree, misses, machine.caches);
  const double memory = (streaming + scattered) / compute.speedUpFromThreads();
  const double unhidden = std::lerp(unhiddenShare.streaming, unhiddenShare.scattered,
                                    scattered / std::max(1.0, streaming + scattered));
  return (std::max(compute.cycles(), memory) + (unhidden * std::min(compute.cycles(), memory))) /
         cyclesPerNs;
}

double countFlops(const Tree& tree) {
  double flops = 0;
  forEachStatement(tree.body, {.domain = tree.assumptions}, [&](const auto& statement, auto& at) {
    double each = 0;
    forEachExpr(statement, [&](const Expr& expr) {
      const bool plain = expr->op == Op::FAdd || expr->op == Op::FSub || expr->op == Op::FMul ||
                         expr->op == Op::FDiv || expr->op == Op::Sqrt || isSquareRootCall(*expr);
      each += (plain ? 1 : 0) + (expr->op == Op::Fma ? 2 : 0);
    });
    if (each > 0) flops += each * countInstances(at, tree.typicalValues());
  });
  return flops;
}

} // namespace loopswap
