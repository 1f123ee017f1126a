// The public interface, on kernels made at run time. In stress mode, so that variants run at once.
#include "loopswap/loopswap.hpp"
#include "tests/runtime/scratch_directory.h"

#include <gmock/gmock.h>
#include <sys/wait.h>

#include <atomic>
#include <numeric>
#include <thread>

extern "C" [[gnu::visibility("default")]] int fromTheHost() { return 40; }

namespace loopswap {
namespace {

using namespace testing;
using Transpose = Function<void(int, const double*, double*)>;

const std::string transposeInC = R"(void NAME(int n, const double* in, double* out) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) out[j * n + i] = in[i * n + j];
})";

const std::string transposeInIr = R"(define void @fromText(i32 %size, ptr %in, ptr %out) {
entry:
  %n = sext i32 %size to i64
  br label %row
row:
  %i = phi i64 [0, %entry], [%i1, %rowEnd]
  br label %cell
cell:
  %j = phi i64 [0, %row], [%j1, %cell]
  %in.row = mul nsw i64 %i, %n
  %from = add nsw i64 %in.row, %j
  %out.row = mul nsw i64 %j, %n
  %to = add nsw i64 %out.row, %i
  %source = getelementptr inbounds double, ptr %in, i64 %from
  %target = getelementptr inbounds double, ptr %out, i64 %to
  %value = load double, ptr %source
  store double %value, ptr %target
  %j1 = add nsw i64 %j, 1
  %moreCells = icmp slt i64 %j1, %n
  br i1 %moreCells, label %cell, label %rowEnd
rowEnd:
  %i1 = add nsw i64 %i, 1
  %moreRows = icmp slt i64 %i1, %n
  br i1 %moreRows, label %row, label %done
done:
  ret void
})";

Module fromC(const std::string& code, const std::string& options = "") {
  return {LOOPSWAP_LANGUAGE_C, code, options};
}

Transpose transposeNamed(const std::string& name) {
  return {fromC(transposeInC, "-DNAME=" + name), name};
}

void expectTransposes(const Transpose& transpose, int calls) {
  constexpr int n = 50;
  std::vector<double> in(n * n);
  std::iota(in.begin(), in.end(), 1);
  std::vector<double> expected(in.size());
  for (int at = 0; at < n * n; ++at) expected[at % n * n + at / n] = in[at];
  for (int call = 0; call < calls; ++call) {
    std::vector<double> out(in.size());
    transpose(n, in.data(), out.data());
    ASSERT_EQ(out, expected);
  }
}

std::vector<std::string> schedulesThatRan(const std::string& kernel) {
  std::vector<std::string> schedules;
  forEachVariant([&](const loopswap_variant_info& info) {
    EXPECT_EQ(info.size, sizeof info);
    if (info.kernel == kernel && info.variant != 0 && info.calls > 0)
      schedules.emplace_back(info.schedule);
  });
  return schedules;
}

std::vector<std::string> regions() {
  std::vector<std::string> found;
  forEachRegion([&](const loopswap_region_info& info) {
    found.push_back(std::string(info.kernel) + " " + info.file + ":" + std::to_string(info.line) +
                    " depth " + std::to_string(info.loop_depth));
  });
  return found;
}

std::string bitcodeOf(const std::string& source) {
  const fixture::ScratchDirectory directory;
  std::ofstream(directory / "k.c") << source;
  const std::string command = "cd " + (directory / ".").string() +
                              " && clang-22 -O2 -Xclang -disable-llvm-passes -c -emit-llvm k.c";
  EXPECT_EQ(std::system(command.c_str()), 0); // NOLINT(bugprone-command-processor)
  return fixture::contentsOf(directory / "k.bc");
}

MATCHER_P2(failsWith, status, text, "") {
  try {
    arg();
  } catch (const Failure& failure) {
    *result_listener << "status " << failure.status() << ": " << failure.what();
    return failure.status() == status &&
           std::string(failure.what()).find(text) != std::string::npos;
  }
  return false;
}

