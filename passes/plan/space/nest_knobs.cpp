// The knobs of a nest. Each function lists the neighbours along one knob, and the table at the end
// declares it.
#include "passes/plan/space/knobs.h"
#include "passes/tree/lanes.h"

#include <algorithm>
#include <ranges>

namespace loopswap {
namespace {

void resizeBlocks(NestVariation& at) {
  constexpr std::int64_t smallestBlock = 8;
  const std::vector<CacheBlock>& blocks = at.config.blocks;
  for (std::size_t index = 0; index < blocks.size(); ++index) {
    const std::int64_t size = blocks[index].size;
    if (2 * size < at.nest.loop(blocks[index].loop).mostTrips)
      at.add([&](NestConfig& c) { c.blocks[index].size = 2 * size; });
    if (blocks.size() > 1)
      at.add([&](NestConfig& c) { c.blocks.erase(c.blocks.begin() + std::ptrdiff_t(index)); });
    if (size / 2 >= smallestBlock) at.add([&](NestConfig& c) { c.blocks[index].size = size / 2; });
  }
}

/// Blocks the innermost loop, so that what it shares with the next outer iteration stays in the
/// first level; or the one around it, for a stencil's planes.
void addBlock(NestVariation& at) {
  constexpr std::int64_t planeRows = 16;
  const Names& order = at.order;
  if (!at.config.blocks.empty() || order.size() < 2) return;
  const auto block = [&](const std::string& loop, std::int64_t size, const std::string& anchor) {
    if (2 * at.nest.loop(loop).mostTrips <= 3 * size) return;
    at.add([&](NestConfig& c) {
      c.blockAnchor = anchor;
      c.blocks = {{loop, size}};
    });
  };
  const std::int64_t inFirstLevel = at.machine.caches.levels[0].bytes / at.nest.elementBytes;
  const std::string& lanes = at.config.vectorLoop;
  if (!lanes.empty() && lanes != order.back()) {
    block(order.back(), std::max<std::int64_t>(8, inFirstLevel * 3 / 4 / at.config.lanes()), lanes);
    return;
  }
  block(order.back(), inFirstLevel / 8, order.end()[-2]);
  if (order.size() > 2) block(order.end()[-2], planeRows, order.end()[-3]);
}

void changeVectorCount(NestVariation& at) {
  const std::int64_t vectors = at.config.shape.vectors;
  if (at.config.vectorLoop.empty()) return;
  for (const std::int64_t other : std::set{vectors * 2, vectors / 2, vectors - 1, vectors + 1})
    at.add([&](NestConfig& c) {
      // A register tile keeps its number of accumulators as it changes shape.
      if (c.jam > 1 && other > 0 && at.order.back() != c.vectorLoop) c.jam = c.copies() / other;
      c.shape.vectors = other;
    });
}

void changeVectorWidth(NestVariation& at) {
  const VectorShape& shape = at.config.shape;
  const std::int64_t elementBytes = at.nest.elementBytes;
  if (at.config.vectorLoop.empty()) return;
  for (const std::int64_t bytes : at.machine.target.vectorBytes)
    if (bytes / elementBytes != shape.width)
      at.add([&](NestConfig& c) { c.shape.width = bytes / elementBytes; });
  for (const std::int64_t width : {2 * shape.width, shape.width / 2})
    if (width * elementBytes > at.machine.target.vectorBytes.front() &&
        at.nest.callsExactMath(width, at.machine.target))
      at.add([&](NestConfig& c) { c.shape = {width, 1, shape.maskedTail}; });
  // Narrower elements beside the main ones then fill a register too.
  if (at.nest.narrowestBytes < elementBytes &&
      shape.width * elementBytes == at.machine.target.vectorBytes.front())
    at.add([&](NestConfig& c) {
      c.shape = {2 * shape.width, ceilDivide(shape.vectors, 2), shape.maskedTail};
    });
}

void toggleMaskedTail(NestVariation& at) {
  if (at.config.vectorLoop.empty()) return;
  const NestLoop& loop = at.nest.loop(at.config.vectorLoop);
  if (!loop.constantTrips || loop.mostTrips % at.config.shape.width > 1)
    at.add([](NestConfig& c) { c.shape.maskedTail = !c.shape.maskedTail; });
}

void changeJamFactor(NestVariation& at) {
  const std::int64_t jam = at.config.jam;
  if (at.config.jamLoop.empty()) return;
  for (const std::int64_t other :
       std::set<std::int64_t>{jam * 2, jam / 2, jam + 2, jam - 2, jam - 1, 2})
    if (other != jam) at.add([&](NestConfig& c) { c.jam = other; });
}

/// Packing makes an operand contiguous along any loop, so one that moves the same accesses can
/// fill the lanes instead, and its length may suit them better.
void changeVectorLoop(NestVariation& at) {
  const NestConfig& config = at.config;
  const std::string& lanes = config.vectorLoop;
  if (lanes.empty() || lanes == at.order.back() || !config.blocks.empty() || config.panelRows != 0)
    return;
  for (const std::string& loop : at.order | std::views::take(at.order.size() - 1)) {
    const auto movesAlike = [&](const NestAccess& use) {
      return !use.inMemory || usesVariable(use.access, loop) == usesVariable(use.access, lanes);
    };
    if (loop != lanes && loop != config.jamLoop && !config.isUnrolled(loop) &&
        std::ranges::all_of(at.nest.accesses, movesAlike))
      at.add([&](NestConfig& c) {
        c.vectorLoop = loop;
        c.packing = Packing::Whole;
        c.shape.maskedTail &= at.nest.loop(loop).stridedShare == 0;
      });
  }
}

/// Any loop nearby may be jammed, in place of the one that is, unless a packed tile rests on that.
void changeJammedLoop(NestVariation& at) {
  constexpr std::size_t mostLoopsTried = 3;
  // This bounds all the vectors side by side.
  constexpr std::int64_t mostJammedBytes = 256;
  const NestConfig& config = at.config;
  if (config.packing != Packing::None) return;
  const std::int64_t mostCopies = mostJammedBytes / at.machine.target.vectorBytes.front();
  std::size_t tried = 0;
  for (const std::string& loop : at.order | std::views::reverse | std::views::drop(1)) {
    if (loop == config.vectorLoop || loop == config.jamLoop || config.isUnrolled(loop) ||
        at.nest.loop(loop).invariantShare == 1 || ++tried > mostLoopsTried)
      continue;
    for (const std::int64_t factor : {2, 4})
      at.add([&](NestConfig& c) {
        c.jamLoop = loop;
        c.jam = factor;
        c.shape.vectors = std::min(c.shape.vectors, mostCopies / factor);
      });
  }
}

void changePacking(NestVariation& at) {
  const NestConfig& config = at.config;
  if (config.packing == Packing::Whole) at.add([](NestConfig& c) { c.packing = Packing::None; });
  if (config.packing == Packing::None && !config.vectorLoop.empty() &&
      at.innermost().stridedShare > 0)
    at.add([](NestConfig& c) { c.packing = Packing::Whole; });
  if (config.packing == Packing::Blocks || config.panelRows != 0)
    at.add([](NestConfig& c) { c.packsRows = !c.packsRows; });
  if (config.panelRows == 0) return;
  if (config.packing == Packing::Panels && !at.nest.loop(config.vectorLoop).constantTrips)
    at.add([](NestConfig& c) { c.packsEdges = !c.packsEdges; });
  at.add([](NestConfig& c) {
    c.packing = c.packing == Packing::Whole ? Packing::Panels : Packing::Whole;
  });
}

void resizePanels(NestVariation& at) {
  const std::int64_t rows = at.config.panelRows;
  if (rows == 0) return;
  if (rows < at.nest.loop(at.config.jamLoop).mostTrips)
    at.add([](NestConfig& c) { c.panelRows *= 2; });
  for (const std::int64_t divisor : {2, 4})
    if (rows / divisor >= 4 * at.config.jam)
      at.add([&](NestConfig& c) { c.panelRows = rows / divisor / c.jam * c.jam; });
}

void toggleUnrolling(NestVariation& at) {
  constexpr std::int64_t fewestTrips = 16;
  constexpr double mostOperations = 80;
  const NestLoop& loop = at.innermost();
  // Loops are unrolled from the innermost outward, so this takes the outermost back.
  if (std::ranges::any_of(at.order, [&](auto& each) { return at.config.isUnrolled(each); }))
    at.add([](NestConfig& c) {
      const auto last = std::find_if(c.appended.rbegin(), c.appended.rend(), [](auto& command) {
        return std::holds_alternative<command::Unroll>(command);
      });
      c.appended.erase(last.base() - 1);
    });
  else if (loop.counter != at.config.vectorLoop && loop.mostTrips >= fewestTrips &&
           at.nest.operations * static_cast<double>(at.config.copies()) < mostOperations)
    at.add([&](NestConfig& c) { c.appended.emplace_back(command::Unroll{loop.counter, 2}); });
}

Names arraysWorthPrefetching(const NestVariation& at) {
  constexpr std::int64_t fewestTrips = 64;
  const NestLoop& loop = at.innermost();
  const std::string& lanes = at.config.vectorLoop;
  if (at.config.packing != Packing::None || loop.mostTrips < fewestTrips) return {};
  if (loop.stridedShare == 0)
    return loneStreamsOf(at.nest, loop.counter, at.machine.caches.second().bytes);
  std::set<std::string> read;
  for (const NestAccess& use : at.nest.accesses)
    if (use.inMemory && !use.written && usesVariable(use.access, loop.counter) &&
        (lanes.empty() || usesVariable(use.access, lanes)))
      read.insert(use.access.array);
  return {read.begin(), read.end()};
}

void togglePrefetching(NestVariation& at) {
  if (!at.config.prefetched.empty())
    at.add([](NestConfig& c) { c.prefetched.clear(); });
  else if (const Names arrays = arraysWorthPrefetching(at); !arrays.empty())
    at.add([&](NestConfig& c) { c.prefetched = arrays; });
}

void toggleStreamingStores(NestVariation& at) {
  const NestLoop& loop = at.innermost();
  double bytes = 0;
  for (const NestAccess& use : at.nest.accesses)
    if (use.inMemory && use.written) bytes += at.nest.bytesTouchedBy(use.access);
  if (at.config.vectorLoop == loop.counter && loop.stridedShare == 0 && !loop.accumulates &&
      bytes > static_cast<double>(at.machine.caches.shareOfLastBytes()))
    at.add([](NestConfig& c) { c.streams = !c.streams; });
}

void toggleAlignment(NestVariation& at) {
  if (at.config.vectorLoop == at.order.back() && at.innermost().unalignedIterations != 0)
    at.add([](NestConfig& c) { c.aligns = !c.aligns; });
}

void enlargeTasks(NestVariation& at) {
  if (!at.config.parallel.counter.empty()) at.add([](NestConfig& c) { c.grain *= 4; });
}

} // namespace

std::vector<NestKnob> nestKnobs() {
  return {
      {"blocks", resizeBlocks},
      {"blocks", addBlock},
      {"lanes", changeVectorCount},
      // Wide vectors slow some processors down.
      {.family = "lanes", .vary = changeVectorWidth, .needsMeasuring = true},
      {.family = "tail", .vary = toggleMaskedTail, .seldomMatters = true},
      {"jam factor", changeJamFactor},
      {"vector loop", changeVectorLoop},
      {"jammed loop", changeJammedLoop},
      {"details", changePacking},
      {"blocks", resizePanels},
      {"details", toggleUnrolling},
      {"details", togglePrefetching},
      {"details", toggleStreamingStores},
      {"details", toggleAlignment},
      {"details", enlargeTasks},
  };
}

} // namespace loopswap
