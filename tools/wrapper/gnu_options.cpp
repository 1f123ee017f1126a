#include "tools/wrapper/gnu_options.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <sstream>

namespace loopswap::wrapper {
namespace {

enum class For { Clang, Flang, Both };

struct Rule {
  For compilers;
  /// Common to the options.
  std::string_view prefix;
  /// Globs for the rest of each option.
  const char* patterns;
  /// A final `*` stands for that rest. Null means that the options are dropped with a warning.
  const char* replacement;
};

constexpr const char* dropped = nullptr;
constexpr const char* needless = "";

constexpr const char* instructionSets = "avx avx2 avx512* bmi bmi2 f16c fma sse3 sse4.[12] ssse3";

constexpr const char* gccWarnings =
    "aggressive-loop-optimizations alloc-size-larger-than* arith-conversion cast-align=strict "
    "class-memaccess clobbered discarded-qualifiers duplicated-branches duplicated-cond "
    "format-overflow=* format-truncation=* implicit-fallthrough=* logical-op maybe-uninitialized "
    "old-style-declaration restrict stack-usage=* strict-null-sentinel stringop-* "
    "suggest-attribute=* trampolines unsafe-loop-optimizations useless-cast";

constexpr const char* gfortranWarnings =
    "aliasing align-commons all ampersand argument-mismatch array-bounds array-temporaries "
    "c-binding-type character-truncation compare-reals conversion conversion-extra do-subscript "
    "extra frontend-loop-interchange function-elimination implicit-interface implicit-procedure "
    "integer-division intrinsic-shadow intrinsics-std line-truncation maybe-uninitialized "
    "missing-include-dirs overwrite-recursive pedantic real-q-constant realloc-lhs* shadow "
    "surprising tabs target-lifetime underflow uninitialized unused unused-dummy-argument "
    "unused-function unused-label unused-parameter unused-value unused-variable use-without-only "
    "zerotrip";

constexpr std::array rules = {
    // Other spellings.
    Rule{For::Both, "-flto=", "[0-9]*", "-flto"},
    Rule{For::Both, "-mcpu=", "*", "-mtune=*"},
    Rule{For::Both, "-f", "tree-loop-vectorize", "-fvectorize"},
    Rule{For::Both, "-f", "no-tree-loop-vectorize", "-fno-vectorize"},
    Rule{For::Flang, "-g", "2 3 gdb gdb[23]", "-g"},
    Rule{For::Flang, "-ggdb", "[01]", "-g*"},
    Rule{For::Flang, "-O", "g", "-O1"},
    Rule{For::Flang, "-O", "s z", "-O2"},
    Rule{For::Flang, "-", "s", "-Wl,-s"},
    Rule{For::Flang, "-", "pedantic-errors", "-pedantic"},
    Rule{For::Flang, "-isystem", "*", "-I*"},
    Rule{For::Flang, "-m", instructionSets, "-Xflang -target-feature -Xflang +*"},
    Rule{For::Flang, "-mno-", instructionSets, "-Xflang -target-feature -Xflang -*"},
    Rule{For::Flang, "-fno-", "strict-aliasing",
         "-mmlir -disable-fir-alias-tags -mmlir -disable-tbaa"},
    Rule{For::Flang, "-fno-", "finite-math-only", "-fhonor-infinities -fhonor-nans"},
    Rule{For::Flang, "-fno-", "unsafe-math-optimizations",
         "-fno-associative-math -fno-reciprocal-math -fno-approx-func -fsigned-zeros"},

    // The compiler behaves so without being asked.
    Rule{For::Both, "-f", "use-linker-plugin", needless},
    Rule{For::Both, "-fno-", "aggressive-loop-optimizations var-tracking*", needless},
    Rule{For::Clang, "-Wno-", gccWarnings, needless},
    Rule{For::Clang, "-Wno-error=", gccWarnings, needless},
    Rule{For::Flang, "-Wno-", gfortranWarnings, needless},
    Rule{For::Flang, "-Wno-error=", gfortranWarnings, needless},
    Rule{For::Flang, "-std=", "gnu legacy", needless},
    Rule{For::Flang, "-", "pipe mfpmath=sse mieee-fp msse msse2", needless},
    Rule{For::Flang, "-f",
         "all-intrinsics allow-argument-mismatch allow-invalid-boz automatic cray-pointer "
         "dollar-ok free-line-length-* max-identifier-length=* protect-parens range-check "
         "record-marker=4 recursive sign-zero strict-aliasing",
         needless},
    Rule{For::Flang, "-fno-",
         "backtrace bounds-check f2c frontend-optimize math-errno second-underscore "
         "stack-protector trapping-math",
         needless},

    // Checks, diagnostics and hardening.
    Rule{For::Both, "-f", "analyzer opt-info* var-tracking*", dropped},
    Rule{For::Clang, "-W", gccWarnings, dropped},
    Rule{For::Clang, "-Werror=", gccWarnings, dropped},
    Rule{For::Flang, "-W", gfortranWarnings, dropped},
    Rule{For::Flang, "-Werror=", gfortranWarnings, dropped},
    Rule{For::Flang, "-std=", "f95 f2003 f2008 f2008ts f2023", dropped},
    Rule{For::Flang, "-", "W pg static-libgfortran static-libgcc static-libquadmath", dropped},
    Rule{For::Flang, "-f",
         "backtrace bounds-check cf-protection* check=* check-array-temporaries "
         "debug-prefix-map=* diagnostics-show-* dump-core file-prefix-map=* fpe-summary=* "
         "fpe-trap=* init-integer=[-1-9]* init-real=*nan init-real=*inf max-errors=* "
         "message-length=* no-range-check sanitize=* stack-clash-protection stack-protector* trapv",
         dropped},

    // Optimizations, which a compiler is free to leave out.
    Rule{For::Both, "-f",
         "expensive-optimizations float-store gcse* graphite* inline-limit=* ipa-* ivopts "
         "loop-block loop-nest-optimize loop-strip-mine loop-unroll-and-jam lto-partition=* "
         "modulo-sched* peel-loops predictive-commoning prefetch-loop-arrays rename-registers "
         "sched-pressure schedule-insns* split-loops tracer tree-loop-* tree-vectorizer-verbose=* "
         "unroll-all-loops unswitch-loops vect-cost-model* web whole-program",
         dropped},
    Rule{For::Both, "-fno-", "ipa-* schedule-insns* tree-loop-* tree-pre", dropped},
    Rule{For::Both, "-m", "align-data=*", dropped},
    Rule{For::Flang, "--param", "*", dropped},
    Rule{For::Flang, "-f",
         "aggressive-function-elimination align-functions* align-loops* cx-fortran-rules "
         "cx-limited-range data-sections external-blas finite-math-only frontend-optimize "
         "function-sections inline-functions inline-matmul-limit=* max-array-constructor=* "
         "max-stack-var-size=* unsafe-math-optimizations",
         dropped},
    Rule{For::Flang, "-fno-", "inline* plt protect-parens semantic-interposition", dropped},
};

std::vector<std::string> wordsOf(const char* text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), std::istream_iterator<std::string>()};
}

} // namespace

std::optional<Replacement> replaceGnuOption(const std::string& option, CompilerDriver compiler) {
  const For other = compiler == CompilerDriver::Fortran ? For::Clang : For::Flang;
  for (const Rule& rule : rules) {
    if (rule.compilers == other || !option.starts_with(rule.prefix)) continue;
    const std::string rest = option.substr(rule.prefix.size());
    const auto matches = [&](const std::string& pattern) {
      return fnmatch(pattern.c_str(), rest.c_str(), 0) == 0;
    };
    if (std::ranges::none_of(wordsOf(rule.patterns), matches)) continue;
    if (rule.replacement == dropped) return Replacement{.isLoss = true};
    Replacement replacement{wordsOf(rule.replacement)};
    for (std::string& word : replacement.words)
      if (word.ends_with('*')) word.replace(word.size() - 1, 1, rest);
    return replacement;
  }
  return std::nullopt;
}

} // namespace loopswap::wrapper
