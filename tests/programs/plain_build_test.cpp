// A marked program has the plain build's bits and, until it is tuned, the plain build's speed.
#include "tests/programs/program.h"

#include <gmock/gmock.h>

namespace loopswap::test {
namespace {

using namespace testing;

struct Case {
  std::string file;
  std::string flags;
};

void PrintTo(const Case& each, std::ostream* out) { *out << each.file << ' ' << each.flags; }

class Untuned : public TestWithParam<Case> {};

TEST_P(Untuned, ExecutesNoMoreInstructionsThanThePlainBuild) {
#ifndef __x86_64__
  GTEST_SKIP() << "the flags are for x86-64";
#endif
  if (Workspace().run(R"(nm -D "$BUILD/runtime/libloopswap.so" | grep -q '__[at]san')").status == 0)
    GTEST_SKIP() << "Valgrind cannot run a sanitizer";
  // Valgrind has no AVX-512.
  const Program program("plain_build/" + GetParam().file, "",
                        GetParam().flags + " -march=x86-64-v3");
  program.write("input", std::string(200'000, 'a'));
  const auto count = [&](const std::string& name) {
    return std::stod(program.check("WORKLOAD_SECONDS=0 LOOPSWAP_MODE=off valgrind --tool=callgrind "
                                   "--toggle-collect=main --callgrind-out-file=counts ./" +
                                   name +
                                   " < input > log 2>&1 && sed -n 's/^summary: //p' counts"));
  };
  const double plain = count("plain");
  EXPECT_GT(plain, 2e6);
  EXPECT_LT(count("marked"), 1.03 * plain);
  // Valgrind's own arithmetic is not always exact.
  const std::string output = program.check("WORKLOAD_SECONDS=0 ./plain < input 2> log");
  EXPECT_NE(output, "");
  EXPECT_EQ(program.check("WORKLOAD_SECONDS=0 ./marked < input 2> log"), output);
}

INSTANTIATE_TEST_SUITE_P(PlainBuild, Untuned,
                         Values(Case{"constant_cos.c", "-O3"}, Case{"small_helpers.c", "-O3"},
                                Case{"many_regions.c", "-O2"}, Case{"copy_characters.c", "-O2"},
                                Case{"shared_pointers.cc", "-O2"}, Case{"sums_of_squares.c", "-O3"},
                                Case{"invariant_call.c", "-O2"}, Case{"inner_nests.c", "-O3"},
                                Case{"power_among_divisions.f90", "-O3 -ffp-contract=off"},
                                Case{"track_filter.c", "-O3 -fno-math-errno -I \"$SOURCE\""}));

class Bits : public TestWithParam<Case> {};

TEST_P(Bits, AreThoseOfThePlainBuild) {
  const Program program("plain_build/" + GetParam().file, "*", GetParam().flags);
  program.expectPlainOutputIn("off");
  const std::map<int, Traced> traced = program.expectPlainOutputIn("stress");
  std::istringstream source(
      readFile(sourceTree() / "tests/programs/plain_build" / GetParam().file));
  int line = 0;
  for (std::string text; ++line, std::getline(source, text);)
    if (text.ends_with("// tuned") || text.ends_with("! tuned")) {
      ASSERT_TRUE(traced.contains(line)) << text << program.listing()[line].reasons;
      EXPECT_GT(traced.at(line).variantCalls, 0) << text;
    }
}

INSTANTIATE_TEST_SUITE_P(
    PlainBuild, Bits,
    Values(Case{"inlined_into_fma.c", "-O2"}, Case{"constant_product.c", "-O3 -march=native"},
           Case{"folding.c", "-O0"}, Case{"folding.c", "-O2"},
           Case{"folding.c", "-O3 -march=native"},
           Case{"folding.c", "-O3 -march=native -fno-math-errno"},
           Case{"collapsed_private_row.f90", "-O3 -fopenmp -ffp-contract=off"}));

TEST(PlainBuild, SaysWhyARegionWasWithdrawn) {
  const Program folded("plain_build/constant_product.c", "", "-O3 -mfma");
  EXPECT_THAT(folded.read("constant_product.c.json"), HasSubstr("operands that become constants"));
  const Program inlined("plain_build/inlined_into_fma.c", "", "-O2");
  EXPECT_THAT(inlined.read("inlined_into_fma.c.json"), HasSubstr("whose target rounds"));
}

TEST(PlainBuild, KeepsItsWorkArraysRightWhenVariantsAndTheOriginalTakeTurns) {
  const Workspace here;
  here.write("k.c", R"(#include <stdio.h>
    static double work[4], scale[2];
    double a[400], b[400];
    __attribute__((noinline)) void k(int n, double factor) {
      scale[0] = factor;
      for (int i = 0; i < n; i++) {
        for (int s = 0; s < 4; s++) work[s] = a[4 * i + s] + i;
        for (int s = 0; s < 4; s++) b[4 * i + s] += work[3 - s] * scale[s / 2];
      }
    }
    int main(int count, char** words) {
      for (int call = 0; call < 30; call++) k(call % 2 ? 99 + count : call, call);
      printf("%g %g\n", b[4], b[397]);
    })");
  const std::string plain = here.check("clang -O3 k.c -o plain && ./plain");
  EXPECT_THAT(here.check("loopswap-cc --kernel k -O3 -S -emit-llvm -o - k.c"),
              AllOf(HasSubstr("ptr @work"), Not(ContainsRegex("store [^\n]*double[^\n]*@work"))));
  here.check("loopswap-cc --kernel k -O3 k.c");
  EXPECT_EQ(here.check("LOOPSWAP_MODE=stress LOOPSWAP_TRACE=t ./a.out"), plain);
  EXPECT_GT(regionsIn(here.read("t"))[6].variantCalls, 0);
  const Outcome verified = here.run("LOOPSWAP_MODE=verify LOOPSWAP_SCHEDULE='unroll(i,2)' ./a.out");
  EXPECT_EQ(verified.output, plain);
  EXPECT_THAT(verified.errors,
              AllOf(HasSubstr("static work array"), Not(HasSubstr("other results"))));
}

TEST(PlainBuild, LeavesAVariableInANamedSectionWritable) {
  const Workspace here;
  here.write("k.c", R"(static int option __attribute__((section("options"))) = 1;
    extern int __start_options[];
    void k(int n, double* y) { for (int i = 0; i < n; i++) y[i] += 1; }
    int main(void) { __start_options[0] = 5; return option; })");
  EXPECT_EQ(here.run("loopswap-cc --auto -O0 k.c && ./a.out").status, 5);
}

TEST(PlainBuild, GrowsLittleWithEachRegionAndStillFindsItsCode) {
  const Workspace here;
  // The regions fill more than one pack.
  constexpr int kernels = 250;
  std::string source;
  for (int kernel = 0; kernel < kernels; ++kernel)
    source += "void k" + std::to_string(kernel) + "(int n, long* a) { for (int i = 1; i < n; i++)" +
              " a[i] += a[i - 1] * " + std::to_string(kernel) + " % 1009; }\n";
  here.write("k.c", source + R"(int printf(const char*, ...);
    long a[99] = {5};
    int main(void) {
      for (int call = 0; call < 3; call++) k1(99, a), k2(99, a), k249(99, a);
      printf("%ld\n", a[98]);
    })");
  const std::string plain = here.check("clang -O0 k.c -o plain && ./plain");
  here.check("loopswap-cc --kernel 'k*' -O0 k.c");
  EXPECT_LT(here.read("a.out").size(), here.read("plain").size() + 1500 * kernels);
  EXPECT_EQ(here.check("LOOPSWAP_MODE=stress LOOPSWAP_TRACE=t ./a.out"), plain);
  std::map<int, Traced> traced = regionsIn(here.read("t"));
  EXPECT_THAT(here.read("t"), HasSubstr(R"({"name":"n","value":99})"));
  for (const int line : {2, 3, kernels}) EXPECT_GT(traced[line].variantCalls, 0) << line;
}

TEST(PlainBuild, GivesALeafNoStackCanary) {
  const Workspace here;
  here.write("k.c", "void k(int n, double* y) { for (int i = 0; i < n; i++) y[i] += 1; }");
  EXPECT_THAT(here.check("loopswap-cc --kernel k -O2 -fstack-protector-strong -S -o - k.c"),
              AllOf(HasSubstr("loopswap_enter"), Not(HasSubstr("__stack_chk_fail"))));
}

TEST(PlainBuild, DoesNotHoldUpAFirstCallThatMaySkipItsWork) {
  const Workspace here;
  here.write("k.c", R"(#include <stdlib.h>
    __attribute__((noinline)) void k(int n, const int* on, double* restrict c, const double* a) {
      for (int i = 0; i < n; i++)
        if (CONDITION)
          for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * a[k * n + j];
    }
    int main(int count, char** words) {
      const int n = 599 + count;
      double* c = calloc(n * n, 8);
      k(n, calloc(n, 4), c, calloc(n * n, 8));
      return c[n];
    })");
  const auto waitsUnder = [&](const std::string& condition) {
    here.check("rm -f t; loopswap-cc --kernel k -O2 k.c -DCONDITION=" + condition +
               " && LOOPSWAP_COUNTERS=off LOOPSWAP_TRACE=t ./a.out");
    EXPECT_THAT(here.read("t"), HasSubstr(R"("kernel":"k")")) << condition;
    return here.run("grep -q '\"blocked_ns\":[1-9]' t").status == 0;
  };
  EXPECT_TRUE(waitsUnder("1"));
  EXPECT_FALSE(waitsUnder("'on[i]'"));
}

TEST(PlainBuild, RunsTheOriginalOnAFileThatIsMappedTwice) {
  const Program program("plain_build/mapped_twice.c", "kernel", "-O2");
  const std::map<int, Traced> traced = program.expectPlainOutputIn("stress");
  ASSERT_EQ(traced.size(), 1);
  EXPECT_EQ(traced.begin()->second.variantCalls, 0);
  EXPECT_THAT(traced.begin()->second.refusals, HasSubstr("mapped twice"));
}

TEST(PlainBuild, StartsNoWorkerForAShortJobWithARankOnEveryCore) {
  const Workspace here;
  const std::string source = " -O3 \"$SOURCE/tests/programs/plain_build/ranks_on_every_core.c\"";
  here.check("OMPI_CC=clang mpicc -o plain" + source);
  here.check("OMPI_CC=loopswap-cc mpicc -o marked" + source);
  // On one processor the two ranks leave none idle, whatever the machine.
  const std::string launch =
      "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 LOOPSWAP_COUNTERS=off "
      "LOOPSWAP_TRACE=%r.trace taskset -c \"$(awk '/^Cpus_allowed_list/ {print $2 + 0}' "
      "/proc/self/status)\" mpirun --oversubscribe --bind-to none --mca mpi_yield_when_idle 1 -np "
      "2 ";
  const Outcome plain = here.run(launch + "./plain 40");
  const Outcome marked = here.run(launch + "./marked 40");
  EXPECT_EQ(marked.status, 0) << marked.errors;
  EXPECT_NE(plain.output, "") << plain.errors;
  EXPECT_EQ(marked.output, plain.output);
  for (const char* trace : {"0.trace", "1.trace"})
    EXPECT_THAT(here.read(trace),
                AllOf(HasSubstr(R"("type":"shape")"), Not(HasSubstr(R"("type":"compile")"))));
}

} // namespace
} // namespace loopswap::test
