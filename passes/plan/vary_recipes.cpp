#include "passes/plan/recipe_ideas.h"
#include "passes/tree/lanes.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace loopswap {
namespace {

constexpr double mostOperationsInLanes = 600;
constexpr std::size_t mostJammedLoopsTried = 3;
/// Of all the vectors side by side, when a loop is first jammed.
constexpr std::int64_t mostJammedBytes = 256;
constexpr double operationsPerTask = 60'000;

/// Where a cell that the innermost loop keeps reading is also the one it writes.
std::optional<Affine> crossingOf(const Nest& nest, const std::string& counter) {
  for (const NestAccess& write : nest.accesses)
    for (const NestAccess& read : nest.accesses) {
      if (!write.written || read.access.array != write.access.array ||
          usesVariable(read.access, counter))
        continue;
      for (std::size_t d = 0; d < write.access.subscripts.size(); ++d)
        if (write.access.subscripts[d].factorOf(counter) == 1)
          return read.access.subscripts[d] - write.access.subscripts[d].without(counter);
    }
  return std::nullopt;
}

/// A block of the vector loop holds whole strips.
void fitBlocksToLanes(Recipe& recipe) {
  const std::int64_t lanes = recipe.shape.width * recipe.shape.vectors;
  for (auto& [loop, size] : recipe.blocks)
    if (loop == recipe.vectorLoop) size = ceilDivide(size, lanes) * lanes;
}

class Neighbourhood {
public:
  Neighbourhood(const Recipe& recipe, const Nest& nest, const Machine& machine)
      : recipe_(recipe), nest_(nest), machine_(machine), order_(recipe.orderIn(nest)) {}

  std::vector<Recipe> all() && {
    varyBlocks();
    varyLanes();
    varyLaneLoop();
    varyJammedLoop();
    varyPanels();
    varyInnermost();
    return std::move(found_);
  }

private:
  void add(const std::function<void(Recipe&)>& change) {
    Recipe changed = recipe_;
    change(changed);
    const std::int64_t copies = changed.jam * changed.shape.vectors;
    const VectorShape& shape = changed.shape;
    const std::int64_t fewestTrips =
        (shape.width * shape.vectors) - (shape.maskedTail ? shape.width - 2 : 0);
    const bool fits =
        changed.jam >= 1 && changed.shape.vectors >= 1 &&
        copies <=
            std::max(machine_.target.vectorRegisters - 2, recipe_.jam * recipe_.shape.vectors) &&
        (copies == 1 || static_cast<double>(copies) * nest_.operations <= mostOperationsInLanes) &&
        (changed.jam == 1 || changed.jam <= nest_.loop(changed.jamLoop).mostTrips) &&
        (changed.vectorLoop.empty() ||
         (changed.shape.width >= 2 && fewestTrips <= nest_.loop(changed.vectorLoop).mostTrips));
    // Rows that stream side by side leave lines half written, and each then goes to memory twice.
    if (!fits || (changed.streams && changed.jam > 1)) return;
    fitBlocksToLanes(changed);
    found_.push_back(std::move(changed));
  }

  void varyLanes() {
    const std::int64_t jam = recipe_.jam;
    const std::int64_t vectors = recipe_.shape.vectors;
    if (!recipe_.vectorLoop.empty()) {
      for (const std::int64_t other : std::set{vectors * 2, vectors / 2, vectors - 1, vectors + 1})
        add([&](Recipe& r) {
          r.shape.vectors = other;
          // A register tile keeps its number of accumulators as it changes shape.
          if (jam > 1 && other > 0 && order_.back() != r.vectorLoop) r.jam = jam * vectors / other;
        });
      for (const std::int64_t bytes : machine_.target.vectorBytes)
        if (bytes / nest_.elementBytes != recipe_.shape.width)
          add([&](Recipe& r) { r.shape.width = bytes / nest_.elementBytes; });
      // Narrower elements beside the main ones then fill a register too.
      if (nest_.narrowestBytes < nest_.elementBytes &&
          recipe_.shape.width * nest_.elementBytes == machine_.target.vectorBytes.front())
        add([&](Recipe& r) {
          r.shape = {2 * r.shape.width, ceilDivide(vectors, 2), r.shape.maskedTail};
        });
      const NestLoop& loop = nest_.loop(recipe_.vectorLoop);
      if (!loop.constantTrips || loop.mostTrips % recipe_.shape.width > 1)
        add([](Recipe& r) { r.shape.maskedTail = !r.shape.maskedTail; });
    }
    if (!recipe_.jamLoop.empty())
      for (const std::int64_t other :
           std::set<std::int64_t>{jam * 2, jam / 2, jam + 2, jam - 2, jam - 1, 2})
        if (other != jam) add([&](Recipe& r) { r.jam = other; });
  }

