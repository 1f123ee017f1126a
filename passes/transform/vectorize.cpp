#include "passes/transform/lane_tiling.h"
#include "passes/transform/loop_editing.h"
#include "passes/transform/primitives.h"
#include <bit>

namespace loopswap {

Tree vectorize(const Tree& tree, const std::string& loop, const VectorShape& shape,
               const Names& past) {
  if (shape.width < 2 || !std::has_single_bit(static_cast<std::uint64_t>(shape.width)))
    refuse("a vector's width must be a power of two, and at least 2");
  requireInside(tree, loop, past);
  return tileIntoLanes(tree, loop, shape, loopsNamed(past));
}

} // namespace loopswap
