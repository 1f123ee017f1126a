// The wrappers in the ways that builds use a compiler.
#include "passes/embed/plugin_interface.h"
#include "tests/embed/workspace.h"

#include <gmock/gmock.h>

namespace loopswap::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* expectedOutput = "9900\n";

class Wrapper : public testing::Test, protected Workspace {
protected:
  Wrapper() {
    write("scale.c", R"(
      void scale(int n, double* a) { for (int i = 0; i < n; i++) a[i] *= 2; }
    )");
    write("main.c", R"(
      #include <stdio.h>
      void scale(int n, double* a);
      int main(int count, char** words) {
        double a[100], sum = 0;
        for (int i = 0; i < 100 * count; i++) a[i] = i;
        scale(100, a);
        for (int i = 0; i < 100; i++) sum += a[i];
        printf("%g\n", sum);
      })");
  }

  /// Runs the program, and returns the kernels whose regions it entered.
  std::string kernelsOf(const std::string& program) {
    EXPECT_EQ(check("LOOPSWAP_TRACE=trace " + program), expectedOutput);
    return check(R"(touch trace
                    grep -o '"kernel":"[a-z]*' trace | cut -d '"' -f 4 | sort -u | xargs
                    rm trace)");
  }
};

TEST(KernelNames, MatchWithoutScopesOrTemplateArguments) {
  using embed::Language;
  using embed::matchesKernel;
  for (const char* pattern : {"step", "Grid::step", "pde::Grid::step", "::pde::Grid::step", "st*",
                              "Grid<double>::step<2>", "Grid::*", "*"})
    EXPECT_TRUE(matchesKernel(pattern, "pde::Grid<double>::step<2>", Language::C)) << pattern;
  for (const char* pattern : {"Step", "tep", "Grid", "::step", "Grid<float>::step<2>", "double"})
    EXPECT_FALSE(matchesKernel(pattern, "pde::Grid<double>::step<2>", Language::C)) << pattern;
  EXPECT_TRUE(matchesKernel("operator[]", "Row<int>::operator[]", Language::C));
  EXPECT_TRUE(matchesKernel("operator<<", "Row<int>::operator<<", Language::C));
  EXPECT_TRUE(matchesKernel("PdV_Kernel", "hydro::pdv_kernel", Language::Fortran));
}

TEST_F(Wrapper, TunesEveryFunctionUnlessKernelsAreNamed) {
  check("loopswap-cc -O2 main.c scale.c -o all; loopswap-cc --kernel=scale -O2 main.c scale.c");
  EXPECT_EQ(kernelsOf("./all"), "main scale\n");
  EXPECT_EQ(kernelsOf("./a.out"), "scale\n");
}

TEST_F(Wrapper, LinksArchivesAndObjectsFromGcc) {
  check(R"(loopswap-cc --kernel scale -Wall -Werror -O1 -g -c scale.c
           ar rc libscale.a scale.o
           gcc -c main.c
           loopswap-cc -Werror main.o -L. -lscale -s -Wl,--gc-sections,--as-needed)");
  EXPECT_EQ(kernelsOf("./a.out"), "scale\n");
}

TEST_F(Wrapper, FindsKernelsInSharedLibraries) {
  check(R"(loopswap-cc --kernel scale --kernel main -O2 -fPIC -shared scale.c -o libscale.so
           loopswap-cc --kernel scale -O2 main.c -L . -lscale -Wl,-rpath,'$ORIGIN'
           gcc main.c ./libscale.so -o by-gcc)");
  EXPECT_EQ(kernelsOf("./a.out"), "scale\n");
  EXPECT_EQ(kernelsOf("./by-gcc"), "scale\n");
}

TEST_F(Wrapper, ObjectsRunUntunedWithoutTheRuntime) {
  check("loopswap-cc -O2 -c main.c scale.c; gcc main.o scale.o");
  EXPECT_EQ(kernelsOf("./a.out"), "\n");
  const Outcome link = run("loopswap-cc -static main.o scale.o");
  EXPECT_THAT(link.errors, HasSubstr("warning: a static or 32-bit program cannot load"));
  EXPECT_EQ(kernelsOf("./a.out"), "\n");
}

