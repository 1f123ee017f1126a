#include "passes/plan/generators/starting_configs.h"

#include "passes/tree/lanes.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <ranges>
#include <utility>

namespace loopswap {
namespace {

/// Loops further out than this seldom change what the innermost code does.
constexpr std::size_t consideredLoops = 4;
constexpr std::int64_t longestFullUnroll = 9;
constexpr double mostUnrolledOperations = 400;
/// A longer body takes long to compile, so it is copied as seldom as possible.
constexpr double longestCopiedBody = 200;
constexpr double mostTransposingOperations = 800;
/// Wider transpositions and gathers of narrow elements compile slowly and gain little.
constexpr std::int64_t widestStridedLanes = 16;
/// Each block sends the rows and sums through memory again, which costs more than reading a block
/// of this size from the last level, in order.
constexpr std::int64_t leastBlockBytes = 2 << 20;
/// Among this many, a hardware prefetcher falls behind on the rows that are touched only once.
constexpr std::ptrdiff_t fewestAccessesToPrefetch = 6;
/// In shorter rows, the peeled iterations cost more than unaligned vectors do.
constexpr std::int64_t fewestVectorsToAlign = 24;

/// The size, a multiple of `unit`, that cuts `trips` into equal blocks of about `wanted`.
std::int64_t evenBlock(std::int64_t trips, std::int64_t wanted, std::int64_t unit) {
  const std::int64_t blocks = std::max<std::int64_t>(1, (trips + (wanted * 3 / 4)) / wanted);
  return ceilDivide(ceilDivide(trips, blocks), unit) * unit;
}

Names movedLast(Names order, const std::string& counter) {
  const auto moved = std::ranges::find(order, counter);
  std::rotate(moved, moved + 1, order.end());
  return order;
}

class ConfigGenerator : public std::enable_shared_from_this<ConfigGenerator> {
public:
  ConfigGenerator(const Nest& nest, const Machine& machine, Legalizer legalized)
      : nest_(nest), machine_(machine), legalized_(std::move(legalized)) {
    for (const NestLoop& loop : std::views::reverse(nest.loops))
      if (loop.mostTrips > 1 && (loops_.size() < consideredLoops || loop.stridedShare == 0))
        loops_.push_back(&loop);
  }

  std::vector<ConfigFamily> families() {
    std::vector<ConfigFamily> all;
    const auto add = [&](const auto& generate) {
      all.emplace_back([self = shared_from_this(), generate] {
        generate();
        if (!self->configs_.empty()) self->addWideVector(self->configs_.front());
        return std::exchange(self->configs_, {});
      });
    };
    if (loops_.empty()) return all;
    const std::vector<const NestLoop*> forLanes = loopsForLanes();
    add([this] { addFilters(); });
    add([this, forLanes] {
      for (const NestLoop* loop : forLanes)
        if (configs_.empty()) addPlainRegisterTile(*loop);
    });
    add([this] {
      if (byStride() != nest_.counters()) offer({.order = byStride()});
    });
    for (const NestLoop* loop : forLanes) {
      // The lanes then hold a copy of each variable, where an interchange would need all copies.
      const bool staysOutside = isLong(*loop) && loop != loops_.front();
      if (staysOutside) add([this, loop] { addOuterLanes(*loop); });
      add([this, loop] { addStreaming(*loop, movedLast(byStride(), loop->counter)); });
      add([this, loop] { addJammedStreaming(*loop, movedLast(byStride(), loop->counter)); });
      add([this, loop] {
        if (byStride() == nest_.counters() || loop != loops_.front()) return;
        addStreaming(*loop, nest_.counters());
        addJammedStreaming(*loop, nest_.counters());
      });
      if (!staysOutside) add([this, loop] { addOuterLanes(*loop); });
    }
    for (std::size_t outer = 1; outer < std::min<std::size_t>(loops_.size(), 3); ++outer)
      add([this, outer] { addScalarJam(*loops_[outer]); });
    return all;
  }

private:
  static bool isLong(const NestLoop& loop) { return loop.operations > longestCopiedBody; }

  /// Likeliest first.
  [[nodiscard]] std::vector<const NestLoop*> loopsForLanes() const {
    std::vector<const NestLoop*> loops = loops_;
    std::ranges::sort(loops, {}, [&](const NestLoop* loop) {
      return std::pair(loop->stridedShare + (loop->mostTrips < widthFor(nullptr) ? 0.6 : 0) +
                           (loop->invariantShare == 1 ? 2 : 0),
                       nest_.loops.data() - loop);
    });
    loops.resize(std::min<std::size_t>(loops.size(), 3));
    return loops;
  }

