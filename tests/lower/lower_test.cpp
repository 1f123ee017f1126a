// What depends on this machine. The emitted IR is tested in tests/lit/lower.
#include "passes/lower/lower.h"
#include "tests/support/workbench.h"

namespace loopswap::test {
namespace {

TEST(Targets, CanLeaveOutAvx512) {
  const Target target = hostTargetWithoutAvx512();
  EXPECT_LE(target.vectorBytes.front(), 32);
  EXPECT_FALSE(target.cheapMasks);
  const Workbench bench("inputs 3 array a f64 memory input 0 array b f64 memory input 1 "
                        "array x i32 memory input 2 distinct a b distinct a x distinct b x "
                        "for i in 0 .. 35 { if (x[i] > 50) a[i] = b[i] }");
  const Tree finished = bench.apply("vectorize(i, 8)");
  const auto usesAvx512 = [&](const Target& each) {
    const std::string assembly = lower(finished, each, CodeForm::Assembly).bytes;
    return assembly.find("zmm") != std::string::npos || assembly.find("%k1") != std::string::npos;
  };
  EXPECT_FALSE(usesAvx512(target));
  EXPECT_EQ(usesAvx512(hostTarget()), hostTarget().cheapMasks);
}

} // namespace
} // namespace loopswap::test
