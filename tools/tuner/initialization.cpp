#include "tools/tuner/initialization.h"

#include <algorithm>
#include <map>

namespace loopswap::tuner {
namespace {

/// These are shares of the time in all hot loops: the most that an initializing loop takes, and the
/// most that has passed when it ends.
constexpr double mostInitializingShare = 0.1;
constexpr double earlyShare = 0.25;

/// All shapes of a region count together. Otherwise the first panels of a factorization, which each
/// have a size of their own, would look like initialization.
struct RegionUse {
  std::uint64_t calls = 0;
  double totalNs = 0;
  double lastSeenNs = 0;
  bool onlyFills = true;
};

bool readsOnlyWhatItWrites(const protocol::Guard& guard) {
  return guard.coversAllAccesses &&
         std::ranges::all_of(guard.ranges, &protocol::ByteRange::written) && guard.rows.empty();
}

} // namespace

std::vector<bool> findInitialization(std::span<const capture::Capture> captures) {
  std::map<std::string, RegionUse> regions;
  std::vector<const capture::Capture*> all;
  for (const capture::Capture& capture : captures) {
    RegionUse& use = regions[capture.entry.key.region];
    use.calls += capture.calls;
    use.totalNs += capture.totalNs;
    use.lastSeenNs = std::max(use.lastSeenNs, capture.lastSeenNs);
    use.onlyFills &= readsOnlyWhatItWrites(capture.entry.description.guard);
    all.push_back(&capture);
  }
  const double totalNs = capture::timeInAll(all);
  std::erase_if(all, [&](const capture::Capture* capture) {
    return regions[capture->entry.key.region].calls <= capture::fewCalls;
  });
  const double repeatedNs = capture::timeInAll(all);

  std::vector<bool> initializes;
  for (const capture::Capture& capture : captures) {
    const RegionUse& use = regions[capture.entry.key.region];
    initializes.push_back(
        use.calls <= capture::fewCalls && use.totalNs < mostInitializingShare * totalNs &&
        use.lastSeenNs < earlyShare * totalNs && (use.onlyFills || repeatedNs > totalNs / 2));
  }
  return initializes;
}

} // namespace loopswap::tuner