TEST_F(Wrapper, WorksWithLinkTimeOptimization) {
  for (const std::string mode : {"-flto", "-flto=thin"}) {
    check("loopswap-cc --kernel scale -O2 -c scale.c " + mode +
          "\nloopswap-cc --kernel scale -O2 -fuse-ld=lld main.c scale.o " + mode);
    EXPECT_EQ(kernelsOf("./a.out"), "scale\n") << mode;
  }
}

TEST_F(Wrapper, ReadsResponseFilesAndStandardInput) {
  write("inner.rsp", "-o \"my program\" main.c");
  write("outer.rsp", "--kernel 'sc*'\r\n-O2 @inner.rsp\n");
  check("loopswap-cc @outer.rsp -x c - < scale.c");
  EXPECT_EQ(kernelsOf("'./my program'"), "scale\n");
}

TEST_F(Wrapper, TakesInputsAfterTwoDashes) {
  check("loopswap-cc --kernel scale -O2 -o program -- main.c scale.c");
  EXPECT_EQ(kernelsOf("./program"), "scale\n");
}

TEST_F(Wrapper, HonoursMarkersWhichOtherCompilersIgnore) {
  check(R"((echo '#include <loopswap/kernel.h>'; echo LOOPSWAP_KERNEL_FAST; cat scale.c) > marked.c
           gcc -I"$SOURCE/include" -c marked.c
           (echo LOOPSWAP_KERNEL; cat scale.c) > bare.c
           loopswap-cc --kernel main --list-regions . -O2 -c marked.c bare.c)");
  EXPECT_THAT(read("marked.c.json"), HasSubstr("\"fast\": true"));
  EXPECT_THAT(read("bare.c.json"), HasSubstr("\"fast\": false"));
}

TEST_F(Wrapper, RefusesAKernelThatMatchesNothing) {
  const Outcome direct = run("loopswap-cc --kernel scael main.c scale.c -o program");
  EXPECT_EQ(direct.status, 1);
  EXPECT_EQ(direct.errors, "loopswap: error: --kernel 'scael' matches no function in the program; "
                           "nearest: scale, main\n");
  EXPECT_FALSE(has("program"));

  check("loopswap-cc --kernel scael -c main.c scale.c");
  EXPECT_EQ(run("loopswap-cc main.o scale.o").errors, direct.errors);

  check("loopswap-cc --kernel main -c main.c scale.c");
  EXPECT_THAT(run("loopswap-cc --kernel scale main.o scale.o").errors,
              HasSubstr("matches scale, whose file was compiled without that option"));
  const Outcome nameless = run("loopswap-cc main.c --kernel");
  EXPECT_THAT(nameless.errors, HasSubstr("--kernel needs a name"));
  EXPECT_EQ(nameless.status, 2);
}

TEST_F(Wrapper, ReportsErrorsInSourceFromAPipe) {
  const Outcome piped = run("echo 'int f( {' | loopswap-cc -x c -c /dev/stdin -o piped.o");
  EXPECT_EQ(piped.status, 1);
  EXPECT_THAT(piped.errors, HasSubstr("error: expected"));
}

TEST_F(Wrapper, LeavesNoProgramIfItsWinnersCannotBeLinked) {
  check("loopswap-cc -c main.c scale.c && touch winners");
  EXPECT_EQ(run("TMPDIR=/absent loopswap-cc --winners winners main.o scale.o -o program").status,
            1);
  EXPECT_FALSE(has("program"));
}

TEST_F(Wrapper, KeepsTheBackendFromFusingWheneverClangWouldLetIt) {
  for (const auto& [flags, fuses] : {std::pair("-ffp-contract=fast", true),
                                     {"-ffp-contract=fast -fno-fast-math", true},
                                     {"-ffp-contract=fast -ffast-math", false},
                                     {"-ffast-math -fno-fast-math", false}})
    EXPECT_EQ(
        run(std::string("loopswap-cc -### -c scale.c ") + flags).errors.find("honor-pragmas") !=
            std::string::npos,
        fuses)
        << flags;
}

