#pragma once

#include "passes/cache/simulator/lru_cache.h"

#include <span>

namespace loopswap::model {

/// By level, the TLB last.
struct Tally {
  double accesses = 0;
  std::vector<std::uint64_t> misses;
  std::vector<std::uint64_t> coldMisses; ///< Part of `misses`.
  /// `misses` again, in one row for each of the sources that the caller tells apart.
  std::vector<std::uint64_t> bySource;

  [[nodiscard]] std::uint64_t missesOf(std::size_t source, std::size_t level) const {
    return bySource[(source * misses.size()) + level];
  }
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
  [[gnu::always_inline]] void touch(std::uint64_t address, std::uint64_t lastByte, Tally& tally,
                                    std::size_t source) {
    touchOn(levels_[0].sets(), levels_[1].sets(), levels_.back().sets(), address, lastByte,
            {tally, &tally.bySource[source * levels_.size()]});
  }

  /// Each access is a source of its own.
  void touchInTurns(std::span<const StridedAccess> strided, std::uint64_t iterations, Tally& tally);

  /// From now on this level, which is not the first, is taken to hit without being asked.
  void assumeHits(std::size_t level) {
    if (level + 1 == levels_.size())
      tlbMisses_ = false;
    else
      missingLevels_ = std::min(missingLevels_, level);
  }

  [[nodiscard]] Tally emptyTally(std::size_t sources) const {
    const std::vector<std::uint64_t> none(levels_.size());
    return {0, none, none, std::vector<std::uint64_t>(sources * levels_.size())};
  }
  std::vector<LruCache>& levels() { return levels_; }

private:
  /// Where the misses of one access are counted.
  struct Account {
    Tally& tally;
    std::uint64_t* ofSource;
  };

  /// Returns whether it was a miss.
  static bool count(std::size_t level, LookupResult outcome, Account account) {
    if (outcome == LookupResult::Hit) return false;
    ++account.tally.misses[level];
    ++account.ofSource[level];
    if (outcome == LookupResult::ColdMiss) ++account.tally.coldMisses[level];
    return true;
  }

  /// The TLB is asked only after a miss: a page is hardly ever evicted while one of its lines
  /// stays in L1.
  template <typename Sets>
  [[gnu::always_inline]] void touchOn(const Sets& first, const Sets& second, const Sets& tlb,
                                      std::uint64_t address, std::uint64_t lastByte,
                                      Account account) {
    const std::uint64_t inLine = first.lineBytes() - 1;
    for (std::uint64_t left = (address & inLine) + lastByte;; left -= inLine + 1) {
      if (count(0, first.touch(address), account)) {
        if (tlbMisses_) count(levels_.size() - 1, tlb.touch(address), account);
        if (missingLevels_ > 1 && count(1, second.touch(address), account) && missingLevels_ > 2)
          missBeyondSecond(address, account);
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
  void missBeyondSecond(std::uint64_t address, Account account);

  std::vector<LruCache> levels_;
  std::size_t missingLevels_;
  bool tlbMisses_ = true;
};

} // namespace loopswap::model