  /// Packing makes an operand contiguous along any loop, so one that moves the same accesses can
  /// fill the lanes instead, and its length may suit them better.
  void varyLaneLoop() {
    const std::string& lanes = recipe_.vectorLoop;
    if (lanes.empty() || lanes == order_.back() || !recipe_.blocks.empty() ||
        recipe_.panelRows != 0)
      return;
    for (const std::string& loop : order_ | std::views::take(order_.size() - 1)) {
      const auto movesAlike = [&](const NestAccess& use) {
        return !use.inMemory || usesVariable(use.access, loop) == usesVariable(use.access, lanes);
      };
      if (loop != lanes && loop != recipe_.jamLoop && !isUnrolled(loop) &&
          std::ranges::all_of(nest_.accesses, movesAlike))
        add([&](Recipe& r) {
          r.vectorLoop = loop;
          r.packing = Packing::Whole;
          r.shape.maskedTail &= nest_.loop(loop).stridedShare == 0;
        });
    }
  }

  [[nodiscard]] bool isUnrolled(const std::string& loop) const {
    return std::ranges::count(recipe_.unrolls, loop, [](auto& u) { return u.first; }) != 0;
  }

  /// Any loop nearby may be jammed, in place of the one that is unless a packed tile rests on that.
  void varyJammedLoop() {
    if (recipe_.packing != Packing::None) return;
    std::size_t tried = 0;
    for (const std::string& loop : order_ | std::views::reverse | std::views::drop(1)) {
      if (loop == recipe_.vectorLoop || loop == recipe_.jamLoop || isUnrolled(loop) ||
          nest_.loop(loop).invariantShare == 1 || ++tried > mostJammedLoopsTried)
        continue;
      for (const std::int64_t factor : {2, 4})
        add([&](Recipe& r) {
          std::tie(r.jamLoop, r.jam) = std::pair(loop, factor);
          r.shape.vectors = std::min(
              r.shape.vectors, mostJammedBytes / machine_.target.vectorBytes.front() / factor);
        });
    }
  }

  void varyPanels() {
    if (recipe_.packing == Packing::Whole) add([](Recipe& r) { r.packing = Packing::None; });
    if (recipe_.packing == Packing::None && !recipe_.vectorLoop.empty() &&
        nest_.loop(order_.back()).stridedShare > 0)
      add([](Recipe& r) { r.packing = Packing::Whole; });
    if (recipe_.packing == Packing::Blocks || recipe_.panelRows != 0)
      add([](Recipe& r) { r.packsRows = !r.packsRows; });
    if (recipe_.panelRows == 0) return;
    if (recipe_.packing == Packing::Panels && !nest_.loop(recipe_.vectorLoop).constantTrips)
      add([](Recipe& r) { r.packsEdges = !r.packsEdges; });
    const std::int64_t rows = recipe_.panelRows;
    if (rows < nest_.loop(recipe_.jamLoop).mostTrips) add([](Recipe& r) { r.panelRows *= 2; });
    for (const std::int64_t divisor : {2, 4})
      if (rows / divisor >= 4 * recipe_.jam)
        add([&](Recipe& r) { r.panelRows = rows / divisor / r.jam * r.jam; });
    add([](Recipe& r) {
      r.packing = r.packing == Packing::Whole ? Packing::Panels : Packing::Whole;
    });
  }