MATCHER_P(isBadArgument, text, "") {
  *result_listener << loopswap_last_error();
  return arg == LOOPSWAP_BAD_ARGUMENT && Value(loopswap_last_error(), HasSubstr(text));
}

class Api : public Test {
  void SetUp() override {
    static const bool configured = [] {
      configure("LOOPSWAP_MODE", "stress");
      configure("LOOPSWAP_COUNTERS", "off");
      return true;
    }();
    ASSERT_TRUE(configured);
  }
};

TEST_F(Api, TunesKernelsFromCAndIrAndBitcode) {
  const std::string bitcode = bitcodeOf("#define NAME fromBitcode\n" + transposeInC);
  for (const auto& [name, module] :
       std::map<std::string, Module>{{"fromC", fromC(transposeInC, "-DNAME=fromC")},
                                     {"fromText", Module(LOOPSWAP_LANGUAGE_LLVM, transposeInIr)},
                                     {"fromBitcode", Module(LOOPSWAP_LANGUAGE_LLVM, bitcode)}}) {
    expectTransposes(Transpose(module, name), 3);
    EXPECT_THAT(schedulesThatRan(name), Not(IsEmpty())) << name;
  }
}

TEST_F(Api, ReadsSourceAsEditorsAndCallersLeaveIt) {
  const std::string code = "\xEF\xBB\xBFint line(void) {\r\n return __LINE__ + N;\r\n}";
  EXPECT_EQ(Function<int()>(fromC(code + '\0', " '-DN=1 + 2'\n-Wall -Werror -lm"), "line")(), 5);
  EXPECT_EQ(Function<int()>(Module(LOOPSWAP_LANGUAGE_LLVM,
                                   "\xEF\xBB\xBF; one\r\ndefine i32 @f() {\r\n ret i32 1\r\n}"),
                            "f")(),
            1);
}

TEST_F(Api, LinksWithTheHostButPrefersItsOwnNames) {
  const Module module = fromC(R"(#include <math.h>
    int fromTheHost(void);
    static _Thread_local int calls;
    __attribute__((noinline)) int getpid(void) { return ++calls; }
    double f(double x) { return fromTheHost() + getpid() + cbrt(x); })",
                              "-w");
  const Function<double(double)> f(module, "f");
  EXPECT_DOUBLE_EQ(f(8), 43);
  EXPECT_DOUBLE_EQ(f(8), 44);
}

TEST_F(Api, GivesCompileErrorsAsText) {
  const auto expectError = [](loopswap_language language, const std::string& code,
                              const std::string& text, const std::string& options = "") {
    EXPECT_THAT([&] { const Module module(language, code, options); },
                failsWith(LOOPSWAP_COMPILE_ERROR, text));
  };
  const std::string longName(600, 'x');
  const std::string bitcode = bitcodeOf("int f(void) { return 1; }");
  constexpr loopswap_language c = LOOPSWAP_LANGUAGE_C;
  constexpr loopswap_language ir = LOOPSWAP_LANGUAGE_LLVM;
  expectError(c, "int f(void) {\n return " + longName + "; }",
              "<source>:2:9: error: use of undeclared identifier '" + longName + "'");
  expectError(c, "int g(void); int f(void) { return g(); }", "undefined symbol: g");
  expectError(c, "int x;", "--no-such-option", "--no-such-option");
  expectError(c, bitcode, "bitcode, not C");
  expectError(ir, "define void @f() {\n  jump\n}", "<source>:2:3: error: expected instruction");
  expectError(ir, "define i32 @f() {\n %a = add i32 %a, 1\n ret i32 %a\n}", "their own value");
  expectError(ir, "target triple = \"wasm32-unknown-unknown\"", "the IR is for wasm32");
  expectError(ir, bitcode.substr(0, bitcode.size() / 8 * 4), "error");
}

