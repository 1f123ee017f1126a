#pragma once

#include "passes/cache/cache_geometry.h"

#include <algorithm>
#include <bit>

namespace loopswap::model {

enum class LookupResult : std::uint8_t {
  Hit,
  Miss,
  /// A miss in a set that is not full yet: it may be due only to the cache having started empty.
  ColdMiss,
};

/// The tags of four ways.
using Quad [[gnu::vector_size(16)]] = std::int32_t;

/// A view of a cache's sets, with least-recently-used replacement.
class LruSets {
public:
  static std::size_t quadsFor(const CacheLevel& level) {
    return static_cast<std::size_t>(level.sets() * ((level.ways + 3) / 4));
  }

  /// Never 0, which marks an empty way. Lines within the same 128 GiB never share a tag, others
  /// hardly ever.
  static std::int32_t tagOf(std::uint64_t line) {
    return static_cast<std::int32_t>(((line ^ ((line >> 31U) * 0x9e3779b1)) << 1U) | 1U);
  }

  LruSets(const CacheLevel& level, Quad* tags)
      : shift_(std::countr_zero(static_cast<std::uint64_t>(level.lineBytes))),
        sets_(static_cast<std::uint64_t>(level.sets())),
        ways_(static_cast<std::uint64_t>(level.ways)), quads_((ways_ + 3) / 4),
        setsArePowerOfTwo_(std::has_single_bit(sets_)), tags_(tags) {
    for (std::uint64_t way = 4 * (quads_ - 1); way < ways_; ++way) lastWays_[way % 4] = -1;
  }

  /// A set lists its tags, most recent first. They move down until the line's old place is found,
  /// four at a time and without branches: where that place is cannot be predicted.
  [[gnu::always_inline]] LookupResult
  touch(std::uint64_t address) const { // NOLINT(*-use-nodiscard)
    const std::uint64_t line = address >> shift_;
    Quad* set = &tags_[(setsArePowerOfTwo_ ? line & (sets_ - 1) : line % sets_) * quads_];
    const std::int32_t tag = tagOf(line);
    if (set[0][0] == tag) return LookupResult::Hit;
    // The commonest case gets code without a loop.
    return ways_ == 8 ? moveToFront(set, tag, 8, ~Quad{}) : moveToFront(set, tag, ways_, lastWays_);
  }

  [[nodiscard]] std::uint64_t lineBytes() const { return std::uint64_t{1} << shift_; }
  [[nodiscard]] Quad* tags() const { return tags_; }
  [[nodiscard]] std::uint64_t count() const { return sets_; }
  [[nodiscard]] std::uint64_t ways() const { return ways_; }
  [[nodiscard]] std::uint64_t lines() const { return sets_ * ways_; }

private:
  static Quad movedDown(Quad before, Quad quad) {
    return __builtin_shufflevector(before, quad, 3, 4, 5, 6);
  }

  [[gnu::always_inline]] static LookupResult moveToFront(Quad* set, std::int32_t tag,
                                                         std::uint64_t ways, Quad lastWays) {
    const std::uint64_t quads = (ways + 3) / 4;
    const Quad wanted = Quad{} + tag;
    Quad before = wanted;
    Quad foundBefore{};
    for (std::uint64_t quad = 0; quad < quads; ++quad) {
      const Quad old = set[quad];
      Quad found = old == wanted;
      found |= __builtin_shufflevector(found, found, 0, 0, 1, 2);
      found |= __builtin_shufflevector(found, found, 0, 1, 0, 1);
      const Quad stays = foundBefore | movedDown(Quad{}, found);
      const Quad next = (old & stays) | (movedDown(before, old) & ~stays);
      set[quad] = quad + 1 == quads ? next & lastWays : next;
      foundBefore |= __builtin_shufflevector(found, found, 3, 3, 3, 3);
      before = old;
    }
    if (foundBefore[0] != 0) return LookupResult::Hit;
    return before[(ways - 1) % 4] == 0 ? LookupResult::ColdMiss : LookupResult::Miss;
  }

  int shift_;
  std::uint64_t sets_;
  std::uint64_t ways_;
  std::uint64_t quads_;
  bool setsArePowerOfTwo_;
  /// Which lanes of a set's last quad are ways.
  Quad lastWays_{};
  Quad* tags_;
};

/// One set-associative level.
class LruCache {
public:
  explicit LruCache(const CacheLevel& level)
      : tags_(LruSets::quadsFor(level) + 1), sets_(level, alignedForPairs(tags_.data())) {}
  LruCache(LruCache&&) = default;

  [[nodiscard]] const LruSets& sets() const { return sets_; }
  void clear() { std::ranges::fill(tags_, Quad{}); }

private:
  /// So that a set of eight ways lies within one line of this machine's own cache.
  static Quad* alignedForPairs(Quad* tags) {
    return tags + (std::bit_cast<std::uintptr_t>(tags) / sizeof(Quad) % 2);
  }

  std::vector<Quad> tags_;
  LruSets sets_;
};

} // namespace loopswap::model
