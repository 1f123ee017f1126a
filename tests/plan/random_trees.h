#pragma once

#include "tests/support/call.h"

namespace loopswap::test {

struct RandomProgram {
  std::string text;
  Setup setup;
};

/// A random, well-defined loop nest: imperfect and triangular, with mixed element types,
/// reductions, recurrences, conditions, rows and pointers that overlap, row pointers, local arrays,
/// bounds from data, while loops, time loops, parameters, live-outs and exit numbers.
RandomProgram randomProgram(std::uint64_t seed);

} // namespace loopswap::test
