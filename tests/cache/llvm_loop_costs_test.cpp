#include "passes/cache/llvm_loop_costs.h"
#include "passes/tree/error.h"

#include <fstream>
#include <gtest/gtest.h>

namespace loopswap {
namespace {

TEST(LlvmLoopCosts, RanksTheUnitStrideLoopCheapest) {
  std::ifstream file(COLUMN_PRODUCT_BITCODE, std::ios::binary);
  // Pointers are never folded, so the order of the inputs does not matter.
  const protocol::ShapeRequest request{.bitcode = {std::istreambuf_iterator<char>(file), {}},
                                       .roles = std::vector(8, protocol::InputRole::Size),
                                       .inputs = std::vector<protocol::Word>(8, 512)};
  const std::vector<LlvmLoopCost> costs = llvmLoopCosts(request, 64);
  ASSERT_EQ(costs.size(), 3U);
  EXPECT_EQ(costs[0].depth, 2U);
  EXPECT_EQ(costs[1].depth, 1U);
  EXPECT_EQ(costs[2].depth, 0U);
  EXPECT_EQ(costs[2].line, 2U);
  EXPECT_EQ(costs[2].lines, 512.0 * 512 * (64 + 64 + 1));
}

TEST(LlvmLoopCosts, RefusesWhatIsNotBitcode) {
  EXPECT_THROW(llvmLoopCosts({.bitcode = {1, 2, 3}}, 64), Error);
}

} // namespace
} // namespace loopswap
