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

  /// What the trace `t` says of each loop of the file that has this word for a comment.
  [[nodiscard]] std::vector<Traced> loopsMarked(const std::string& file,
                                                const std::string& word) const {
    std::map<int, Traced> traced = regionsIn(read("t"));
    std::istringstream text(readFile(sourceTree() / "tests/programs/applications" / file));
    std::vector<Traced> loops;
    int number = 0;
    for (std::string line; ++number, std::getline(text, line);)
      if (line.ends_with("// " + word) || line.ends_with("! " + word))
        loops.push_back(traced[number]);
    return loops;
  }
};

TEST_F(Application, KeepsItsOwnMathFunctions) {
  check("clang -DOWN -fno-builtin -c -o own.o" + source("own_math.c"));
  for (const std::string flags : {"-O2", "-O3 -march=native -fno-math-errno"}) {
    check("loopswap-cc --kernel kernel " + flags + source("own_math.c") + "own.o");
    // The plain build works out the calls of the second nest with the compiler's library.
    const std::string plain =
        check("clang -o plain " + flags + source("own_math.c") + "own.o; ./plain");
    EXPECT_THAT(plain, StartsWith("222 232 "));
    for (const std::string mode : {"off", "stress"})
      EXPECT_EQ(check("rm -f t; LOOPSWAP_TRACE=t LOOPSWAP_MODE=" + mode + " ./a.out"), plain)
          << flags << " " << mode;
    EXPECT_EQ(regionsOnVariants(), 1);
  }
}

TEST_F(Application, StaysRightWhenItsStoredAndExportedVariantsMeetAnotherMathLibrary) {
  if (run("grep -qw avx2 /proc/cpuinfo").status != 0) GTEST_SKIP() << "needs AVX2";
  check("clang -DOTHER -shared -fPIC -o other.so" + source("other_libm.c"));
  const std::string build = " -O1" + source("other_libm.c") + "-lm";
  check("clang -o plain" + build + "; loopswap-cc --kernel kernel" + build);
  const std::string usual = check("./plain");
  const std::string other = check("LD_PRELOAD=./other.so ./plain");
  ASSERT_NE(usual, other);
  check("LOOPSWAP_STORE=s $BUILD/tools/cli/loopswap tune --budget 1 -o winners -- ./a.out > log "
        "2>&1");
  check("loopswap-cc --kernel kernel --winners winners -o exported" + build);
  check("loopswap-cc --kernel kernel --winners winners -o static -static" + build);
  EXPECT_THAT(check("objdump -d exported"), ContainsRegex("call[^\n]*<loopswap_exp_avx"));
  EXPECT_EQ(check("./static"), usual);
  for (const auto& [preload, expected] : {std::pair("", usual), {"LD_PRELOAD=./other.so", other}}) {
    const std::string stored = " LOOPSWAP_STORE=s LOOPSWAP_MODE=frozen LOOPSWAP_TRACE=t ./a.out";
    EXPECT_EQ(check("rm -f t; " + (preload + stored)), expected);
    EXPECT_GT(regionsIn(read("t")).begin()->second.vectorCalls, 0);
    EXPECT_EQ(check(preload + std::string(" ./exported")), expected);
  }
}

TEST_F(Application, KeepsItsOwnMathFunctionsOutOfLineWhenTheLinkerOptimizes) {
  check("loopswap-cc --kernel kernel -O2 -flto -S -o k.ll" + source("own_math.c"));
  EXPECT_THAT(read("k.ll"), ContainsRegex("attributes #[0-9]+ = \\{ nobuiltin noinline"));
}

TEST_F(Application, LinksWithoutLibmIfThePlainBuildDoes) {
  write("k.c", R"(#include <math.h>
    static void k(int n, double t, double* a) { for (int i = 0; i < n; i++) a[i] += exp(t); }
    int main(int count, char** words) { double a[9] = {0}; k(count, 0, a); return a[0] != 1; })");
  check("clang -O2 k.c; loopswap-cc --kernel k -O2 -c k.c; loopswap-cc k.o; ./a.out");
}

