#include "passes/cache/simulator/hierarchy.h"

#include "passes/cache/simulator/eight_ways.h"

namespace loopswap::model {

Hierarchy::Hierarchy(const CacheGeometry& caches) : missingLevels_(caches.levels.size()) {
  for (const CacheLevel& level : caches.levels) levels_.emplace_back(level);
  levels_.emplace_back(caches.tlb);
#ifdef __x86_64__
  const auto suits = [&](std::size_t level) { return EightWays::suits(levels_[level].sets()); };
  hasEightWays_ = suits(0) && suits(1) && suits(levels_.size() - 1);
#endif
}

template <typename Sets>
[[gnu::always_inline]] inline void Hierarchy::touchInTurnsOn(std::span<const StridedAccess> strided,
                                                             std::uint64_t iterations,
                                                             Tally& tally) {
  // Copies, so that they can stay in registers while tags are stored.
  const Sets first(levels_[0].sets());
  const Sets second(levels_[1].sets());
  const Sets tlb(levels_.back().sets());
  const std::size_t rowLength = levels_.size();
  for (std::uint64_t iteration = 0; iteration < iterations; ++iteration) {
    Account account{tally, tally.bySource.data()};
    for (const StridedAccess& access : strided) {
      touchOn(first, second, tlb, access.address + (iteration * access.step), access.lastByte,
              account);
      account.ofSource += rowLength;
    }
  }
}

#ifdef __x86_64__
void Hierarchy::touchInTurnsOnEightWays(std::span<const StridedAccess> strided,
                                        std::uint64_t iterations, Tally& tally) {
  touchInTurnsOn<EightWays>(strided, iterations, tally);
}
#endif

void Hierarchy::touchInTurns(std::span<const StridedAccess> strided, std::uint64_t iterations,
                             Tally& tally) {
#ifdef __x86_64__
  if (hasEightWays_) return touchInTurnsOnEightWays(strided, iterations, tally);
#endif
  touchInTurnsOn<LruSets>(strided, iterations, tally);
}

void Hierarchy::missBeyondSecond(std::uint64_t address, Account account) {
  std::size_t level = 2;
  while (level < missingLevels_ && count(level, levels_[level].sets().touch(address), account))
    ++level;
}

} // namespace loopswap::model
