// A `--winners` build runs exported winners without the runtime. The build compiles them into the
// program (tools/tuner/build_winners.h) along with the table that this header describes, and
// dispatch_winners.cpp looks each call up in that table. The build and the dispatcher that it links
// are of one release, so the table is no format that has to last.
#pragma once

#include "protocol/guard.h"
#include "protocol/variant_entry.h"

#include <type_traits>

namespace loopswap::winners {

struct RegionHash {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
};

struct FoldedSize {
  std::uint32_t input = 0;
  protocol::Word value = 0;
};

struct Winner {
  RegionHash region;
  bool fastMath = false;
  /// The build is not in fast mode, so only the kernel's own marking can allow that.
  bool needsFastKernel = false;
  std::vector<FoldedSize> sizes;
  protocol::Guard guard;
  std::int64_t stepCount = 0;
  std::uint64_t scratchBytes = 0;
  std::uint64_t threadScratchBytes = 0;
};

struct Table {
  /// Of the processor that the code was compiled for.
  std::vector<std::uint64_t> instructionSets;
  std::vector<Winner> winners;
};

namespace detail {

struct Anything {
  template <class T> operator T() const; // NOLINT(*-explicit-constructor)
};

template <class T, class... Fields> constexpr std::size_t fieldCount() {
  if constexpr (requires { T{Fields{}..., Anything{}}; })
    return fieldCount<T, Fields..., Anything>();
  else
    return sizeof...(Fields);
}

/// Gives `word` every number in the value, and every vector's size. Fields are found by counting,
/// so that no condition that is added to a guard can be left out of a build.
template <class T, class Visitor> void forEachWord(T& value, const Visitor& word) {
  [[maybe_unused]] const auto all = [&](auto&... parts) { (forEachWord(parts, word), ...); };
  if constexpr (std::is_scalar_v<T>) {
    value = static_cast<T>(word(static_cast<std::uint64_t>(value)));
  } else if constexpr (requires { value.resize(0); }) {
    value.resize(word(value.size()));
    for (auto& element : value) all(element);
  }
#define LOOPSWAP_FIELDS(count, ...)                                                                \
  else if constexpr (fieldCount<T>() == (count)) {                                                 \
    auto& [__VA_ARGS__] = value;                                                                   \
    all(__VA_ARGS__);                                                                              \
  }
  LOOPSWAP_FIELDS(2, a, b)
  LOOPSWAP_FIELDS(3, a, b, c)
  LOOPSWAP_FIELDS(4, a, b, c, d)
  LOOPSWAP_FIELDS(5, a, b, c, d, e)
  LOOPSWAP_FIELDS(6, a, b, c, d, e, f)
  LOOPSWAP_FIELDS(7, a, b, c, d, e, f, g)
  LOOPSWAP_FIELDS(8, a, b, c, d, e, f, g, h)
  LOOPSWAP_FIELDS(9, a, b, c, d, e, f, g, h, i)
  LOOPSWAP_FIELDS(10, a, b, c, d, e, f, g, h, i, j)
#undef LOOPSWAP_FIELDS
  else {
    static_assert(sizeof(T) == 0, "add a line for this number of fields");
  }
}

} // namespace detail

inline std::vector<std::uint64_t> flatten(Table table) {
  std::vector<std::uint64_t> words;
  detail::forEachWord(table, [&](std::uint64_t word) { return words.emplace_back(word); });
  return words;
}

inline Table unflatten(const std::uint64_t* words) {
  Table table;
  detail::forEachWord(table, [&](std::uint64_t) { return *words++; });
  return table;
}

} // namespace loopswap::winners
