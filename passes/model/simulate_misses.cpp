#include "passes/model/simulate_misses.h"

#include "passes/model/replay.h"

#include <cmath>
#include <limits>
#include <utility>

namespace loopswap {
namespace model {
namespace {

constexpr int stretches = 4;
/// Blocks that no stretch met each get a short one of their own, the busiest first.
constexpr int mostExtraStretches = 8;

using Tallies = std::vector<Replay::Tally>;

double fractionOf(double x) { return x - std::floor(x); }

/// The address ranges that hold everything a call touches, without overlaps.
std::vector<Range> extentsOf(const AddressProgram& program) {
  std::vector<Range> all;
  for (const Block& block : program.blocks) {
    for (const Stream& stream : block.streams) {
      const Range starts = stream.address.over(block.hulls);
      if (!starts.empty()) all.push_back({starts.first, starts.last + stream.bytes - 1});
    }
  }
  std::ranges::sort(all, {}, &Range::first);
  std::vector<Range> merged;
  for (const Range& range : all) {
    if (merged.empty() || range.first > merged.back().last)
      merged.push_back(range);
    else
      merged.back().last = std::max(merged.back().last, range.last);
  }
  return merged;
}

/// A point of a domain, with about `fraction` of the work before its outermost iteration.
Point pointAt(const Domain& domain, double fraction) {
  constexpr int slices = 16;
  Point point(domain.depth());
  for (std::size_t depth = 0; depth < domain.depth(); ++depth) {
    const Range range = domain.range(depth, point);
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
    fraction = fractionOf(fraction + 0.618034);
  }
  return point;
}

class Simulator {
public:
  Simulator(const AddressProgram& program, const CacheGeometry& caches)
      : program_(program), replay_(program, caches) {
    for (const CacheLevel& level : caches.levels) result_.levels.push_back({level.name});
    result_.levels.push_back({caches.tlb.name});
    double guessed = 0;
    for (const Block& block : program.blocks) {
      const double runs = block.domain.count();
      accessesByBlock_.push_back(runs * static_cast<double>(block.streams.size()));
      result_.accesses += accessesByBlock_.back();
      guessed += runs * static_cast<double>(block.guessedStreams);
    }
    if (guessed > 0) result_.guessedShare = guessed / result_.accesses;
  }

  DetailedSimulation simulate(double budget) && {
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
    for (const Replay::Tally& tally : take()) {
      result_.accesses += tally.accesses;
      for (std::size_t level = 0; level < result_.levels.size(); ++level)
        result_.levels[level].misses += static_cast<double>(tally.misses[level]);
    }
    return true;
  }

  void sample(double budget) {
    if (result_.accesses <= 0) return;
    fillLevelsThatHoldEverything();
    std::vector<Tallies> measured;
    for (int stretch = 0; stretch < stretches; ++stretch) {
      emptyOtherLevels();
      seekFraction((stretch + 0.3 + (0.4 * fractionOf(stretch * 0.618034))) / stretches);
      const double length = budget / stretches;
      const double spent = warmUp(length / 2);
      runFor(length - spent);
      measured.push_back(take());
    }
    const Tallies pooled = withUnseenBlocks(pool(measured), budget / 200);
    extrapolate(pooled, measured);
  }

  void fillLevelsThatHoldEverything() {
    const std::vector<Range> extents = extentsOf(program_);
    for (LruCache& cache : replay_.caches()) {
      const auto lineBytes = static_cast<double>(cache.lineBytes());
      double lines = 0;
      for (const Range& extent : extents)
        lines +=
            extent.first < 0 || extent.last > 0x1p52 ? 0x1p52 : (extent.count() / lineBytes) + 2;
      holdsEverything_.push_back(lines <= static_cast<double>(cache.lines()));
      if (!holdsEverything_.back()) continue;
      for (const Range& extent : extents)
        for (auto address = static_cast<std::uint64_t>(extent.first) & -cache.lineBytes();
             address <= static_cast<std::uint64_t>(extent.last); address += cache.lineBytes())
          cache.touch(address);
    }
  }

  /// What the last stretch left there would give hits that a real call does not have.
  void emptyOtherLevels() {
    for (std::size_t level = 0; level < holdsEverything_.size(); ++level)
      if (!holdsEverything_[level]) replay_.caches()[level].clear();
  }

  void seekFraction(double fraction) {
    double rest = fraction * result_.accesses;
    std::size_t block = 0;
    for (; block + 1 < accessesByBlock_.size() && rest >= accessesByBlock_[block]; ++block)
      rest -= accessesByBlock_[block];
    const double within = std::min(rest / std::max(accessesByBlock_[block], 1.0), 0.999);
    replay_.seek(block, pointAt(program_.blocks[block].domain, within));
  }