TEST_F(Wrapper, GivesTheCompilersOwnAnswers) {
  write("broken.c", "int f( {");
  write("declares.h", "int f(void);");
  for (const std::string arguments :
       {"-c broken.c", "-c missing.c", "--version", "-E scale.c", "-MM main.c",
        "-fsyntax-only -Werror main.c", "", "--preprocess scale.c", "--assemble -Werror scale.c",
        "--compile -Werror scale.c", "-emit-ast -Werror scale.c", "-c -- scale.c",
        "-Werror declares.h -o declares.pch"}) {
    const Outcome ours = run("loopswap-cc " + arguments);
    const Outcome plain = run("clang " + arguments);
    EXPECT_EQ(std::tie(ours.status, ours.output, ours.errors),
              std::tie(plain.status, plain.output, plain.errors))
        << arguments;
  }
}

TEST_F(Wrapper, WorksFromAnyPrefixAndSurvivesABrokenPlugin) {
  check("LIB=moved/" LIBDIR R"(; mkdir -p moved/bin $LIB/loopswap
           cp "$BUILD/tools/wrapper/loopswap-cc" moved/bin
           cp -P "$BUILD"/runtime/libloopswap.so "$BUILD"/runtime/libloopswap.so.*[0-9] $LIB
           cp "$BUILD/passes/embed/loopswap-plugin.so" $LIB/loopswap
           moved/bin/loopswap-cc --kernel scale main.c scale.c)");
  EXPECT_THAT(check("ldd a.out"), HasSubstr("/moved/" LIBDIR "/libloopswap.so"));
  EXPECT_EQ(kernelsOf("./a.out"), "scale\n");

  write("crash.c", "__attribute__((constructor)) static void crash(void) { __builtin_trap(); }");
  check("clang -shared crash.c -o moved/" LIBDIR "/loopswap/loopswap-plugin.so");
  const Outcome build = run("moved/bin/loopswap-cc --kernel scale main.c -x c - < scale.c");
  EXPECT_EQ(build.status, 0);
  EXPECT_THAT(build.errors, testing::StartsWith("loopswap: warning: the compiler failed with"));
  EXPECT_EQ(kernelsOf("./a.out"), "\n");
}

TEST_F(Wrapper, LeavesDebugInformationOnlyIfAsked) {
  write("twice.f90", "subroutine twice(n, a)\nreal a(n)\na = 2 * a\nend\n");
  for (const std::string command : {"loopswap-cc scale.c", "loopswap-fortran twice.f90"}) {
    const auto sections = [&](const std::string& flags) {
      return check(command + " -O2 -c -o out.o " + flags + "; llvm-readelf -Ss out.o");
    };
    EXPECT_THAT(sections(""), AllOf(HasSubstr("loopswap_enter"), Not(HasSubstr(".debug_"))));
    EXPECT_THAT(sections("-g"), AllOf(HasSubstr("loopswap_enter"), HasSubstr(".debug_info")));
  }
}

TEST_F(Wrapper, WorksUnderMake) {
  write("Makefile", "main: main.o scale.o\n");
  check("make CC=loopswap-cc CFLAGS='-O2 -MMD'");
  EXPECT_EQ(kernelsOf("./main"), "main scale\n");
}

TEST_F(Wrapper, WorksUnderCMake) {
  write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.16)\nproject(p C)\n"
                          "add_executable(main main.c scale.c)\n");
  check("CC=loopswap-cc CFLAGS='--kernel scale' cmake -S . -B out; cmake --build out");
  EXPECT_EQ(kernelsOf("out/main"), "scale\n");
}

TEST_F(Wrapper, WorksUnderMeson) {
  write("meson.build", "project('p', 'c')\nexecutable('main', 'main.c', 'scale.c')\n");
  check("CC='loopswap-cc --kernel scale' meson setup out; ninja -C out");
  EXPECT_EQ(kernelsOf("out/main"), "scale\n");
}

} // namespace
} // namespace loopswap::test
