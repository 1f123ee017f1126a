// What the plugin puts in the bitcode, and what it leaves of the original.
#include "tests/embed/workspace.h"

#include <gmock/gmock.h>

namespace loopswap::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Plugin : public testing::Test, protected Workspace {
protected:
  /// Returns the optimized IR of the host.
  std::string compile(const std::string& source, const std::string& flags = "-O2") {
    write("k.c", source);
    return check("loopswap-cc --list-regions . -S -emit-llvm -o - k.c " + flags);
  }
  std::string region() { return check("llvm-dis k.c.0.bc -o -"); }
  std::string listing() { return read("k.c.json"); }
};

TEST_F(Plugin, KeepsNamesLinesAliasFactsAndTarget) {
  const std::string host = compile(R"(
    struct grid { int width; };
    void kernel(int rows, struct grid* g, double* restrict out, const double* in) {
      for (int y = 0; y < rows; y++)
        for (int x = 0; x < g->width; x++)
          out[y * g->width + x] = in[x];
    })",
                                   "-O2 -march=haswell");
  EXPECT_THAT(host, HasSubstr("@loopswap_enter"));
  const std::string copy = region();
  for (const char* part : {"i32 %rows", "i32 %g.width", "ptr noalias %out", "%y = phi", "%x = phi",
                           "DILocation(line: 6", "!tbaa", R"("target-cpu"="haswell")",
                           "!loopswap.watched", "i32 4, i1 true}"})
    EXPECT_THAT(copy, HasSubstr(part));
  EXPECT_THAT(copy, Not(HasSubstr("load i32")));
}

TEST_F(Plugin, LeavesADriverLoopToCallItsKernels) {
  compile(R"(
    void scale(int n, double* a) { for (int i = 0; i < n; i++) a[i] *= 0.5; }
    void drive(int n, double* a) {
      for (int r = 0; r < n; r++) { scale(n, a); a[r] = r; }
    }
    void rows(int n, double* a) { for (int r = 0; r < n; r++) scale(n, a + r * n); })");
  const std::string listed = listing();
  const std::size_t skipped = listed.find("\"skipped\"");
  ASSERT_LT(listed.find("\"regions\""), skipped);
  const std::size_t regions = listed.find("\"regions\"");
  EXPECT_THAT(listed.substr(regions, skipped - regions),
              AllOf(HasSubstr("\"scale\""), HasSubstr("\"rows\""), Not(HasSubstr("\"drive\""))));
}

TEST_F(Plugin, FusesInBothOrInNeither) {
  const std::string source = R"(
    void kernel(int n, float* a, float* b) {
      for (int i = 0; i < n; i++) { float p = a[i] * b[i]; b[i] = 1 + p; a[i] += a[i] * 3; }
    })";
  const std::pair<std::string, std::string> cases[] = {{"-march=x86-64", "0"},
                                                       {"-march=haswell", "1"},
                                                       {"-mfma -ffp-contract=fast", "2"},
                                                       {"-mfma -ffp-contract=off", "0"}};
  for (const auto& [flags, fused] : cases) {
    compile(source, "-O1 " + flags);
    EXPECT_THAT(region(), Not(ContainsRegex("fmuladd|contract"))) << flags;
    EXPECT_EQ(check("llvm-dis k.c.0.bc -o - | grep 'call.*llvm.fma' | wc -l"), fused + "\n")
        << flags;
    EXPECT_EQ(check("loopswap-cc -O1 -S k.c -o - " + flags + " | grep vfmadd | wc -l"),
              fused + "\n")
        << flags;
  }
}

TEST_F(Plugin, KeepsTheFreedomOfFastMath) {
  const std::string host = compile(R"(
    float dot(int n, float* a, float* b) {
      float sum = 0;
      for (int i = 0; i < n; i++) sum += a[i] * b[i];
      return sum;
    })",
                                   "-O2 -march=haswell -ffast-math --kernel dot");
  EXPECT_THAT(host, HasSubstr("llvm.vector.reduce.fadd"));
  EXPECT_THAT(region(), ContainsRegex("call reassoc .*llvm.fma"));
}

TEST_F(Plugin, LetsSmallArraysAndStaticsStayInRegisters) {
  const std::string host = compile(R"(
    static int width = 4;
    double kernel(int n, const double* a) {
      double sums[4] = {0};
      for (int i = 0; i < n; i++) {
        double stencil[4];
        for (int s = 0; s < 4; s++) stencil[s] = a[i * width + s];
        for (int s = 0; s < 4; s++) sums[s] += stencil[3 - s];
      }
      return sums[0] * sums[1] - sums[2] * sums[3];
    })");
  EXPECT_THAT(host, Not(ContainsRegex("@width|%(stencil|sums) = alloca")));
  EXPECT_THAT(region(), AllOf(HasSubstr("%stencil = alloca"), HasSubstr("llvm.lifetime.start"),
                              HasSubstr("%sums,"), HasSubstr("i32 %width")));
}