  /// Until the first two levels are full, or `limit` accesses; returns how many it took.
  double warmUp(double limit) {
    constexpr int rounds = 16;
    const std::size_t level = std::min<std::size_t>(1, result_.levels.size() - 2);
    std::uint64_t filled = 0;
    int round = 0;
    while (round < rounds) {
      runFor(limit / rounds);
      ++round;
      for (const Replay::Tally& tally : take()) filled += tally.misses[level];
      if (holdsEverything_[level] || filled >= 2 * replay_.caches()[level].lines()) break;
    }
    return limit * round / rounds;
  }

  /// Goes on into the next call if this one ends.
  void runFor(double accesses) {
    constexpr int pieces = 8;
    for (int piece = 0; piece < pieces; ++piece) replay_.run(accesses / pieces);
  }

  Tallies take() {
    Tallies tallies = replay_.takeTallies();
    for (const Replay::Tally& tally : tallies) result_.simulatedAccesses += tally.accesses;
    return tallies;
  }

  static Tallies pool(const std::vector<Tallies>& measured) {
    Tallies pooled = measured[0];
    for (const Tallies& tallies : std::span(measured).subspan(1)) {
      for (std::size_t block = 0; block < pooled.size(); ++block) {
        pooled[block].accesses += tallies[block].accesses;
        for (std::size_t level = 0; level < pooled[block].misses.size(); ++level) {
          pooled[block].misses[level] += tallies[block].misses[level];
          pooled[block].coldMisses[level] += tallies[block].coldMisses[level];
        }
      }
    }
    return pooled;
  }

  Tallies withUnseenBlocks(Tallies pooled, double length) {
    std::vector<double> unseen = accessesByBlock_;
    for (int extra = 0; extra < mostExtraStretches; ++extra) {
      for (std::size_t block = 0; block < pooled.size(); ++block)
        if (pooled[block].accesses > 0) unseen[block] = 0;
      const auto busiest = std::ranges::max_element(unseen);
      if (std::exchange(*busiest, 0) <= 0) break;
      const auto block = static_cast<std::size_t>(busiest - unseen.begin());
      replay_.seek(block, pointAt(program_.blocks[block].domain, 0.4));
      replay_.run(length);
      Tallies tallies = take();
      for (std::size_t other = 0; other < pooled.size(); ++other)
        if (pooled[other].accesses == 0) pooled[other] = std::move(tallies[other]);
    }
    return pooled;
  }

  /// Scales each block by its own number of accesses, which is known.
  void extrapolate(const Tallies& pooled, const std::vector<Tallies>& measured) {
    double sampled = 0;
    for (const Replay::Tally& tally : pooled) sampled += tally.accesses;
    result_.sampledShare = std::min(1.0, sampled / result_.accesses);
    for (std::size_t level = 0; level < result_.levels.size(); ++level) {
      SimulatedLevel& total = result_.levels[level];
      std::vector<double> deviations(measured.size());
      for (std::size_t block = 0; block < pooled.size(); ++block) {
        if (pooled[block].accesses == 0) continue;
        const double scale = accessesByBlock_[block] / pooled[block].accesses;
        const auto misses = static_cast<double>(pooled[block].misses[level]);
        total.misses += scale * misses;
        total.doubtful += scale * static_cast<double>(pooled[block].coldMisses[level]);
        for (std::size_t stretch = 0; stretch < measured.size(); ++stretch) {
          const Replay::Tally& tally = measured[stretch][block];
          const double expected = misses * tally.accesses / pooled[block].accesses;
          deviations[stretch] += scale * (static_cast<double>(tally.misses[level]) - expected);
        }
      }
      for (const double deviation : deviations)
        total.samplingError = std::hypot(total.samplingError, deviation);
      total.samplingError *= std::sqrt(stretches / (stretches - 1.0));
    }
  }

  const AddressProgram& program_;
  Replay replay_;
  std::vector<double> accessesByBlock_;
  std::vector<bool> holdsEverything_;
  DetailedSimulation result_;
};

} // namespace
} // namespace model

DetailedSimulation simulateInDetail(const Tree& tree, const CacheGeometry& caches,
                                    std::span<const protocol::Word> inputs, double budget) {
  const model::AddressProgram program = model::addressProgram(tree, inputs);
  return model::Simulator(program, caches).simulate(budget);
}

protocol::Simulation simulateMisses(const Tree& tree, const CacheGeometry& caches,
                                    std::span<const protocol::Word> inputs) {
  const DetailedSimulation detailed = simulateInDetail(tree, caches, inputs);
  protocol::Simulation simulation{.sampledShare = detailed.sampledShare};
  for (const SimulatedLevel& level : detailed.levels)
    if (level.level == "L1" || level.level == "L2" || level.doubtful <= level.misses / 2)
      simulation.misses.push_back({level.level, level.misses});
  return simulation;
}

} // namespace loopswap