TEST_F(Api, ChecksSignatures) {
  const Module module = fromC(R"(typedef const float real;
    enum Side { left, right };
    struct Pair { double a, b; };
    long mixed(_Bool b, char c, short s, enum Side e, real* restrict r, struct Pair* p, int n,
               double rows[][4], double** table) { return b + c + s + e + n; }
    void byValue(struct Pair p) {}
    void variadic(int n, ...) {}
    static void local(void) {})");
  struct Pair;
  enum Side { Left, Right };
  const Function<long(bool, char, short, Side, const float*, Pair*, int, double (*)[4], double**)>
      mixed(module, "mixed");
  EXPECT_EQ(mixed(true, 2, 3, Right, nullptr, nullptr, 4, nullptr, nullptr), 11);
  EXPECT_THAT([&] { const Function<void(double, double)> wrong(module, "byValue"); },
              failsWith(LOOPSWAP_BAD_ARGUMENT, "byValue is void(other), not void(f64, f64)"));
  EXPECT_THAT([&] { const Function<void(int)> wrong(module, "variadic"); },
              failsWith(LOOPSWAP_BAD_ARGUMENT, "void(i32, ...)"));

  loopswap_function found = nullptr;
  const auto find = [&](const char* name, const char* signature) {
    return loopswap_find_function(module.get(), name, signature, &found);
  };
  EXPECT_EQ(find("mixed", " I64 (i1,i8,i16,i32, void *, f64*, i32, f64*, void**) "), LOOPSWAP_OK);
  for (const char* wrong : {"i64(i1, i8, i16, i32, f64*, void*, i32, f64*, f64**)",
                            "i32(i1, i8, i16, i32, f32*, void*, i32, f64*, f64**)",
                            "i64(i1, i8, i16, i32, f32*, void*, i64, f64*, f64**)",
                            "i64(i1, i8, i16, i32, f32*, void*, i32, f64*, f64*)", "i64(void)"})
    EXPECT_THAT(find("mixed", wrong), isBadArgument("mixed is i64(i1, i8, i16, i32, f32*, void*"));
  EXPECT_EQ(found, nullptr);
  for (const char* malformed : {"", "void", "()", "void(int)", "void(i32,)", "i8,i8(i8)", "i8(*)"})
    EXPECT_THAT(find("mixed", malformed), isBadArgument("is not a signature")) << malformed;
  for (const char* absent : {"local", "printf"})
    EXPECT_THAT(find(absent, nullptr), isBadArgument("exports byValue, mixed, variadic"));
}

TEST_F(Api, ListsAndPinsRegionsBeforeTheyRun) {
  const Transpose transpose = transposeNamed("pinned");
  EXPECT_THAT(regions(), ElementsAre("pinned <source>:2 depth 2"));
  EXPECT_THAT([] { pin("pined", "reverse(i)"); },
              failsWith(LOOPSWAP_BAD_ARGUMENT, "no region pined; the program has pinned:2"));
  EXPECT_THAT([] { pin("pinned", "reverse(i)", 3); },
              failsWith(LOOPSWAP_BAD_ARGUMENT, "no region pinned:3"));

  std::atomic<loopswap_status> waited = LOOPSWAP_OK;
  std::string swappedTo;
  {
    auto replaced = std::make_unique<SwapListener>([](const loopswap_swap_info&) { std::abort(); });
    const SwapListener listener([&](const loopswap_swap_info& swap) {
      waited = loopswap_wait_settled(1);
      // The listener's end must wait for this.
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      swappedTo = swap.schedule;
    });
    replaced.reset();
    pin("pinned", "interchange(i,j)", 2);
    expectTransposes(transpose, 2);
    while (waited == LOOPSWAP_OK) std::this_thread::yield();
  }
  EXPECT_EQ(waited, LOOPSWAP_WRONG_ORDER);
  EXPECT_EQ(swappedTo, "interchange(i,j)");
  EXPECT_THAT(schedulesThatRan("pinned"), ElementsAre("interchange(i,j)"));
}

