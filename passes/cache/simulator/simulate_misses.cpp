#include "passes/cache/simulator/simulate_misses.h"

#include "passes/cache/index_data.h"
#include "passes/cache/simulator/address_replay.h"
#include "passes/cache/simulator/simulate_with_data.h"
#include "passes/cache/simulator/stretches.h"

#include <cmath>
#include <limits>
#include <utility>

namespace loopswap {
namespace model {
namespace {

/// The first stretches are evenly spaced, and the others go where those differ most.
constexpr int evenStretches = 5;
constexpr int aimedStretches = 3;
/// Blocks that no stretch met each get a short one of their own, the busiest first.
constexpr int mostExtraStretches = 8;
constexpr double extraStretchesPerBudget = 200;
/// Where an even stretch lies in its part of the call. The place varies about the middle, so that
/// the stretches do not all meet the same phase of an outer loop.
constexpr double placeInPartFrom = 0.4;
constexpr double placeInPartWidth = 0.2;
/// An extra stretch starts well inside its block's domain, but not on a line of symmetry.
constexpr double placeOfExtraStretch = 0.4;
/// At most this share of a stretch only warms the caches up. The stretch starts so much before its
/// position that the measured part covers the position.
constexpr double mostWarmUpShare = 0.6;
constexpr double shareBeforePosition = 0.7;
/// A level is warm once it has missed this many times its lines. That is tested after each round.
constexpr std::uint64_t fillsToWarmUp = 2;
constexpr int warmUpRounds = 16;
/// A replay stops at the end of a call, so a stretch is run in pieces and loses at most one there.
constexpr int piecesOfStretch = 8;
/// The work along a counter is estimated in this many slices, to find a position in a triangle.
constexpr int slices = 16;
/// Keeps a position inside the last iteration of a block.
constexpr double lastFraction = 0.999;
/// A level beyond the second is not reported if more than this share of its misses are doubtful.
constexpr double mostDoubtfulShare = 0.5;
/// Following index data takes about twice as long for each access.
constexpr double budgetShareWithData = 0.5;

double fractionOf(double x) { return x - std::floor(x); }

/// The address ranges that hold everything a call touches, without overlaps.
std::vector<ValueRange> extentsOf(const AddressProgram& program) {
  std::vector<ValueRange> all;
  for (const AccessBlock& block : program.blocks) {
    for (const Stream& stream : block.streams) {
      const ValueRange starts = stream.address.over(block.hulls);
      if (!starts.empty()) all.push_back({starts.first, starts.last + stream.bytes - 1});
    }
  }
  std::ranges::sort(all, {}, &ValueRange::first);
  std::vector<ValueRange> merged;
  for (const ValueRange& range : all) {
    if (merged.empty() || range.first > merged.back().last)
      merged.push_back(range);
    else
      merged.back().last = std::max(merged.back().last, range.last);
  }
  return merged;
}

/// A point of a domain, with about `fraction` of the work before its outermost iteration.
Point pointAt(const Domain& domain, double fraction) {
  Point point(domain.depth());
  for (std::size_t depth = 0; depth < domain.depth(); ++depth) {
    const ValueRange range = domain.range(depth, point);
    const auto valueAt = [&](double slice) {
      return range.first + std::floor(range.count() * slice / slices);
    };
    std::array<double, slices + 1> workBefore{};
    for (int slice = 0; slice < slices; ++slice) {
      point[depth] = valueAt(slice + 0.5);
      workBefore[slice + 1] = workBefore[slice] + domain.roughCount(depth + 1, point) + 1e-9;
    }
    const double wanted = fraction * workBefore.back();
    const auto slice =
        std::ranges::upper_bound(workBefore.begin(), workBefore.end() - 1, wanted) - 1;
    const double within = (wanted - slice[0]) / (slice[1] - slice[0]);
    point[depth] = valueAt(static_cast<double>(slice - workBefore.begin()) + within);
    fraction = fractionOf(fraction + goldenRatioStep);
  }
  return point;
}

class CallSimulator {
public:
  CallSimulator(const AddressProgram& program, const CacheGeometry& caches)
      : program_(program), extents_(extentsOf(program)), replay_(program, caches),
        result_(noMissesIn(caches, program.arrays)) {
    double guessed = 0;
    for (const AccessBlock& block : program.blocks) {
      const double runs = block.domain.count();
      accessesByBlock_.push_back(runs * static_cast<double>(block.streams.size()));
      result_.accesses += accessesByBlock_.back();
      guessed += runs * static_cast<double>(block.guessedStreams);
    }
    if (guessed > 0) result_.guessedShare = guessed / result_.accesses;
  }

