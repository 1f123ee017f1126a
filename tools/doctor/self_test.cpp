#include "tools/doctor/self_test.h"

#include <algorithm>
#include <ctime>
#include <numeric>
#include <random>

namespace loopswap::doctor {
namespace {

constexpr std::int64_t overflowFactor = 4;
constexpr std::int64_t largestBuffer = std::int64_t{256} << 20;
constexpr std::size_t loadsPerWalk = 1'000'000;

/// Misses per load. A buffer that fits still loses some lines to the stack and to interrupts.
constexpr double mostMissesWhenFitting = 0.15;
/// Adaptive replacement keeps up to a quarter of a buffer that overflows.
constexpr double fewestMissesWhenOverflowing = 0.65;
/// Prefetchers add neighbouring lines, and page walks add their own.
constexpr double mostMissesWhenOverflowing = 3;

/// The first word of each line holds the index of the next line's; together they form one cycle.
std::vector<std::size_t> randomCycle(std::size_t lines, std::size_t wordsPerLine) {
  std::vector<std::size_t> order(lines);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, std::mt19937_64(1));
  std::vector<std::size_t> words(lines * wordsPerLine);
  for (std::size_t i = 0; i < lines; ++i)
    words[order[i] * wordsPerLine] = order[(i + 1) % lines] * wordsPerLine;
  return words;
}

std::size_t follow(const volatile std::size_t* words, std::size_t at, std::size_t loads) {
  for (std::size_t load = 0; load < loads; ++load) at = words[at];
  return at;
}

} // namespace

std::vector<std::int64_t> walkSizesFor(const CacheGeometry& caches) {
  std::vector<std::int64_t> sizes{caches.levels[0].bytes / overflowFactor};
  for (const CacheLevel& level : caches.levels)
    sizes.push_back(std::min(level.bytes * overflowFactor, largestBuffer));
  return sizes;
}

Walk walkBuffer(std::int64_t bytes, std::int64_t lineBytes, counters::Counters& counters) {
  const auto lines = static_cast<std::size_t>(std::max<std::int64_t>(1, bytes / lineBytes));
  const std::vector<std::size_t> words =
      randomCycle(lines, static_cast<std::size_t>(lineBytes) / sizeof(std::size_t));
  const std::size_t warm = follow(words.data(), 0, std::min(lines, loadsPerWalk));

  const counters::Reading before = counters.read();
  // Processor time, so that a busy machine does not look like a slow cache.
  const std::clock_t start = std::clock();
  follow(words.data(), warm, loadsPerWalk);
  const double ns = 1e9 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  Walk walk{bytes, ns / loadsPerWalk, counters.between(before, counters.read())};
  if (walk.countsPerLoad)
    for (double& count : *walk.countsPerLoad) count /= loadsPerWalk;
  return walk;
}

CountCheck checkCount(double missesPerLoad, std::int64_t bufferBytes, const CacheLevel& level) {
  if (bufferBytes * overflowFactor <= level.bytes)
    return missesPerLoad < mostMissesWhenFitting ? CountCheck::Right : CountCheck::TooMany;
  if (bufferBytes < level.bytes * overflowFactor) return CountCheck::CannotTell;
  if (missesPerLoad < fewestMissesWhenOverflowing) return CountCheck::TooFew;
  return missesPerLoad > mostMissesWhenOverflowing ? CountCheck::TooMany : CountCheck::Right;
}

} // namespace loopswap::doctor