TEST_F(Application, IsVerifiedWithinAToleranceIfItsFlagsFreeTheRounding) {
  write("k.c", R"(double a[999], b[999];
    __attribute__((noinline)) void k(int n) { for (int i = 0; i < n; i++) b[i] = a[i] / 3; }
    int main(int count, char** words) { for (int i = 0; i < 999; i++) a[i] = i; k(998 + count); })");
  check("loopswap-cc --kernel k -O2 -freciprocal-math k.c");
  check("LOOPSWAP_MODE=verify LOOPSWAP_TRACE=t LOOPSWAP_SCHEDULE='unroll(i,2)' ./a.out");
  EXPECT_THAT(read("t"), HasSubstr("verified against the original: 1"));
}

TEST_F(Application, IsNotVerifiedOnPagesThatItFillsOnDemand) {
  write("k.c", R"(#include <signal.h>
    #include <sys/mman.h>
    int *page, quotients[99];
    void fill(int signal) { mprotect(page, 4096, 3); for (int i = 0; i < 99; i++) page[i] = 2; }
    __attribute__((noinline)) void k(int n, int* by) { for (int i = 0; i < n; i++) quotients[i] = 8 / by[i]; }
    int main(int count, char** words) {
      page = mmap(0, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      signal(SIGSEGV, fill);
      k(98 + count, page);
      return quotients[98] != 4;
    })");
  check("loopswap-cc --kernel k -O2 k.c");
  const Outcome outcome =
      run("LOOPSWAP_MODE=verify LOOPSWAP_TRACE=t LOOPSWAP_SCHEDULE='unroll(i,2)' ./a.out");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(read("t"), HasSubstr("verify mode cannot copy its data"));
}

TEST_F(Application, IsVerifiedWhereverItsDataCanBeCopied) {
  check("loopswap-cc --kernel 'k_*' -O2 -fopenmp -I \"$SOURCE/include\"" + source("copied_data.c"));
  for (const std::string fp : {"exact LOOPSWAP_SCHEDULE='unroll(j,2)'",
                               "fast LOOPSWAP_SCHEDULE='unroll(j,2)\n[k_sum] vectorize(j,4)'"}) {
    const Outcome outcome = run("rm -f t; ASAN_OPTIONS=$ASAN_OPTIONS:handle_segv=0:handle_sigbus=0 "
                                "LOOPSWAP_MODE=verify LOOPSWAP_TRACE=t LOOPSWAP_FP=" +
                                fp + " ./a.out");
    EXPECT_EQ(outcome.output, "done\n");
    EXPECT_THAT(outcome.errors,
                MatchesRegex("(loopswap: [^\n]*k_addresses[^\n]*with the address of x\n)+"));
    EXPECT_EQ(regionsOnVariants(), 9);
    EXPECT_THAT(read("t"), HasSubstr("verified against the original: 9"));
  }
}

TEST_F(Application, LosesNoUpdateOfACellThatAConditionLeavesToAnotherThread) {
  for (const std::string flags : {"-O2", "-O3 -march=native"}) {
    check("loopswap-cc --kernel 'kernel*' -fopenmp " + flags + source("shared_cells.c"));
    EXPECT_EQ(check("rm -f t; LOOPSWAP_TRACE=t LOOPSWAP_COUNTERS=off LOOPSWAP_MODE=stress ./a.out"),
              "0 and 0 updates lost\n")
        << flags;
    EXPECT_EQ(regionsOnVariants(), 3) << flags;
    // The shared cell went to a register, and the interleaved cells into vectors.
    EXPECT_THAT(read("t"), HasSubstr("result.r = "));
    EXPECT_THAT(read("t"), ContainsRegex(R"(j\.v\] = matrix)"));
  }
}

TEST_F(Application, SharesVariantsAmongSizesThatAreOffsetsOrLimits) {
  check("clang -O2 -o plain" + source("changing_sizes.c"));
  check("loopswap-cc --kernel 'k_*' -O2" + source("changing_sizes.c"));
  EXPECT_EQ(check("LOOPSWAP_TRACE=t LOOPSWAP_COUNTERS=off LOOPSWAP_MODE=stress ./a.out"),
            check("./plain"));
  EXPECT_EQ(regionsOnVariants(), 3);
  EXPECT_EQ(check(R"(grep -o '"symbolic":\[".*"\]' t | cut -d '"' -f 4 | sort -u)"),
            "plane\nrows\n");
}

class NestedRegions : public Application {
protected:
  /// The plain build links the runtime too, for the program's one call of it.
  void build(const std::string& flags) const {
    const std::string arguments = flags + " -I \"$SOURCE/include\"" + source("nested_regions.c");
    check("clang -c -o plain.o " + arguments + "&& loopswap-cc -o plain plain.o");
    check("loopswap-cc --kernel 'k_*' " + arguments);
  }

  [[nodiscard]] std::vector<Traced> loopsMarked(const std::string& word) const {
    return Application::loopsMarked("nested_regions.c", word);
  }

  static auto ranVariants() { return Field(&Traced::variantCalls, Gt(0)); }
};

TEST_F(NestedRegions, RunVariantsAtEveryLevel) {
  for (const std::string flags : {"-O0", "-O2", "-O3 -march=native"}) {
    SCOPED_TRACE(flags);
    build(flags);
    EXPECT_EQ(check("rm -f t; LOOPSWAP_TRACE=t LOOPSWAP_COUNTERS=off LOOPSWAP_MODE=stress ./a.out"),
              check("./plain"));
    EXPECT_THAT(loopsMarked("inner"), AllOf(SizeIs(8), Each(ranVariants())));
    EXPECT_THAT(loopsMarked("outer"), AllOf(SizeIs(3), Each(ranVariants())));
  }
}

TEST_F(NestedRegions, AreTunedInsideANestThatIsRefused) {
  build("-O2");
  const std::string plain = check("./plain settle");
  EXPECT_EQ(check("LOOPSWAP_TRACE=t LOOPSWAP_COUNTERS=off LOOPSWAP_BUDGET=100 ./a.out settle"),
            plain);
  EXPECT_THAT(loopsMarked("refused"), ElementsAre(Field(&Traced::refusals, HasSubstr("a size"))));
  EXPECT_THAT(loopsMarked("inner"), Contains(ranVariants()).Times(2));
}

TEST_F(NestedRegions, TakeOnlyThePinsThatNameTheirLine) {
  build("-O2");
  const auto pin = [&](const std::string& heading) {
    EXPECT_EQ(check("rm -f t; LOOPSWAP_TRACE=t LOOPSWAP_COUNTERS=off LOOPSWAP_MODE=frozen "
                    "LOOPSWAP_SCHEDULE='[" +
                    heading + "] unroll(i,2)' ./a.out 2> errors"),
              check("./plain"));
    return loopsMarked("inner");
  };
  EXPECT_THAT(pin("k_refused"), Each(Not(ranVariants())));
  EXPECT_THAT(pin("k_refused:16"), Contains(ranVariants()).Times(1));
}

class Runs : public Application {
protected:
  void build(const std::string& plain, const std::string& wrapper,
             const std::string& arguments) const {
    check(plain + " -o plain -O3 -march=native " + arguments);
    check(wrapper + " --kernel 'k_*' -O3 -march=native " + arguments);
  }

  void buildC() const {
    check("clang -DCOUNTING -c -o counting.o" + source("runs.c"));
    build("clang", "loopswap-cc",
          source("runs.c") + "counting.o -lm -Wl,--wrap=malloc,--wrap=free");
  }

  /// The caches are tiny, so that the planner finds small arrays worth fusing.
  void expectPlainOutput(const std::string& environment) const {
    EXPECT_EQ(check("rm -f t; LOOPSWAP_TRACE=t LOOPSWAP_COUNTERS=off "
                    "LOOPSWAP_CACHES=L1=1K/2,L2=8K/4,L3=16K/4 " +
                    environment + " ./a.out 2> marked.errors"),
              check("./plain 2> plain.errors"));
  }

  static auto ranFused() { return Field(&Traced::fusedCalls, Gt(0)); }
  static auto ranWithWindow() { return Field(&Traced::windowCalls, Gt(0)); }
};

TEST_F(Runs, AreFusedAndLoseOnlyTheTemporariesThatAreDead) {
  buildC();
  expectPlainOutput("LOOPSWAP_MODE=stress");
  EXPECT_THAT(loopsMarked("runs.c", "fused"), AllOf(SizeIs(3), Each(ranFused())));
  EXPECT_THAT(loopsMarked("runs.c", "window"), AllOf(SizeIs(2), Each(ranWithWindow())));
  EXPECT_THAT(loopsMarked("runs.c", "stays"), ElementsAre(Field(&Traced::variantCalls, 0)));
  EXPECT_THAT(loopsMarked("runs.c", "refused"),
              ElementsAre(Field(&Traced::refusals, HasSubstr("size of a temporary"))));

  long allocations = 0;
  long releases = 0;
  std::istringstream(read("marked.errors")) >> allocations >> releases;
  EXPECT_EQ(allocations, releases);
  EXPECT_THAT(allocations, AllOf(Gt(0), Lt(std::stol(read("plain.errors")))));
}

TEST_F(Runs, TakeOnlyTheirOwnPinsAndYieldToThoseOfTheirNests) {
  buildC();
  expectPlainOutput(
      "LOOPSWAP_MODE=frozen LOOPSWAP_SCHEDULE='[k_stencils:31+] skew(i2,1); fuse(i,i2)'");
  EXPECT_THAT(loopsMarked("runs.c", "fused").at(0), ranFused());

  expectPlainOutput("LOOPSWAP_MODE=stress LOOPSWAP_SCHEDULE='[k_stencils] unroll(j,2)'");
  EXPECT_THAT(loopsMarked("runs.c", "fused").at(0),
              AllOf(Not(ranFused()), Field(&Traced::variantCalls, Gt(0))));

  // A loop yields to a pin inside it too, and goes on being tuned if the pin is elsewhere.
  expectPlainOutput("LOOPSWAP_MODE=stress LOOPSWAP_SCHEDULE='[k_in_a_loop:53] unroll(j,2)'");
  EXPECT_EQ(loopsMarked("runs.c", "fused").at(1).variantCalls, 0);
  EXPECT_THAT(loopsMarked("runs.c", "fused").at(0), ranFused());
}

TEST_F(Runs, HoldFortranStatementsAndArrayValuedFunctions) {
  build("flang", "loopswap-fortran", "-ffp-contract=off" + source("runs.f90"));
  expectPlainOutput("LOOPSWAP_MODE=stress");
  EXPECT_THAT(loopsMarked("runs.f90", "fused"), ElementsAre(ranFused()));
  EXPECT_THAT(loopsMarked("runs.f90", "whole"), ElementsAre(Field(&Traced::variantCalls, Gt(0))));
  EXPECT_THAT(loopsMarked("runs.f90", "window"), ElementsAre(ranWithWindow()));
}

TEST_F(Runs, LeaveAProgramsOwnNewAndDeleteBalanced) {
  build("clang++", "loopswap-c++", source("own_new.cc"));
  expectPlainOutput("LOOPSWAP_MODE=stress");
  EXPECT_THAT(loopsMarked("own_new.cc", "tuned"), ElementsAre(Field(&Traced::variantCalls, Gt(0))));
}

TEST_F(Runs, HoldTheTemporariesOfCxx) {
  build("clang++", "loopswap-c++", source("runs.cc"));
  expectPlainOutput("LOOPSWAP_MODE=stress");
  EXPECT_THAT(loopsMarked("runs.cc", "fused"), AllOf(SizeIs(6), Each(ranFused())));
  EXPECT_THAT(loopsMarked("runs.cc", "window"), ElementsAre(ranWithWindow()));
}

TEST_F(Application, IsUndisturbedByHelperThreads) {
  if (check("nproc") == "1\n") GTEST_SKIP() << "threads need two processors";
  check("loopswap-c++ --kernel 'kernel*' -O2" + source("helper_threads.cc") + "-ltbb");
  for (const std::string scenario :
       {"tracks-writes", "traps-midway", "has-own-tbb", "has-thread-locals"}) {
    EXPECT_EQ(check("rm -f t; LOOPSWAP_TRACE=t LOOPSWAP_COUNTERS=off LOOPSWAP_THREADS=2 "
                    "LOOPSWAP_SCHEDULE='parallel(i); vectorize(j,4)' ./a.out " +
                    scenario),
              "5242880\n")
        << scenario;
    EXPECT_EQ(regionsOnVariants(), 1) << scenario;
  }
}

} // namespace
} // namespace loopswap::test