TEST_F(Api, ReleasesModulesInTheMiddleOfTuningFromSeveralThreads) {
  const Function<int()> kept(fromC("int id(void) { return -1; }"), "id");
  std::vector<std::thread> threads(3);
  for (int id = 0; std::thread& thread : threads)
    thread = std::thread([id = id++] {
      const Module module =
          fromC(transposeInC + "int id(void) { return " + std::to_string(id) + "; }", "-DNAME=f");
      EXPECT_EQ(Function<int()>(module, "id")(), id);
      expectTransposes(Transpose(module, "f"), 2);
    });
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(kept(), -1);
  EXPECT_THAT(regions(), IsEmpty());
  EXPECT_THAT(schedulesThatRan("f"), SizeIs(Ge(3)));
  EXPECT_TRUE(waitSettled());
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << "the compiler is a child of the application";
}

TEST_F(Api, ReleasesAModuleWhoseOpenMpThreadsLiveOn) {
  for (int round = 0; round < 2; ++round) {
    const Module module = fromC(R"(int count(void) {
        int threads = 0;
      #pragma omp parallel num_threads(2) reduction(+ : threads)
        threads += 1;
        return threads;
      })",
                                "-fopenmp");
    EXPECT_EQ(Function<int()>(module, "count")(), 2);
  }
}

TEST_F(Api, RefusesAReleasedModule) {
  loopswap_module* module = nullptr;
  loopswap_function found = nullptr;
  ASSERT_EQ(loopswap_compile(LOOPSWAP_LANGUAGE_LLVM, "\n", 1, nullptr, &module), LOOPSWAP_OK);
  EXPECT_THAT(loopswap_find_function(module, nullptr, nullptr, &found), isBadArgument("name"));
  EXPECT_EQ(loopswap_release(module), LOOPSWAP_OK);
  EXPECT_EQ(loopswap_release(module), LOOPSWAP_WRONG_ORDER);
  EXPECT_EQ(loopswap_find_function(module, "f", nullptr, &found), LOOPSWAP_WRONG_ORDER);
  EXPECT_THAT(loopswap_last_error(), HasSubstr("released"));
  EXPECT_EQ(loopswap_release(nullptr), LOOPSWAP_OK);
}

TEST_F(Api, NamesEachBadArgument) {
  loopswap_module* module = nullptr;
  loopswap_function found = nullptr;
  constexpr loopswap_language c = LOOPSWAP_LANGUAGE_C;
  errno = EDOM;
  EXPECT_THAT(loopswap_compile(c, ";", 1, nullptr, nullptr), isBadArgument("for the module"));
  EXPECT_THAT(loopswap_compile(c, nullptr, 1, nullptr, &module), isBadArgument("code is null"));
  EXPECT_THAT(loopswap_compile(c, "", 0, nullptr, &module), isBadArgument("empty"));
  EXPECT_THAT(loopswap_compile(c, "", SIZE_MAX, nullptr, &module), isBadArgument("32 MB"));
  EXPECT_THAT(loopswap_compile(0, ";", 1, nullptr, &module), isBadArgument("language"));
  EXPECT_THAT(loopswap_find_function(nullptr, "f", nullptr, &found), isBadArgument("module is"));
  EXPECT_THAT(loopswap_find_function(nullptr, "f", nullptr, nullptr), isBadArgument("function"));
  EXPECT_THAT(loopswap_list_regions(nullptr, nullptr), isBadArgument("callback"));
  EXPECT_THAT(loopswap_mark_phase(nullptr), isBadArgument("name"));
  EXPECT_THAT(loopswap_pin(nullptr, 0, "original"), isBadArgument("kernel"));
  EXPECT_THAT(loopswap_configure("LOOPSWAP_SPEED", "1"), isBadArgument("LOOPSWAP_SPEED"));
  EXPECT_EQ(errno, EDOM);
  std::thread([] { EXPECT_STREQ(loopswap_last_error(), ""); }).join();
}

TEST_F(Api, CarriesAnExceptionOutOfAListing) {
  const Module module(LOOPSWAP_LANGUAGE_LLVM, transposeInIr);
  EXPECT_THROW(forEachRegion([](const loopswap_region_info&) { throw std::range_error("stop"); }),
               std::range_error);
}

} // namespace
} // namespace loopswap