  const Names& byStride() {
    if (byStride_.empty()) byStride_ = memoryOrder();
    return byStride_;
  }

  bool offer(const NestConfig& config) {
    std::optional<NestConfig> legal = legalized_(config);
    if (legal) configs_.push_back(std::move(*legal));
    return legal.has_value();
  }

  [[nodiscard]] bool allows(const Names& order) const {
    return legalized_({.order = order}).has_value();
  }

  /// Under a mask that is not constant, strided lanes are gathered and scattered, which is slow
  /// everywhere. A long body takes one rather than be copied for each narrower vector. A loop of
  /// one and a half vectors needs no mask.
  [[nodiscard]] bool masksTail(const NestLoop& loop) const {
    const auto third = static_cast<std::uint64_t>(loop.mostTrips / 3);
    const bool endsInAHalf = loop.constantTrips && loop.mostTrips % 3 == 0 && third > 1 &&
                             std::has_single_bit(third) && loop.mostTrips < 2 * widthFor(nullptr);
    return machine_.target.cheapMasks && (loop.stridedShare == 0 || isLong(loop)) && !endsInAHalf;
  }

  [[nodiscard]] std::int64_t widthFor(const NestLoop* loop) const {
    const std::int64_t widest = machine_.target.vectorBytes.front() / nest_.elementBytes;
    if (loop == nullptr) return widest;
    const auto trips = static_cast<std::uint64_t>(loop->mostTrips);
    const auto fitting = masksTail(*loop) ? std::bit_ceil(trips) : std::bit_floor(trips);
    const std::int64_t width = std::min(widest, static_cast<std::int64_t>(fitting));
    return loop->stridedShare > 0 ? std::min(width, widestStridedLanes) : width;
  }

  /// Up to `wanted` copies of the body, fewer if it is long.
  [[nodiscard]] std::int64_t copies(std::int64_t wanted) const {
    const auto affordable = static_cast<std::int64_t>(48 / nest_.operations);
    return std::clamp<std::int64_t>(affordable, 1, wanted);
  }

  [[nodiscard]] VectorShape shapeFor(const NestLoop& loop, std::int64_t vectors) const {
    const std::int64_t width = widthFor(&loop);
    const std::int64_t all =
        masksTail(loop) ? ceilDivide(loop.mostTrips, width) : loop.mostTrips / width;
    return {width, std::clamp<std::int64_t>(all, 1, isLong(loop) ? 1 : vectors), masksTail(loop)};
  }

  /// Shortest strides innermost, among as many inner loops as may move. A loop that no access
  /// follows, as a time loop, stays outside.
  [[nodiscard]] Names memoryOrder() const {
    std::vector<const NestLoop*> sorted;
    sorted.reserve(nest_.loops.size());
    for (const NestLoop& loop : nest_.loops) sorted.push_back(&loop);
    auto movable = std::ranges::find_if(sorted, [&](const NestLoop* loop) {
      return loop->invariantShare < 1 && std::ranges::count(loops_, loop) != 0;
    });
    for (; movable != sorted.end(); ++movable) {
      std::vector<const NestLoop*> inner(movable, sorted.end());
      std::ranges::sort(inner, {}, [](const NestLoop* l) { return std::pair(-l->lines, l); });
      Names order = nest_.counters();
      std::ranges::transform(inner, order.end() - std::ssize(inner), &NestLoop::counter);
      if (allows(order)) return order;
    }
    return nest_.counters();
  }

  /// In one call, by the accesses that read nothing and come to each cell once.
  [[nodiscard]] std::int64_t bytesOnlyWritten() const {
    double bytes = 0;
    for (const NestAccess& use : nest_.accesses)
      if (use.inMemory && !use.read) bytes += nest_.bytesTouchedBy(use.access);
    const bool once = std::ranges::none_of(nest_.loops, &NestLoop::accumulates);
    return once ? static_cast<std::int64_t>(std::min(bytes, 1e18)) : 0;
  }

  /// The loop is innermost.
  [[nodiscard]] NestConfig streamingAlong(const NestLoop& loop, const Names& order) const {
    NestConfig plain{.order = order, .vectorLoop = loop.counter};
    plain.shape = shapeFor(loop, copies(loop.accumulates ? 4 : 2));
    plain.aligns =
        loop.stridedShare == 0 && loop.mostTrips >= fewestVectorsToAlign * plain.shape.width;
    if (std::ranges::count_if(nest_.accesses, &NestAccess::inMemory) >= fewestAccessesToPrefetch)
      plain.prefetched = loneStreamsOf(nest_, loop.counter, machine_.caches.second().bytes);
    return plain;
  }

