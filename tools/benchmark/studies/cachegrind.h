#pragma once

#include "tests/cache/corpus.h"

#include <istream>

namespace loopswap::corpus {

/// The first-level data misses of the functions that `counts` accepts.
double missesInProfile(std::istream& profile, const std::function<bool(std::string_view)>& counts);

/// Writes an instance as C, compiles it with `clang-22 -O2`, and gives the first-level data misses
/// that Valgrind's Cachegrind counts in its second call. Throws if either tool fails.
double cachegrindMisses(const Instance& instance, const CacheLevel& level);

} // namespace loopswap::corpus
