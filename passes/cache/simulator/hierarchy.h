#pragma once

#include "passes/cache/simulator/lru_cache.h"

#include <span>

namespace loopswap::model {

/// By level, the TLB last.
struct Tally {
  double accesses = 0;
  std::vector<std::uint64_t> misses;
  std::vector<std::uint64_t> coldMisses; ///< Part of `misses`.
};

/// An access in a loop, which moves by `step` bytes in each iteration.
struct StridedAccess {
  std::uint64_t address = 0;
  std::uint64_t step = 0;
  std::uint64_t lastByte = 0;
};

/// The cache levels, each fed the misses of the one before, and the TLB.
class Hierarchy {
public:
  explicit Hierarchy(const CacheGeometry& caches);

  /// Touches the bytes from `address` to `address + lastByte`.
  [[gnu::always_inline]] void touch(std::uint64_t address, std::uint64_t lastByte, Tally& tally) {
    touchOn(levels_[0].sets(), levels_[1].sets(), levels_.back().sets(), address, lastByte, tally);
  }

  void touchInTurns(std::span<const StridedAccess> strided, std::uint64_t iterations, Tally& tally);

  /// From now on this level, which is not the first, is taken to hit without being asked.
  void assumeHits(std::size_t level) {
    if (level + 1 == levels_.size())
      tlbMisses_ = false;
    else
      missingLevels_ = std::min(missingLevels_, level);
  }

  [[nodiscard]] Tally emptyTally() const {
    const std::vector<std::uint64_t> none(levels_.size());
    return {0, none, none};
  }
  std::vector<LruCache>& levels() { return levels_; }

private:
  /// Returns whether it was a miss.
  static bool count(std::size_t level, LookupResult outcome, Tally& tally) {
    if (outcome == LookupResult::Hit) return false;
    ++tally.misses[level];
    if (outcome == LookupResult::ColdMiss) ++tally.coldMisses[level];
    return true;
  }

  /// The TLB is asked only after a miss: a page is hardly ever evicted while one of its lines
  /// stays in L1.
  template <typename Sets>
  [[gnu::always_inline]] void touchOn(const Sets& first, const Sets& second, const Sets& tlb,
                                      std::uint64_t address, std::uint64_t lastByte, Tally& tally) {
    const std::uint64_t inLine = first.lineBytes() - 1;
    for (std::uint64_t left = (address & inLine) + lastByte;; left -= inLine + 1) {
      if (count(0, first.touch(address), tally)) {
        if (tlbMisses_) count(levels_.size() - 1, tlb.touch(address), tally);
        if (missingLevels_ > 1 && count(1, second.touch(address), tally) && missingLevels_ > 2)
          missBeyondSecond(address, tally);
      }
      if (left <= inLine) [[likely]]
        break;
      address += inLine + 1;
    }
  }

  template <typename Sets>
  void touchInTurnsOn(std::span<const StridedAccess> strided, std::uint64_t iterations,
                      Tally& tally);
#ifdef __x86_64__
  [[gnu::target("avx2")]] void touchInTurnsOnEightWays(std::span<const StridedAccess> strided,
                                                       std::uint64_t iterations, Tally& tally);
  bool hasEightWays_ = false;
#endif
  void missBeyondSecond(std::uint64_t address, Tally& tally);

  std::vector<LruCache> levels_;
  std::size_t missingLevels_;
  bool tlbMisses_ = true;
};

} // namespace loopswap::model
