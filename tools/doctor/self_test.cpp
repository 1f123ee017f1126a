#include "tools/doctor/self_test.h"

#include "passes/cache/analytic/predict_misses.h"
#include "passes/tree/parse.h"

#include <algorithm>
#include <ctime>
#include <fmt/format.h>
#include <random>
#include <sys/mman.h>
#include <system_error>
#include <utility>

namespace loopswap::doctor {
namespace {

constexpr std::int64_t overflowFactor = 4;
constexpr std::int64_t largestBuffer = std::int64_t{256} << 20;
constexpr std::size_t accessesPerWalk = 1'000'000;

/// Misses per access. A buffer that fits still loses some lines to the stack and to interrupts.
constexpr double mostMissesWhenFitting = 0.15;
/// Adaptive replacement keeps up to a quarter of a buffer that overflows.
constexpr double fewestMissesWhenOverflowing = 0.65;
/// Prefetchers add neighbouring lines, and page walks add their own.
constexpr double mostMissesWhenOverflowing = 3;

/// Zeroed words in pages of the base size.
class Buffer {
public:
  explicit Buffer(std::size_t bytes)
      : bytes_(bytes),
        pages_(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (pages_ == MAP_FAILED)
      throw std::system_error(errno, std::generic_category(), "cannot map a test buffer");
    madvise(pages_, bytes, MADV_NOHUGEPAGE);
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { munmap(pages_, bytes_); }

  [[nodiscard]] volatile std::size_t* words() const { return static_cast<std::size_t*>(pages_); }

private:
  std::size_t bytes_;
  void* pages_;
};

/// The words that a walk visits in one round, in order.
std::vector<std::size_t> stopsOf(const Walk& walk, const CacheGeometry& caches) {
  const auto wordsIn = [](std::int64_t bytes) {
    return static_cast<std::size_t>(bytes) / sizeof(std::size_t);
  };
  const std::size_t line = wordsIn(caches.levels[0].lineBytes);
  const std::size_t step = walk.pattern == Pattern::Pages ? wordsIn(caches.tlb.lineBytes) : line;
  std::vector<std::size_t> stops(std::max<std::size_t>(1, wordsIn(walk.bytes) / step));
  // Each page has its stop on another line, so that the stops do not all fall into one set.
  for (std::size_t stop = 0; stop < stops.size(); ++stop)
    stops[stop] = (stop * step) + (stop * line % step);
  if (walk.pattern == Pattern::Chase || walk.pattern == Pattern::Pages)
    std::ranges::shuffle(stops, std::mt19937_64(1));
  return stops;
}

} // namespace

std::vector<Walk> walksFor(const CacheGeometry& caches) {
  const auto overflowing = [](const CacheLevel& level) {
    return std::min(level.bytes * overflowFactor, largestBuffer);
  };
  std::vector<Walk> walks{{Pattern::Chase, caches.levels[0].bytes / overflowFactor},
                          {Pattern::Chase, caches.second().bytes}};
  for (const Pattern pattern : {Pattern::Chase, Pattern::Stream, Pattern::Store})
    for (const CacheLevel& level : caches.levels) walks.push_back({pattern, overflowing(level)});
  walks.push_back({Pattern::Pages, overflowing(caches.tlb)});
  return walks;
}

Walk measure(Walk walk, const CacheGeometry& caches, counters::Counters& counters) {
  const Buffer buffer(static_cast<std::size_t>(std::max(walk.bytes, caches.tlb.lineBytes)));
  volatile std::size_t* words = buffer.words();
  const std::vector<std::size_t> stops = stopsOf(walk, caches);
  // Each stop holds the next, so that they form one cycle.
  for (std::size_t stop = 0; stop < stops.size(); ++stop)
    words[stops[stop]] = stops[(stop + 1) % stops.size()];

  const std::size_t step = stops.size() > 1 ? stops[1] : 0;
  const std::size_t last = stops.back();
  std::size_t at = stops.front();
  const auto run = [&](std::size_t accesses) {
    for (std::size_t access = 0; access < accesses; ++access) {
      const std::size_t following = at == last ? 0 : at + step;
      if (walk.pattern == Pattern::Store) {
        words[std::exchange(at, following)] = following;
      } else {
        const std::size_t stored = words[at];
        at = walk.pattern == Pattern::Stream ? following : stored;
      }
    }
  };
  run(std::min(stops.size(), accessesPerWalk));

  const counters::Reading before = counters.read();
  // Processor time, so that a busy machine does not look like a slow cache.
  const std::clock_t start = std::clock();
  run(accessesPerWalk);
  const double ns = 1e9 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  walk.nsPerAccess = ns / accessesPerWalk;
  walk.countsPerAccess = counters.between(before, counters.read());
  if (walk.countsPerAccess)
    for (double& count : *walk.countsPerAccess) count /= accessesPerWalk;
  return walk;
}

// Every round visits the lines in the same order, so which order that is does not matter to a
// cache.
std::map<std::string, double> predictedMissesPerAccess(const Walk& walk,
                                                       const CacheGeometry& caches) {
  const std::int64_t line = caches.levels[0].lineBytes;
  const bool byPages = walk.pattern == Pattern::Pages;
  const std::int64_t stops =
      std::max<std::int64_t>(1, walk.bytes / (byPages ? caches.tlb.lineBytes : line));
  const std::int64_t step = line + (byPages ? caches.tlb.lineBytes : 0);
  const Tree round = parseTree(fmt::format(
      "array a i64 memory input 0 strides [{}] for i in 0 .. {} {{ a[i] = 0 }}", step, stops - 1));
  std::map<std::string, double> predicted;
  for (const auto& [level, misses] : predictOnHardware(round, caches, {{0}}).byLevel())
    predicted[level] = misses / static_cast<double>(stops);
  if (byPages) return {{caches.tlb.name, predicted.at(caches.tlb.name)}};
  if (walk.pattern == Pattern::Chase) predicted.erase(caches.tlb.name);
  return predicted;
}

CountCheck checkCount(double missesPerAccess, std::int64_t bufferBytes, const CacheLevel& level) {
  if (bufferBytes * overflowFactor <= level.bytes)
    return missesPerAccess < mostMissesWhenFitting ? CountCheck::Right : CountCheck::TooMany;
  if (bufferBytes < level.bytes * overflowFactor) return CountCheck::CannotTell;
  if (missesPerAccess < fewestMissesWhenOverflowing) return CountCheck::TooFew;
  return missesPerAccess > mostMissesWhenOverflowing ? CountCheck::TooMany : CountCheck::Right;
}

CountCheck checkCount(double missesPerAccess, const Walk& walk, const counters::Meter& meter,
                      const CacheGeometry& caches) {
  const bool isTlb = meter.level == caches.tlb.name;
  // A walk by pages touches few lines, and one by lines enters a page for many of them.
  if (isTlb != (walk.pattern == Pattern::Pages)) return CountCheck::CannotTell;
  if (isTlb) return checkCount(missesPerAccess, walk.bytes, caches.tlb);
  const auto level = std::ranges::find(caches.levels, meter.level, &CacheLevel::name);
  if (level == caches.levels.end()) return CountCheck::CannotTell;
  const CountCheck result = checkCount(missesPerAccess, walk.bytes, *level);
  const bool mayBeLeftOut =
      walk.pattern != Pattern::Chase && meter.prefetches != counters::Prefetches::Included;
  return result == CountCheck::TooFew && mayBeLeftOut ? CountCheck::CannotTell : result;
}

const char* nameOf(Pattern pattern) {
  constexpr std::array names{"random loads", "loads in order", "stores in order", "random pages"};
  return names.at(static_cast<std::size_t>(pattern));
}

const char* nameOf(CountCheck check) {
  constexpr std::array names{"ok", "TOO FEW", "TOO MANY", "cannot tell"};
  return names.at(static_cast<std::size_t>(check));
}

const char* nameOf(counters::Prefetches prefetches) {
  constexpr std::array names{"unknown", "included", "left out"};
  return names.at(static_cast<std::size_t>(prefetches));
}

} // namespace loopswap::doctor
