#pragma once

#include <cstdint>
#include <string>

namespace loopswap::test {

/// The text of a random, well-defined loop nest: imperfect and triangular, with mixed element
/// types, reductions, recurrences, conditions, rows that overlap, parameters and live-outs.
std::string randomTreeText(std::uint64_t seed);

} // namespace loopswap::test