  void varyBlocks() {
    for (std::size_t index = 0; index < recipe_.blocks.size(); ++index) {
      const auto& [loop, size] = recipe_.blocks[index];
      const std::int64_t half = size / 2;
      if (2 * size < nest_.loop(loop).mostTrips)
        add([&](Recipe& r) { r.blocks[index].second *= 2; });
      if (recipe_.blocks.size() > 1)
        add([&](Recipe& r) { r.blocks.erase(r.blocks.begin() + std::ptrdiff_t(index)); });
      if (half >= 8) add([&](Recipe& r) { r.blocks[index].second = half; });
    }
    if (!recipe_.blocks.empty()) return;
    const std::int64_t inFirstLevel = machine_.caches.levels[0].bytes / nest_.elementBytes;
    const std::int64_t lanes = recipe_.shape.width * recipe_.shape.vectors;
    // The innermost loop, so that what it shares with the next outer iteration stays in the first
    // level; then the one around it, for a stencil's planes.
    for (std::size_t depth = 1; depth < std::min<std::size_t>(order_.size(), 3); ++depth) {
      const std::string& loop = order_[order_.size() - depth];
      const bool outerLanes = !recipe_.vectorLoop.empty() && recipe_.vectorLoop != order_.back();
      if (depth == 2 && outerLanes) break;
      const std::int64_t size = depth == 2 ? 16
                                : outerLanes
                                    ? std::max<std::int64_t>(8, inFirstLevel * 3 / 4 / lanes)
                                    : inFirstLevel / 8;
      const std::string& anchor =
          outerLanes ? recipe_.vectorLoop : order_[order_.size() - depth - 1];
      if (2 * nest_.loop(loop).mostTrips <= 3 * size) continue;
      add([&](Recipe& r) {
        std::tie(r.blockAnchor, r.blocks) = std::pair(anchor, decltype(r.blocks){{loop, size}});
      });
    }
  }

  [[nodiscard]] Names prefetchCandidates() const {
    const NestLoop& loop = nest_.loop(order_.back());
    if (recipe_.packing != Packing::None || loop.mostTrips < 64) return {};
    if (loop.stridedShare == 0) return loneStreamsOf(nest_, loop.counter, machine_);
    std::set<std::string> read;
    for (const NestAccess& use : nest_.accesses)
      if (use.inMemory && !use.written && usesVariable(use.access, loop.counter) &&
          (recipe_.vectorLoop.empty() || usesVariable(use.access, recipe_.vectorLoop)))
        read.insert(use.access.array);
    return {read.begin(), read.end()};
  }

  void varyInnermost() {
    const std::string& innermost = order_.back();
    if (!recipe_.unrolls.empty())
      add([](Recipe& r) { r.unrolls.pop_back(); });
    else if (innermost != recipe_.vectorLoop && nest_.loop(innermost).mostTrips >= 16 &&
             nest_.operations * static_cast<double>(recipe_.jam * recipe_.shape.vectors) < 80)
      add([&](Recipe& r) { r.unrolls = {{innermost, 2}}; });
    const NestLoop& loop = nest_.loop(innermost);
    if (!recipe_.prefetched.empty())
      add([](Recipe& r) { r.prefetched.clear(); });
    else if (Names arrays = prefetchCandidates(); !arrays.empty())
      add([&](Recipe& r) { r.prefetched = arrays; });
    double bytes = 0;
    for (const NestAccess& use : nest_.accesses)
      if (use.inMemory && use.written) bytes += nest_.bytesTouchedBy(use.access);
    if (recipe_.vectorLoop == innermost && loop.stridedShare == 0 && !loop.accumulates &&
        bytes > static_cast<double>(machine_.caches.shareOfLastBytes()))
      add([](Recipe& r) { r.streams = !r.streams; });
    if (recipe_.vectorLoop == innermost && loop.unalignedIterations != 0)
      add([](Recipe& r) { r.aligns = !r.aligns; });
    if (!recipe_.parallelLoop.empty()) add([](Recipe& r) { r.grain *= 4; });
  }

