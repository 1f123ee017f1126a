#include "passes/tree/lanes.h"

#include <algorithm>

namespace loopswap {
namespace {

constexpr std::int64_t maxInterleaving = 4;

bool subscriptsUse(const Access& access, std::string_view variable) {
  return std::ranges::any_of(access.subscripts, [&](const Affine& s) { return s.uses(variable); });
}

} // namespace

bool usesVariable(const Access& access, std::string_view variable) {
  return subscriptsUse(access, variable) ||
         (access.indirect && usesVariable(access.indirect, variable));
}

bool usesVariable(const Expr& expr, std::string_view variable) {
  bool used = false;
  forEachExpr(expr, [&](const Expr& part) {
    used |= part->index.uses(variable) || subscriptsUse(part->access, variable);
  });
  return used;
}

LanePattern patternOf(const Access& access, const Array& array, std::string_view lane) {
  if ((access.indirect && usesVariable(access.indirect, lane)) ||
      (array.storage == Storage::Rows && access.subscripts.front().uses(lane)))
    return LanePattern::Gathered;
  const std::int64_t stride = byteOffsetOf(access, array).factorOf(lane);
  const std::int64_t element = bytesOf(access.type);
  if (stride == 0) return LanePattern::Uniform;
  if (stride == element) return LanePattern::Contiguous;
  if (stride == -element) return LanePattern::Reversed;
  const bool near = stride > 0 && stride % element == 0 && stride <= maxInterleaving * element;
  return near ? LanePattern::Interleaved : LanePattern::Strided;
}

std::int64_t transposedSideOf(const Access& access, const Array& array, const Loop& unrolled,
                              const Loop& vector) {
  const LanePattern across = patternOf(access, array, vector.counter);
  if ((across != LanePattern::Strided && across != LanePattern::Interleaved) || access.indirect ||
      access.type == Type::I1 ||
      patternOf(access, array, unrolled.counter) != LanePattern::Contiguous)
    return 0;
  const std::int64_t steps = iterationsOf(unrolled, {}).count();
  const std::int64_t width = iterationsOf(vector, {}).count();
  if (steps % width == 0) return width;
  return steps > 1 && width % steps == 0 ? steps : 0;
}

} // namespace loopswap
