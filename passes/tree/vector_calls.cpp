#include "passes/tree/vector_calls.h"

#include "protocol/vector_math.h"

#include <algorithm>

namespace loopswap {
namespace {

/// Two scalar calls are faster than a routine.
constexpr std::int64_t fewestExactLanes = 4;

/// In the names of the vector ABI, `d` stands for AVX2. A virtual machine may still hide FMA.
bool runsExactRoutines(const Target& target) {
  return target.vectorMathLetters.find('d') != std::string::npos &&
         target.features.find("-fma,") == std::string::npos;
}

} // namespace

VectorCall vectorCallOf(const ExprNode& node, std::int64_t width, const Target& target) {
  if (node.op != Op::Call) return VectorCall::LaneByLane;
  if (node.relaxed && target.vectorMath.contains(node.name) &&
      width * bytesOf(node.type) >= target.vectorBytes.back())
    return VectorCall::Libmvec;
  const bool exact = width >= fewestExactLanes && width <= protocol::mostVectorMathLanes &&
                     std::ranges::count(protocol::vectorMathFunctions, node.name) != 0 &&
                     runsExactRoutines(target);
  return exact ? VectorCall::Exact : VectorCall::LaneByLane;
}

} // namespace loopswap
