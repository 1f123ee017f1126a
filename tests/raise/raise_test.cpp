// Input that loopswap-opt would stop before raising. The trees are tested in tests/lit/raise.
#include "passes/pipeline.h"
#include "passes/tree/error.h"

#include <gtest/gtest.h>

namespace loopswap::test {
namespace {

TEST(RaiseRegion, RefusesWhatIsNotBitcode) {
  const std::vector<std::uint8_t> garbage{1, 2, 3, 4, 5, 6, 7, 8};
  EXPECT_THROW(raiseRegion(garbage, {}, {}), Error);
}

} // namespace
} // namespace loopswap::test