  void addStreaming(const NestLoop& loop, const Names& order) {
    const NestConfig plain = streamingAlong(loop, order);
    if (!offer(plain)) return;
    // Such data would leave the caches before anybody reads it, so the stores need not fetch it.
    if (loop.stridedShare == 0 && bytesOnlyWritten() > machine_.caches.levels.back().bytes / 2) {
      NestConfig streaming = plain;
      streaming.streams = true;
      offer(streaming);
    }
  }

  /// The loop around the innermost is jammed to share loads.
  void addJammedStreaming(const NestLoop& loop, const Names& order) {
    const NestConfig plain = streamingAlong(loop, order);
    if (order.size() < 2 || !legalized_(plain)) return;
    const NestLoop& outer = nest_.loop(order[order.size() - 2]);
    NestConfig jammed = plain;
    jammed.jamLoop = outer.counter;
    jammed.shape.vectors = 1;
    if (loop.stridedShare > 0 && outer.mostTrips >= plain.shape.width) {
      addTransposing(jammed, loop, outer);
    } else {
      jammed.jam = std::min(outer.mostTrips, copies(4));
      if (jammed.jam > 1 && outer.invariantShare < 1) offer(jammed);
      // Further out, a loop that updates the same cells saves their loads and stores.
      if (order.size() < 3 || outer.accumulates || jammed.jam < 2) return;
      const NestLoop& updating = nest_.loop(order[order.size() - 3]);
      jammed.jamLoop = updating.counter;
      jammed.jam = std::min(updating.mostTrips, copies(4));
      if (updating.accumulates && updating.invariantShare < 1 && jammed.jam > 1) offer(jammed);
    }
  }

  /// Squares go through registers, a cache line on each side, in blocks that stay in the cache.
  void addTransposing(NestConfig config, const NestLoop& loop, const NestLoop& outer) {
    const std::int64_t perLine = machine_.caches.levels[0].lineBytes / nest_.elementBytes;
    config.jam = outer.mostTrips >= perLine && perLine <= 2 * config.shape.width && copies(16) == 16
                     ? perLine
                     : config.shape.width;
    config.prefetched = loneStreamsOf(nest_, loop.counter, machine_.caches.second().bytes);
    offer(config);
    const std::int64_t side = 8 * perLine;
    if (outer.mostTrips <= side || loop.mostTrips <= side) return;
    config.blockAnchor = outer.counter;
    config.blocks = {{outer.counter, side}, {loop.counter, side}};
    offer(config);
  }

  /// The nearest loop along which an operand that fills the lanes stays the same.
  [[nodiscard]] const NestLoop* sharingLoop(const NestLoop& lanes, const NestLoop& inner) const {
    const auto shares = [&](const NestLoop* loop) {
      return loop != &lanes && loop != &inner && loop->invariantShare < 1 &&
             std::ranges::any_of(
                 nest_.accesses,
                 [&](const NestAccess& use) {
                   return use.inMemory && usesVariable(use.access, lanes.counter) &&
                          usesVariable(use.access, inner.counter) &&
                          !usesVariable(use.access, loop->counter);
                 });
    };
    const auto found = std::ranges::find_if(loops_, shares);
    return found != loops_.end() ? *found : nullptr;
  }

  /// The short loops inside `counter`, innermost first, if unrolling them all is affordable.
  [[nodiscard]] Schedule fullUnrolls(const Names& order, const NestConfig& config) const {
    Schedule unrolls;
    double operations = nest_.operations * static_cast<double>(config.copies());
    for (const std::string& counter : std::views::reverse(order)) {
      const NestLoop& loop = nest_.loop(counter);
      operations *= static_cast<double>(loop.mostTrips);
      if (counter == config.vectorLoop || counter == config.jamLoop || !loop.constantTrips ||
          loop.mostTrips > longestFullUnroll || operations > mostUnrolledOperations)
        break;
      if (loop.mostTrips > 1) unrolls.emplace_back(command::Unroll{counter, loop.mostTrips});
    }
    return unrolls;
  }

