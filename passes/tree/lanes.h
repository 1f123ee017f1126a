// How an access moves across lanes. Planning prices these patterns and lowering emits them.
#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

enum class LanePattern : std::uint8_t {
  Uniform,     ///< One address for all lanes.
  Contiguous,  ///< Each lane is one element further.
  Reversed,    ///< Each lane is one element back.
  Interleaved, ///< A few elements further: whole vectors are loaded and shuffled.
  Strided,     ///< Any other constant distance: one element at a time.
  Gathered,    ///< The addresses come from data.
};

/// Whether the access's address may change with the variable.
bool usesVariable(const Access& access, std::string_view variable);
bool usesVariable(const Expr& expr, std::string_view variable);

LanePattern patternOf(const Access& access, const Array& array, std::string_view lane);

/// An access that `vector` would take one element at a time may be contiguous along `unrolled`. It
/// can then move as vectors along that loop, and be transposed in registers in squares. Gives the
/// side of those squares, which is at most the vector's width; or 0.
std::int64_t transposedSideOf(const Access& access, const Array& array, const Loop& unrolled,
                              const Loop& vector);

} // namespace loopswap
