#include "passes/cache/simulator/stretches.h"

#include <cmath>
#include <numeric>

namespace loopswap::model {
namespace {

/// Before the first stretch and after the last, the miss rate is feared to change by this much.
constexpr double fearedChangeAtEnds = 0.3;
/// Even between stretches that agree, it is feared to change by this much, so wide gaps get filled.
constexpr double fearedChangeBetween = 0.02;
/// Changes are measured against at least this miss rate: a level that hardly misses is not worth
/// refining.
constexpr double leastMissRate = 1e-4;

double accessesOf(const Tallies& tallies) {
  double accesses = 0;
  for (const Tally& tally : tallies) accesses += tally.accesses;
  return std::max(accesses, 1.0);
}

} // namespace

void addToArrays(const AccessBlock& block, const Tally& tally, double scale,
                 std::vector<SimulatedArray>& arrays) {
  for (std::size_t stream = 0; stream < block.streams.size(); ++stream)
    for (std::size_t level = 0; level < tally.misses.size(); ++level)
      arrays[block.streams[stream].array].misses[level] +=
          scale * static_cast<double>(tally.missesOf(stream, level));
}

void Stretches::add(double position, Tallies tallies) {
  byPosition_.emplace(position, std::move(tallies));
}

void Stretches::addForUnseenBlocks(const Tallies& tallies) {
  for (std::size_t block = 0; block < tallies.size(); ++block)
    if (tallies[block].accesses > 0 && !hasSeen(block)) extras_[block] = tallies[block];
}

bool Stretches::hasSeen(std::size_t block) const {
  const auto meets = [&](const auto& stretch) { return stretch.second[block].accesses > 0; };
  return extras_.contains(block) || std::ranges::any_of(byPosition_, meets);
}

std::vector<double> Stretches::widths() const {
  std::vector<double> widths;
  double start = 0;
  for (auto stretch = byPosition_.begin(); stretch != byPosition_.end();) {
    const double position = stretch->first;
    const double end = ++stretch == byPosition_.end() ? 1 : (position + stretch->first) / 2;
    widths.push_back(end - start);
    start = end;
  }
  return widths;
}

template <typename Visit> void Stretches::forEachTally(const Visit& visit) const {
  const std::vector<double> shares = widths();
  for (auto share = shares.begin(); const auto& [position, tallies] : byPosition_) {
    const double weight = *share++ / accessesOf(tallies);
    for (std::size_t block = 0; block < tallies.size(); ++block)
      visit(block, tallies[block], weight);
  }
  for (const auto& [block, tally] : extras_) visit(block, tally, 1.0);
}

std::vector<double> Stretches::sampledAccesses() const {
  std::vector<double> accesses(accessesByBlock_.size());
  forEachTally([&](std::size_t block, const Tally& tally, double weight) {
    accesses[block] += weight * tally.accesses;
  });
  return accesses;
}

std::vector<double> Stretches::ratesOf(std::size_t level, Counter counter) const {
  std::vector<double> counts(accessesByBlock_.size());
  forEachTally([&](std::size_t block, const Tally& tally, double weight) {
    counts[block] += weight * static_cast<double>((tally.*counter)[level]);
  });
  const std::vector<double> accesses = sampledAccesses();
  for (std::size_t block = 0; block < counts.size(); ++block)
    if (accesses[block] > 0) counts[block] /= accesses[block];
  return counts;
}

/// Each block is scaled by its own number of accesses, which is known.
double Stretches::totalOf(const std::vector<double>& rates) const {
  return std::inner_product(rates.begin(), rates.end(), accessesByBlock_.begin(), 0.0);
}

std::vector<double> Stretches::deviationsOf(std::size_t level) const {
  const std::vector<double> rates = ratesOf(level, &Tally::misses);
  const double accesses = std::accumulate(accessesByBlock_.begin(), accessesByBlock_.end(), 0.0);
  const double meanRate = std::max(totalOf(rates) / accesses, leastMissRate);
  std::vector<double> deviations;
  for (const auto& [position, tallies] : byPosition_) {
    double excess = 0;
    for (std::size_t block = 0; block < rates.size(); ++block)
      excess += static_cast<double>(tallies[block].misses[level]) -
                (rates[block] * tallies[block].accesses);
    deviations.push_back(excess / accessesOf(tallies) / meanRate);
  }
  return deviations;
}

double Stretches::leastCertainPosition() const {
  std::vector<double> edges{0};
  for (const auto& [position, tallies] : byPosition_) edges.push_back(position);
  edges.push_back(1);
  std::vector<double> changes(edges.size() - 1, fearedChangeBetween);
  changes.front() = changes.back() = fearedChangeAtEnds;
  for (const std::size_t level : {0, 1}) {
    const std::vector<double> deviations = deviationsOf(level);
    for (std::size_t gap = 1; gap < deviations.size(); ++gap)
      changes[gap] += std::abs(deviations[gap] - deviations[gap - 1]);
  }
  for (std::size_t gap = 0; gap < changes.size(); ++gap)
    changes[gap] *= edges[gap + 1] - edges[gap];
  const auto worst = edges.begin() + (std::ranges::max_element(changes) - changes.begin());
  return (worst[0] + worst[1]) / 2;
}

void Stretches::extrapolate(std::span<const AccessBlock> blocks, DetailedSimulation& result) const {
  const std::vector<double> accesses = sampledAccesses();
  forEachTally([&](std::size_t block, const Tally& tally, double weight) {
    if (tally.accesses > 0)
      addToArrays(blocks[block], tally, weight * accessesByBlock_[block] / accesses[block],
                  result.arrays);
  });
  double sampled = 0;
  for (const auto& [position, tallies] : byPosition_) sampled += accessesOf(tallies);
  result.sampledShare = std::min(1.0, sampled / result.accesses);
  const std::vector<double> shares = widths();
  for (std::size_t level = 0; level < result.levels.size(); ++level) {
    SimulatedLevel& total = result.levels[level];
    total.misses = totalOf(ratesOf(level, &Tally::misses));
    total.doubtful = totalOf(ratesOf(level, &Tally::coldMisses));
    // The stretches follow any trend, so only the differences between neighbours are error.
    const std::vector<double> deviations = deviationsOf(level);
    for (std::size_t s = 1; s < deviations.size(); ++s)
      total.samplingError =
          std::hypot(total.samplingError, std::max(shares[s - 1], shares[s]) *
                                              (deviations[s] - deviations[s - 1]) / std::sqrt(2.0));
    total.samplingError *= std::max(total.misses, leastMissRate * result.accesses);
  }
}

} // namespace loopswap::model
