// Compares the bits and errno of the runtime's routines with those of the library.
#pragma once

#include "tests/math/operands.h"

#include <vector>

namespace loopswap::test {

protocol::ScalarFunction libraryFunction(std::string_view function);
/// One for each instruction set that this processor has.
std::vector<protocol::VectorMathRoutine> routinesFor(std::string_view function);

// These describe the first difference, or return an empty string.

/// Takes at least `count` operands from an OperandSource.
std::string compareOnSample(std::string_view function, std::uint64_t count);
/// Takes every `stride`-th run of consecutive floats.
std::string compareOnFloats(std::string_view function, std::uint64_t stride);

} // namespace loopswap::test