  const Recipe& recipe_;
  const Nest& nest_;
  const Machine& machine_;
  Names order_;
  std::vector<Recipe> found_;
};

} // namespace

std::vector<Recipe> repairsOf(const Recipe& recipe, const Nest& nest) {
  std::vector<Recipe> repairs;
  const auto enabledBy = [&](Schedule enablers) {
    repairs.push_back(recipe);
    repairs.back().enablers = std::move(enablers);
  };
  const std::string& innermost = nest.loops.back().counter;
  if (recipe.orderIn(nest).back() != innermost) return repairs;
  const bool outerLanes = !recipe.vectorLoop.empty() && recipe.vectorLoop != innermost;
  if (nest.hasNeighbours && (recipe.jam > 1 || outerLanes)) {
    repairs.push_back(recipe);
    repairs.back().ownLoopsOnly = true;
  }
  if (outerLanes && nest.innermostHasElders) enabledBy({makeCommand("lift", innermost)});
  if (recipe.vectorLoop == innermost)
    if (const std::optional<Affine> crossing = crossingOf(nest, innermost))
      enabledBy({makeCommand("split", innermost, {*crossing + 1})});
  const std::string& inStep = outerLanes ? recipe.vectorLoop : recipe.jamLoop;
  const bool fillsRows = std::ranges::any_of(nest.accesses, [&](const NestAccess& use) {
    return use.written && use.inMemory && usesVariable(use.access, innermost);
  });
  if (!inStep.empty() && recipe.vectorLoop != innermost && fillsRows)
    for (const std::int64_t factor : {1, 2})
      enabledBy({makeCommand("skew", innermost, {Affine::of(inStep, factor)})});
  return repairs;
}

Names loneStreamsOf(const Nest& nest, const std::string& counter, const Machine& machine) {
  const auto cached = static_cast<double>(machine.caches.second().bytes);
  Names arrays;
  for (const NestAccess& use : nest.accesses) {
    const Access& access = use.access;
    const auto sharesArray = [&](const NestAccess& other) {
      return other.access.array == access.array;
    };
    if (use.inMemory && !access.indirect && nest.bytesTouchedBy(access) > 2 * cached &&
        std::abs(access.subscripts.back().factorOf(counter)) == 1 &&
        std::ranges::count_if(nest.accesses, sharesArray) == 1)
      arrays.push_back(access.array);
  }
  return arrays;
}

std::vector<Recipe> neighboursOf(const Recipe& recipe, const Nest& nest, const Machine& machine) {
  return Neighbourhood(recipe, nest, machine).all();
}

std::vector<Recipe> threadedFormsOf(const Recipe& recipe, const Nest& nest,
                                    const Machine& machine) {
  std::vector<Recipe> forms;
  if (machine.threads < 2) return forms;
  const auto add = [&](const std::string& loop, double iterations) {
    forms.push_back(recipe);
    forms.back().parallelLoop = loop;
    forms.back().grain = static_cast<std::int64_t>(
        std::clamp(std::ceil(operationsPerTask * iterations / nest.work), 1.0, 1e9));
  };
  double iterations = 1;
  for (const std::string& counter : recipe.orderIn(nest)) {
    iterations *= nest.loop(counter).trips;
    if (recipe.panelRows != 0 && counter == recipe.jamLoop) {
      add(recipe.vectorLoop, 1);
      add(counter + ".t", 1);
    } else if (std::ranges::count(recipe.blocks, counter, [](auto& b) { return b.first; }) != 0) {
      add(counter + ".t", 1);
    } else {
      const std::int64_t lanes = recipe.shape.width * recipe.shape.vectors;
      add(counter, iterations / static_cast<double>(counter == recipe.vectorLoop ? lanes
                                                    : counter == recipe.jamLoop  ? recipe.jam
                                                                                 : 1));
    }
  }
  return forms;
}

} // namespace loopswap
