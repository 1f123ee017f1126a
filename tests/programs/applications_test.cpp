// Whole programs that do something awkward around real variants.
#include "tests/programs/program.h"

#include <gmock/gmock.h>

namespace loopswap::test {
namespace {

using namespace testing;

class Application : public Test, protected Workspace {
protected:
  static std::string source(const std::string& name) {
    return " \"$SOURCE/tests/programs/applications/" + name + "\" ";
  }

  /// How many regions ran a variant, by the trace `t`.
  [[nodiscard]] long regionsOnVariants() const {
    return std::ranges::count_if(regionsIn(read("t")),
                                 [](const auto& region) { return region.second.variantCalls > 0; });
  }
};

TEST_F(Application, KeepsItsOwnMathFunctionsWhateverTheCompilerKnows) {
  check("clang -DOWN -fno-builtin -c -o own.o" + source("own_math.c"));
  for (const std::string flags : {"-O2", "-O3 -march=native -fno-math-errno"}) {
    check("loopswap-cc --kernel kernel " + flags + source("own_math.c") + "own.o");
    for (const std::string mode : {"off", "stress"})
      EXPECT_EQ(check("LOOPSWAP_TRACE=t LOOPSWAP_MODE=" + mode + " ./a.out"), "222 232\n")
          << flags << " " << mode;
    EXPECT_EQ(regionsOnVariants(), 1);
  }
}

TEST_F(Application, IsVerifiedWhereverItsDataCanBeCopied) {
  check("loopswap-cc --kernel 'k_*' -O2 -fopenmp -I \"$SOURCE/include\"" + source("copied_data.c"));
  for (const std::string fp : {"exact LOOPSWAP_SCHEDULE='unroll(j,2)'",
                               "fast LOOPSWAP_SCHEDULE='unroll(j,2)\n[k_sum] vectorize(j,4)'"}) {
    const Outcome outcome =
        run("LOOPSWAP_MODE=verify LOOPSWAP_TRACE=t LOOPSWAP_FP=" + fp + " ./a.out");
    EXPECT_EQ(outcome.output, "done\n");
    EXPECT_THAT(outcome.errors,
                MatchesRegex("(loopswap: [^\n]*k_addresses[^\n]*with the address of x\n)+"));
    EXPECT_EQ(regionsOnVariants(), 9);
    EXPECT_THAT(read("t"), HasSubstr("verified against the original: 9"));
  }
}

TEST_F(Application, IsUndisturbedByHelperThreads) {
  if (check("nproc") == "1\n") GTEST_SKIP() << "threads need two processors";
  check("loopswap-c++ --kernel 'kernel*' -O2" + source("helper_threads.cc") + "-ltbb");
  for (const std::string scenario :
       {"tracks-writes", "traps-midway", "has-own-tbb", "has-thread-locals"}) {
    EXPECT_EQ(check("LOOPSWAP_TRACE=t LOOPSWAP_COUNTERS=off LOOPSWAP_THREADS=2 "
                    "LOOPSWAP_SCHEDULE='parallel(i); vectorize(j,4)' ./a.out " +
                    scenario),
              "5242880\n")
        << scenario;
    EXPECT_EQ(regionsOnVariants(), 1) << scenario;
  }
}

} // namespace
} // namespace loopswap::test