  DetailedSimulation simulate(double budget) && {
    skipLevelsThatNeverEvict();
    if (2 * result_.accesses > budget || !simulateWhole(budget)) sample(budget);
    return std::move(result_);
  }

private:
  /// Fails if loops that touch little make a call much longer than its accesses suggest.
  bool simulateWhole(double budget) {
    if (!replay_.run(2 * budget)) return false;
    take();
    replay_.run(std::numeric_limits<double>::infinity());
    result_.accesses = 0;
    for (auto block = program_.blocks.begin(); const Tally& tally : take()) {
      addToArrays(*block++, tally, 1, result_.arrays);
      result_.accesses += tally.accesses;
      for (std::size_t level = 0; level < result_.levels.size(); ++level)
        result_.levels[level].misses += static_cast<double>(tally.misses[level]);
    }
    return true;
  }

  void sample(double budget) {
    if (result_.accesses <= 0) return;
    fillLevelsThatHoldEverything();
    Stretches stretches(accessesByBlock_);
    const double length = budget / (evenStretches + aimedStretches);
    for (int index = 0; index < evenStretches + aimedStretches; ++index) {
      const double position = index < evenStretches
                                  ? (index + placeInPartFrom +
                                     (placeInPartWidth * fractionOf(index * goldenRatioStep))) /
                                        evenStretches
                                  : stretches.leastCertainPosition();
      stretches.add(position, measureAround(position, length));
    }
    visitUnseenBlocks(stretches, budget / extraStretchesPerBudget);
    stretches.extrapolate(program_.blocks, result_);
  }

  Tallies measureAround(double position, double length) {
    emptyOtherLevels();
    seekFraction(std::max(0.0, position - (shareBeforePosition * length / result_.accesses)));
    runFor(length - warmUp(length * mostWarmUpShare));
    return take();
  }

  /// How many of a level's lines the extents could put in one set, or with 1 for `sets`, in all.
  [[nodiscard]] double mostLines(const LruSets& cache, std::uint64_t sets) const {
    double lines = 0;
    for (const ValueRange& extent : extents_)
      lines += extent.first < 0 || extent.last > 0x1p52
                   ? 0x1p52
                   : std::ceil(((extent.count() / static_cast<double>(cache.lineBytes())) + 2) /
                               static_cast<double>(sets));
    return lines;
  }

  void skipLevelsThatNeverEvict() {
    Hierarchy& caches = replay_.caches();
    for (std::size_t level = 1; level < caches.levels().size(); ++level)
      if (const LruSets& sets = caches.levels()[level].sets();
          mostLines(sets, sets.count()) <= static_cast<double>(sets.ways()))
        caches.assumeHits(level);
  }

  void fillLevelsThatHoldEverything() {
    for (const LruCache& level : replay_.caches().levels()) {
      const LruSets& cache = level.sets();
      holdsEverything_.push_back(mostLines(cache, 1) <= static_cast<double>(cache.lines()));
      if (!holdsEverything_.back()) continue;
      for (const ValueRange& extent : extents_)
        for (auto address = static_cast<std::uint64_t>(extent.first) & -cache.lineBytes();
             address <= static_cast<std::uint64_t>(extent.last); address += cache.lineBytes())
          cache.touch(address);
    }
  }

  /// What the last stretch left there would give hits that a real call does not have.
  void emptyOtherLevels() {
    for (std::size_t level = 0; level < holdsEverything_.size(); ++level)
      if (!holdsEverything_[level]) replay_.caches().levels()[level].clear();
  }

  void seekFraction(double fraction) {
    double rest = fraction * result_.accesses;
    std::size_t block = 0;
    for (; block + 1 < accessesByBlock_.size() && rest >= accessesByBlock_[block]; ++block)
      rest -= accessesByBlock_[block];
    const double within = std::min(rest / std::max(accessesByBlock_[block], 1.0), lastFraction);
    replay_.seek(block, pointAt(program_.blocks[block].domain, within));
  }

