// This folder computes exp, log, pow, sin and cos in vector lanes, with the bits and errno of the
// library that the program calls. docs/vector-math.md gives the argument in full.
//
// A function (double_functions.h, float_functions.h) estimates each result to more bits than its
// type has, and bounds both its own error and the library's. Where all values within those bounds
// round alike, the library returns that rounded value too. The other lanes call the library
// (compute_lanes.h). Its error is known only for some libraries (known_library.h), so with any
// other every lane calls it.
//
// The routines are compiled ahead of time, once for each instruction set (entry_points.cpp), and
// cost a variant's compilation only a call. A variant passes the address of the function that it is
// linked to, so it stays right wherever it is stored or exported to.
#pragma once

#include "protocol/vector_math.h"

namespace loopswap::math {

/// Null unless `protocol::vectorMathSymbol` gives that name, and the processor is an x86-64.
protocol::VectorMathRoutine routineNamed(std::string_view symbol);

} // namespace loopswap::math
