// Results that depend on which lane ran last, over a range of comparisons and trip counts.
#include "tests/support/workbench.h"

#include <fmt/format.h>

namespace loopswap::test {
namespace {

const std::string declared = "inputs 6 array a f64 memory input 0 array b f64 memory input 1 "
                             "array x i32 memory input 2 array y i32 memory input 3 ";

std::string selecting(const std::string& comparison, int last) {
  return fmt::format("{0} array best i32 local array where i32 local array wins i1 local "
                     "best = 50 where = -1 for i in 3 .. {2} {{ wins[i] = x[i] {1} best "
                     "if (wins[i]) best = x[i] if (wins[i]) where = i32(i) }} "
                     "y[0] = best y[1] = where",
                     declared, comparison, last);
}

TEST(Selections, BreakTiesInLanesAsTheyDidInOrder) {
  for (const char* comparison : {"<", "<=", ">", ">="})
    for (const int last : {514, 600}) {
      const Workbench bench(selecting(comparison, last));
      EXPECT_TRUE(bench.runsAlike(bench.apply("vectorize(i, 8, 4)"))) << comparison << last;
    }
}

TEST(LiveOuts, ComeFromTheLastLaneThatRan) {
  // Whole vectors alone, then with a narrower one, with scalars, and with both.
  for (const int trips : {16, 20, 17, 23})
    for (const char* tail : {"", ", masked"}) {
      const Workbench bench(
          fmt::format("{} array last f64 local array chosen f64 local array previous f64 local "
                      "chosen = 0.0 previous = 2.0 for i in 1 .. {} {{ a[i] = b[i] - previous "
                      "previous = b[i] last = b[i] * 3.0 if (b[i] > 0.5) chosen = b[i] }} "
                      "a[0] = last + chosen * previous",
                      declared, trips + 1));
      EXPECT_TRUE(bench.runsAlike(bench.apply(fmt::format("vectorize(i, 8{})", tail))))
          << trips << tail;
    }
}

} // namespace
} // namespace loopswap::test