  /// Until the first two levels are full, or `limit` accesses; returns how many it took.
  double warmUp(double limit) {
    const std::size_t level = std::min<std::size_t>(1, result_.levels.size() - 2);
    std::uint64_t filled = 0;
    int round = 0;
    while (round < warmUpRounds) {
      runFor(limit / warmUpRounds);
      ++round;
      for (const Tally& tally : take()) filled += tally.misses[level];
      if (holdsEverything_[level] ||
          filled >= fillsToWarmUp * replay_.caches().levels()[level].sets().lines())
        break;
    }
    return limit * round / warmUpRounds;
  }

  /// Goes on into the next call if this one ends.
  void runFor(double accesses) {
    for (int piece = 0; piece < piecesOfStretch; ++piece) replay_.run(accesses / piecesOfStretch);
  }

  Tallies take() {
    Tallies tallies = replay_.takeTallies();
    for (const Tally& tally : tallies) result_.simulatedAccesses += tally.accesses;
    return tallies;
  }

  void visitUnseenBlocks(Stretches& stretches, double length) {
    std::vector<double> unseen = accessesByBlock_;
    for (int extra = 0; extra < mostExtraStretches; ++extra) {
      for (std::size_t block = 0; block < unseen.size(); ++block)
        if (stretches.hasSeen(block)) unseen[block] = 0;
      const auto busiest = std::ranges::max_element(unseen);
      if (std::exchange(*busiest, 0) <= 0) break;
      const auto block = static_cast<std::size_t>(busiest - unseen.begin());
      replay_.seek(block, pointAt(program_.blocks[block].domain, placeOfExtraStretch));
      replay_.run(length);
      stretches.addForUnseenBlocks(take());
    }
  }

  const AddressProgram& program_;
  std::vector<ValueRange> extents_;
  AddressReplay replay_;
  std::vector<double> accessesByBlock_;
  std::vector<bool> holdsEverything_;
  DetailedSimulation result_;
};

} // namespace
} // namespace model

std::size_t placeAmong(std::vector<SimulatedArray>& arrays, std::uint32_t line,
                       const std::string& array) {
  for (std::size_t place = 0; place < arrays.size(); ++place)
    if (arrays[place].line == line && arrays[place].array == array) return place;
  arrays.push_back({line, array});
  return arrays.size() - 1;
}

DetailedSimulation noMissesIn(const CacheGeometry& caches, std::vector<SimulatedArray> arrays) {
  DetailedSimulation simulation{.arrays = std::move(arrays)};
  for (const CacheLevel& level : caches.levels) simulation.levels.push_back({level.name});
  simulation.levels.push_back({caches.tlb.name});
  for (SimulatedArray& array : simulation.arrays) array.misses.resize(simulation.levels.size());
  return simulation;
}

DetailedSimulation simulateInDetail(const Tree& tree, const CacheGeometry& caches,
                                    std::span<const protocol::Word> inputs, double budget,
                                    std::span<const protocol::DataCopy> indexData) {
  if (hasIrregularAccesses(tree))
    if (auto simulation = model::simulateWithData(tree, caches, inputs, indexData,
                                                  budget * model::budgetShareWithData))
      return std::move(*simulation);
  const model::AddressProgram program = model::addressProgram(tree, inputs);
  return model::CallSimulator(program, caches).simulate(budget);
}

protocol::Simulation simulateMisses(const Tree& tree, const CacheGeometry& caches,
                                    std::span<const protocol::Word> inputs,
                                    std::span<const protocol::DataCopy> indexData) {
  const DetailedSimulation detailed =
      simulateInDetail(tree, caches, inputs, defaultSimulationBudget, indexData);
  protocol::Simulation simulation{.sampledShare = detailed.sampledShare,
                                  .guessedShare = detailed.guessedShare};
  for (const SimulatedArray& array : detailed.arrays)
    simulation.byArray.push_back({array.line, array.array});
  for (std::size_t index = 0; index < detailed.levels.size(); ++index) {
    const SimulatedLevel& level = detailed.levels[index];
    const bool isDoubtful = level.doubtful > level.misses * model::mostDoubtfulShare;
    if (level.level != "L1" && level.level != "L2" && isDoubtful) continue;
    simulation.misses.push_back({level.level, level.misses});
    if (level.samplingError > 0)
      simulation.samplingErrors.push_back({level.level, level.samplingError});
    for (auto reported = simulation.byArray.begin(); const SimulatedArray& array : detailed.arrays)
      (reported++)->simulated.push_back({level.level, array.misses[index]});
  }
  std::ranges::sort(simulation.byArray, {}, [](const protocol::ArrayMisses& entry) {
    return std::tie(entry.line, entry.array);
  });
  return simulation;
}

} // namespace loopswap
