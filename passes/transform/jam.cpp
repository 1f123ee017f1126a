#include "passes/transform/lane_tiling.h"
#include "passes/transform/loop_editing.h"
#include "passes/transform/primitives.h"

namespace loopswap {

Tree jam(const Tree& tree, const std::string& loop, std::int64_t factor, const Names& past) {
  requireInside(tree, loop, past);
  return tileIntoLanes(tree, loop, {.vectors = factor}, loopsNamed(past));
}

} // namespace loopswap