TEST_F(Plugin, LeavesAKernelAsReadyToInlineAsItWas) {
  const std::string host = compile(R"(
    void kernel(int n, int m, int p, double s, double t, double* a, double* b, double* c) {
      for (int i = 0; i < n; i++) a[i * m] = s * b[i * p] + t * c[i];
      for (int i = 0; i < n; i++) c[i * p] = s * b[i * m] + t * a[i];
    }
    void caller(int n, double* a, double* b, double* c) { kernel(n, 1, 1, 2, 3, a, b, c); }
    )",
                                   "-O2 -fno-unroll-loops --kernel kernel");
  EXPECT_THAT(host, Not(ContainsRegex("call void @kernel")));
}

TEST_F(Plugin, SkipsShortLoopsOnlyIfNobodyAskedForThem) {
  const std::string source = "void kernel(int* a) { for (int i = 0; i < 8; i++) a[i] += i; }";
  EXPECT_THAT(compile(source), Not(HasSubstr("loopswap_enter")));
  EXPECT_THAT(listing(), HasSubstr("is too short to be worth tuning"));
  EXPECT_THAT(compile(source, "-O2 --kernel kernel"), HasSubstr("loopswap_enter"));
}

TEST_F(Plugin, DropsTheDispatchFromACopyThatHasBecomeShort) {
  const std::string host = compile(R"(
    double dot(int n, double* a) { double s = 0; for (int i = 0; i < n; i++) s += a[i] * a[i]; return s; }
    double three(double* a) { return dot(3, a); }
    double many(double* a) { return dot(3000, a); })");
  const auto body = [&](const std::string& name) {
    const std::size_t start = host.find("double @" + name);
    return host.substr(start, host.find("\n}", start) - start);
  };
  EXPECT_THAT(body("three"), Not(HasSubstr("loopswap")));
  EXPECT_THAT(body("many"), HasSubstr("loopswap_enter"));
  EXPECT_THAT(host, Not(ContainsRegex("loopswap.marker|arithmetic.fence")));
}

TEST_F(Plugin, LeavesALoneStreamAloneOnlyIfItHasWideVectorsAndNobodyAskedForIt) {
  const std::string source =
      "void kernel(int n, double* a, double* b) { for (int i = 0; i < n; i++) a[i] += 3 * b[i]; }";
  EXPECT_THAT(compile(source, "-O2 -march=haswell"), Not(HasSubstr("loopswap_enter")));
  EXPECT_THAT(listing(), HasSubstr("the compiler has already vectorized"));
  EXPECT_THAT(compile(source, "-O2 -march=x86-64"), HasSubstr("loopswap_enter"));
  EXPECT_THAT(compile(source, "-O2 -march=haswell --kernel kernel"), HasSubstr("loopswap_enter"));
}

TEST_F(Plugin, KeepsStaticArraysApartFromEveryPointer) {
  // Only because no pointer can lead to `table` is no overlap checked before the vector loop.
  const std::string host = compile(R"(
    static double table[1000];
    void fill(int n) { for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) table[j] += i; }
    void kernel(int n, double* a) { for (int i = 0; i < n; i++) a[i] += table[i]; })");
  EXPECT_THAT(host, AllOf(HasSubstr("loopswap_enter"), HasSubstr("<2 x double>"),
                          Not(HasSubstr("memcheck"))));
}

TEST_F(Plugin, LeavesCheckedCodeAlone) {
  const std::string source = "void kernel(int n, int* a) { while (n--) a[n] += n; }";
  for (const std::string sanitizer : {"address", "thread", "memory", "undefined"}) {
    EXPECT_THAT(compile(source, "-O1 -fsanitize=" + sanitizer), Not(HasSubstr("loopswap_enter")));
    EXPECT_THAT(listing(), ContainsRegex("checked by a sanitizer|calls llvm.*overflow"));
  }
}

TEST_F(Plugin, LeavesVectorLibraryCallsAlone) {
  const std::string source =
      "double exp(double); void f(int n, double* a) { while (n--) a[n] = exp(a[n]); }";
  EXPECT_THAT(compile(source, "-O2 -fno-math-errno"), HasSubstr("loopswap_enter"));
  EXPECT_THAT(compile(source, "-O2 -fno-math-errno -fveclib=libmvec"),
              Not(HasSubstr("loopswap_enter")));
  EXPECT_THAT(listing(), HasSubstr("rounding -fveclib changes"));
}

TEST_F(Plugin, ListsTheSizesThatCallersPass) {
  compile(R"(
    int depth;
    void kernel(int n, int m, double* a) {
      for (int i = 0; i < n * m * depth; i++) a[i] = 0;
    }
    void middle(int n, int m, double* a) { kernel(n + 2, m, a); }
    void top(int m, double* a) { depth = 7; middle(398, m, a); })",
          "-O2 --kernel kernel");
  EXPECT_EQ(check(R"(tr -d ' \n"' < k.c.json | grep -o 'name:[a-z]*,role:size[^}]*' | sort)"),
            "name:depth,role:size,type:i32,value:7\n"
            "name:m,role:size,type:i32\n"
            "name:n,role:size,type:i32,value:400\n");
}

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