  /// The loop to run inside the lanes of another: best one that accumulates.
  [[nodiscard]] const NestLoop& innermostUnder(const NestLoop& lanes) const {
    const auto accumulating = std::ranges::find_if(loops_, [&](const NestLoop* other) {
      return other != &lanes && other->accumulates && other->invariantShare < 1 &&
             allows(movedLast(nest_.counters(), other->counter));
    });
    return accumulating != loops_.end() ? **accumulating : *loops_.front();
  }

  /// The loop fills the lanes while another runs inside it.
  void addOuterLanes(const NestLoop& loop) {
    const NestLoop& inner = innermostUnder(loop);
    if (&inner == &loop) return;
    NestConfig config{.order = movedLast(nest_.counters(), inner.counter),
                      .vectorLoop = loop.counter};
    const bool strided = loop.stridedShare > 0;
    const bool longSum = inner.accumulates && inner.mostTrips > longestFullUnroll;
    const std::int64_t stridedVectors =
        std::min<std::int64_t>(2, widestStridedLanes / widthFor(&loop));
    const std::int64_t sums = std::ranges::count_if(nest_.accesses, [&](const NestAccess& use) {
      return use.written && !usesVariable(use.access, inner.counter);
    });
    const bool roomy = 8 * sums < machine_.target.vectorRegisters;
    const std::int64_t vectors = longSum && loop.constantTrips && roomy ? 8 : 4;
    config.shape = shapeFor(loop, copies(strided ? stridedVectors : vectors));
    config.appended = fullUnrolls(config.order, config);
    const double transposing = nest_.operations * static_cast<double>(config.shape.width);
    if (strided && config.appended.empty() && inner.mostTrips >= config.shape.width &&
        inner.stridedShare < 1 && transposing <= mostTransposingOperations) {
      // Transposing that much takes a second to compile, so the draft goes without.
      if (transposing > longestCopiedBody && !offer(config)) return;
      config.appended = {command::Unroll{inner.counter, config.shape.width}};
    }
    if (!offer(config)) return;
    if (strided && config.shape.width * nest_.elementBytes > Target::widestPlainBytes) {
      NestConfig narrower = config;
      narrower.shape.width /= 2;
      offer(narrower);
    }
    const NestLoop* rows = sharingLoop(loop, inner);
    if (rows == nullptr || isLong(loop)) {
      if (longSum && !strided && 2 * config.shape.vectors <= copies(vectors))
        addMoreSums(config, loop, inner, copies(vectors));
      return;
    }
    const std::size_t offered = configs_.size();
    addRegisterTiles(loop, *rows, inner);
    // Rows that cannot be jammed, as a time loop's, still share a packed operand.
    config.packing = Packing::Whole;
    if (configs_.size() == offered && inner.stridedShare > 0) offer(config);
  }

  /// Where the lanes' loop is too short to keep `sums` vectors going, the next one adds its own.
  void addMoreSums(NestConfig config, const NestLoop& loop, const NestLoop& inner,
                   std::int64_t sums) {
    const auto other = std::ranges::find_if(loops_, [&](const NestLoop* candidate) {
      return candidate != &loop && candidate != &inner && !candidate->accumulates;
    });
    if (other == loops_.end()) return;
    config.jamLoop = (*other)->counter;
    config.jam = std::min((*other)->mostTrips, sums / config.shape.vectors);
    offer(config);
  }

  /// A row needs a register for each vector of each sum and of each operand that the inner loop
  /// leaves as it is. The rows share those of the other operands.
  [[nodiscard]] std::int64_t rowsThatFit(const NestLoop& lanes, const NestLoop& inner,
                                         std::int64_t vectors) const {
    std::int64_t shared = nest_.operations > 3 ? 1 : 0;
    std::int64_t own = 0;
    for (const NestAccess& use : nest_.accesses) {
      const std::int64_t needed = usesVariable(use.access, lanes.counter) ? vectors : 1;
      if (!usesVariable(use.access, inner.counter))
        own += needed;
      else if (use.inMemory)
        shared += needed;
    }
    // The compiler spills if it has no room to schedule the loads.
    const std::int64_t registers = machine_.target.vectorRegisters;
    return (registers - std::max(shared, registers / 4)) / std::max(own, vectors);
  }

