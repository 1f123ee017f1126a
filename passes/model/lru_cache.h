#pragma once

#include "passes/model/cache_geometry.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace loopswap::model {

/// One set-associative level with least-recently-used replacement.
class LruCache {
public:
  explicit LruCache(const CacheLevel& level)
      : shift_(std::countr_zero(static_cast<std::uint64_t>(level.lineBytes))),
        sets_(static_cast<std::uint64_t>(level.sets())),
        ways_(static_cast<std::uint64_t>(level.ways)),
        setsArePowerOfTwo_(std::has_single_bit(sets_)), tags_(sets_ * ways_, empty) {}

  enum class Outcome : std::uint8_t {
    Hit,
    Miss,
    /// A miss in a set that is not full yet: it may be due only to the cache having started empty.
    ColdMiss,
  };

  Outcome touch(std::uint64_t address) {
    const std::uint64_t line = address >> shift_;
    std::uint64_t* set = &tags_[(setsArePowerOfTwo_ ? line & (sets_ - 1) : line % sets_) * ways_];
    if (set[0] == line) return Outcome::Hit;
    // The most recent line comes first, and the others move down until its old place is found.
    std::uint64_t moving = std::exchange(set[0], line);
    for (std::uint64_t way = 1; way < ways_; ++way) {
      std::swap(moving, set[way]);
      if (moving == line) return Outcome::Hit;
    }
    return moving == empty ? Outcome::ColdMiss : Outcome::Miss;
  }

  void clear() { std::ranges::fill(tags_, empty); }
  [[nodiscard]] std::uint64_t lineBytes() const { return std::uint64_t{1} << shift_; }
  [[nodiscard]] std::uint64_t lines() const { return tags_.size(); }

private:
  static constexpr std::uint64_t empty = ~std::uint64_t{0};

  int shift_;
  std::uint64_t sets_;
  std::uint64_t ways_;
  bool setsArePowerOfTwo_;
  std::vector<std::uint64_t> tags_;
};

} // namespace loopswap::model
