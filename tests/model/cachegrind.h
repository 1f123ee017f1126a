#pragma once

#include "tests/model/corpus.h"

namespace loopswap::corpus {

/// Writes an instance as C, compiles it with `clang-22 -O2`, and gives the first-level data misses
/// that Valgrind's Cachegrind counts in its second call. Throws if either tool fails.
double cachegrindMisses(const Instance& instance, const CacheLevel& level);

} // namespace loopswap::corpus