  /// As many accumulators as leave registers for one row of operands and one broadcast.
  [[nodiscard]] NestConfig registerTile(const NestLoop& loop, const NestLoop& rows,
                                        const NestLoop& inner) const {
    NestConfig config{.order = movedLast(nest_.counters(), inner.counter),
                      .vectorLoop = loop.counter};
    const std::int64_t registers = machine_.target.vectorRegisters;
    const bool allRows = rows.constantTrips && rows.mostTrips <= longestFullUnroll;
    config.shape =
        shapeFor(loop, allRows ? std::max<std::int64_t>(1, (registers - 1) / (rows.mostTrips + 1))
                       : rows.accumulates ? 2
                                          : 3);
    config.jamLoop = rows.counter;
    // Lanes that update strided cells cannot be packed, and each vector of them is many streams.
    if (rows.accumulates && loop.stridedShare > 0)
      config.shape = shapeFor(loop, 1);
    else if (!allRows && rowsThatFit(loop, inner, config.shape.vectors) < 3)
      config.shape = shapeFor(loop, 2);
    // Rows that update the same cells save more loads and stores than their spills cost.
    const std::int64_t fewest = allRows ? rows.mostTrips : rows.accumulates ? 4 : 2;
    config.jam =
        std::min(rows.mostTrips, std::max(fewest, rowsThatFit(loop, inner, config.shape.vectors)));
    config.appended = fullUnrolls(config.order, config);
    return config;
  }

  static bool fitsFewTiles(const NestLoop& rows, const NestConfig& tile) {
    return rows.mostTrips <= 2 * tile.jam;
  }

  static bool isOutside(const NestLoop& rows, const NestConfig& tile) {
    return std::ranges::find(tile.order, rows.counter) <
           std::ranges::find(tile.order, tile.vectorLoop);
  }

  [[nodiscard]] NestConfig inPanels(NestConfig tile, const NestLoop& loop, const NestLoop& rows,
                                    const NestLoop& inner) const {
    tile.packing = Packing::Panels;
    if (isOutside(rows, tile)) tile.panelRows = panelRowsFor(tile, loop, rows, inner);
    return tile;
  }

  /// Unrolling and blocks gain little more, and multiply the time that compiling takes.
  void addPlainRegisterTile(const NestLoop& loop) {
    if (loops_.size() < 3 || isLong(loop) || loop.accumulates) return;
    const NestLoop& inner = innermostUnder(loop);
    const NestLoop* rows = &inner != &loop ? sharingLoop(loop, inner) : nullptr;
    if (rows == nullptr || !inner.accumulates) return;
    NestConfig tile = registerTile(loop, *rows, inner);
    tile.onlyForDraft = true;
    // Each of a triangle's edges is a copy of the tile, and with one vector it has fewer.
    if (!loop.constantTrips) tile.shape.vectors = 1;
    offer(fitsFewTiles(*rows, tile) ? tile : inPanels(tile, loop, *rows, inner));
  }

  void addRegisterTiles(const NestLoop& loop, const NestLoop& rows, const NestLoop& inner) {
    NestConfig config = registerTile(loop, rows, inner);
    if (fitsFewTiles(rows, config)) {
      offer(config);
      return;
    }
    if (config.appended.empty() && inner.constantTrips && inner.mostTrips >= 32 && copies(12) == 12)
      config.appended = {command::Unroll{inner.counter, inner.mostTrips % 4 == 2 ? 2 : 4}};
    config.packing = Packing::Whole;
    if (!offer(config)) return;
    addBlocks(config, loop, rows, inner);
    config = inPanels(config, loop, rows, inner);
    offer(config);
    // Rows that the inner loop walks across touch a line in every iteration, and few of those stay.
    const std::int64_t depth =
        machine_.caches.levels[0].bytes / machine_.caches.levels[0].lineBytes / 4;
    if (!isOutside(rows, config) || inner.stridedShare <= 0.5 || !inner.constantTrips ||
        inner.mostTrips < 2 * depth)
      return;
    config.blockAnchor = loop.counter;
    config.blocks = {{inner.counter, evenBlock(inner.mostTrips, depth, 4)}};
    // A triangle's edge then stays in the cache as it is, and takes fewest passes in masked lanes.
    config.packsEdges = false;
    config.shape.maskedTail |= !loop.constantTrips;
    offer(config);
  }

