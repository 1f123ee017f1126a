// What the plugin's code computes at run time. The IR that it makes is tested in tests/lit/embed.
#include "tests/embed/workspace.h"

#include <gmock/gmock.h>

namespace loopswap::test {
namespace {

using testing::AllOf;

class Plugin : public testing::Test, protected Workspace {};

TEST_F(Plugin, EstimatesWorkFromTripCounts) {
  write("k.c", R"(
    double a[1000];
    void square(int n) { for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a[j] += 1; }
    void triangle(int n) { for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) a[j] += 1; }
    void walk(double* p, double* end) { while (p < end) *p++ += 1; }
    int main(void) { square(1000), triangle(1000), walk(a, a + 1000); })");
  std::istringstream log(check("loopswap-cc k.c; COPY_RUNNER_LOG=log LD_PRELOAD='" COPY_RUNNER
                               "' ./a.out; cut -d ' ' -f 4 log"));
  double square = 0;
  double triangle = 0;
  double walk = 0;
  log >> square >> triangle >> walk;
  EXPECT_THAT(square / 1e6, AllOf(testing::Gt(5), testing::Lt(20)));
  EXPECT_NEAR(triangle / square, 0.5, 0.01);
  EXPECT_THAT(walk / 1e3, AllOf(testing::Gt(5), testing::Lt(20)));
}

} // namespace
} // namespace loopswap::test
