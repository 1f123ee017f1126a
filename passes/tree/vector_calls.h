// How a call of libm runs in a vector loop. Lowering, the time estimate and the planner all ask
// here.
#pragma once

#include "passes/tree/target.h"

namespace loopswap {

enum class VectorCall : std::uint8_t {
  LaneByLane,
  /// glibc's vector forms round otherwise than its scalar ones, so only relaxed calls use them.
  Libmvec,
  /// A routine of the runtime that gives the library's bits: see protocol/vector_math.h.
  Exact,
};

/// For a node whose operands differ between the `width` lanes.
VectorCall vectorCallOf(const ExprNode& node, std::int64_t width, const Target& target);

} // namespace loopswap