  /// A packed block stays in the cache, and one strip of rows in its first level, while the sums
  /// pass by in the order of their memory.
  void addBlocks(NestConfig config, const NestLoop& loop, const NestLoop& rows,
                 const NestLoop& inner) {
    const std::vector<CacheLevel>& levels = machine_.caches.levels;
    const std::int64_t room = machine_.caches.second().bytes * 3 / 4 / nest_.elementBytes;
    if (!loop.constantTrips || !inner.constantTrips || !inner.accumulates ||
        loop.mostTrips <= room / inner.mostTrips)
      return;
    const auto first = std::ranges::find(config.order, rows.counter);
    const auto second = std::ranges::find(config.order, loop.counter);
    if (second < first) std::iter_swap(first, second);
    const std::int64_t depth =
        evenBlock(inner.mostTrips, levels[0].bytes / 16 / nest_.elementBytes, 4);
    const std::int64_t lanes = config.lanes();
    const std::int64_t block =
        std::max(room, std::min(leastBlockBytes, levels.back().bytes / 16) / nest_.elementBytes);
    const std::int64_t width = evenBlock(loop.mostTrips, std::max(lanes, block / depth), lanes);
    if (width < loop.mostTrips) config.blocks.push_back({loop.counter, width});
    if (depth < inner.mostTrips) config.blocks.push_back({inner.counter, depth});
    if (config.blocks.empty()) return;
    config.blockAnchor = rows.counter;
    config.packing = Packing::Blocks;
    offer(config);
    config.packsRows = true;
    offer(config);
  }

  /// A triangle wants short panels, as their edges are slower; a rectangle wants all the rows that
  /// stay in the last cache while it sweeps them.
  [[nodiscard]] std::int64_t panelRowsFor(const NestConfig& config, const NestLoop& loop,
                                          const NestLoop& rows, const NestLoop& inner) const {
    const std::int64_t lanes = config.lanes();
    const std::int64_t unit = std::min(config.jam * lanes, 4 * std::lcm(config.jam, lanes));
    const std::int64_t cached =
        machine_.caches.shareOfLastBytes() / nest_.elementBytes / inner.mostTrips;
    const std::int64_t wanted = loop.constantTrips && inner.constantTrips
                                    ? std::min(cached, rows.mostTrips + unit - 1)
                                    : std::min(cached, rows.mostTrips / 10);
    return std::max<std::int64_t>(1, wanted / unit) * unit;
  }

  /// For exact vector math, one vector fills as many registers as the length of the body allows.
  void addWideVector(NestConfig config) {
    if (config.vectorLoop.empty() || config.jam > 1 || !config.appended.empty()) return;
    const NestLoop& loop = nest_.loop(config.vectorLoop);
    const auto registers =
        static_cast<std::int64_t>(std::min(8.0, mostUnrolledOperations / loop.operations));
    const std::int64_t most = std::min(loop.stridedShare > 0 ? widestStridedLanes : loop.mostTrips,
                                       std::min(loop.mostTrips, registers * config.shape.width));
    std::int64_t width = config.shape.width;
    while (2 * width <= most && nest_.callsExactMath(2 * width, machine_.target)) width *= 2;
    if (width == config.shape.width) return;
    config.shape = {width, 1, config.shape.maskedTail};
    config.aligns = false;
    // It is the likelier winner, so it goes first.
    if (offer(config)) std::rotate(configs_.begin(), configs_.end() - 1, configs_.end());
  }

  /// Only timing can tell how many pairs pass the test, and how many rows there are to fill lanes.
  void addFilters() {
    const NestLoop& columns = nest_.loops.back();
    if (!nest_.hasCutoffTest || columns.mostTrips > mostFilteredColumns) return;
    const std::int64_t words = machine_.target.vectorBytes.front() / bytesOf(Type::I64);
    for (const std::int64_t vectors : {2, 1, 4})
      offer({.appended = {command::Filter{columns.counter, vectors * words}}});
  }

  /// Independent chains side by side hide each other's latency.
  void addScalarJam(const NestLoop& loop) {
    const auto factor = static_cast<std::int64_t>(nest_.operations > 12 ? 4 : 6);
    if (nest_.operations < 100 && loop.invariantShare < 1)
      offer({.jamLoop = loop.counter, .jam = std::min(loop.mostTrips, factor)});
  }

  const Nest& nest_;
  const Machine& machine_;
  Legalizer legalized_;
  std::vector<const NestLoop*> loops_; ///< Innermost first.
  Names byStride_;                     ///< Empty until it is needed.
  std::vector<NestConfig> configs_;    ///< Of the family at hand.
};

} // namespace

std::vector<ConfigFamily> startingConfigs(const Nest& nest, const Machine& machine,
                                          Legalizer legalized) {
  return std::make_shared<ConfigGenerator>(nest, machine, std::move(legalized))->families();
}

} // namespace loopswap
