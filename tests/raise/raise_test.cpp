#include "passes/tree/error.h"
#include "passes/tree/print.h"
#include "tests/raise/kernels.h"

#include <gmock/gmock.h>
#include <sstream>

namespace loopswap::test {
namespace {

using protocol::InputRole;
using testing::HasSubstr;

constexpr int n = 10;
constexpr int m = 4;

std::string onOneLine(const std::string& text) {
  std::istringstream words(text);
  std::string line;
  for (std::string word; words >> word;) line += (line.empty() ? "" : " ") + word;
  return line;
}

struct Example {
  std::string source;
  std::string tree;
};

/// Each source must raise to its tree, and that must compute what the source does.
void expectTrees(const std::vector<Example>& examples, InputRole role = InputRole::Size) {
  std::vector<std::string> sources;
  sources.reserve(examples.size());
  for (const Example& example : examples) sources.push_back(example.source);
  const Kernels kernels(sources);
  for (std::size_t i = 0; i < examples.size(); ++i) {
    const Tree tree = kernels.raise(i, n, m, role);
    EXPECT_EQ(onOneLine(printBody(tree.body)), onOneLine(examples[i].tree)) << sources[i];
    EXPECT_TRUE(kernels.agrees(i, tree, n, m)) << sources[i];
  }
}

Tree raised(const std::string& source, InputRole role = InputRole::Size) {
  const Kernels kernels({source});
  Tree tree = kernels.raise(0, n, m, role);
  EXPECT_TRUE(kernels.agrees(0, tree, n, m)) << source;
  return tree;
}

TEST(RaiseRegion, CountsLoopsWithTheSourcesOwnVariables) {
  expectTrees({
      {"for (int i = 0; i < n; i++) for (int j = i + 1; j < n; j++) a[i * n + j] = 0;",
       "for i in 0 .. 9 { for j in i + 1 .. 9 { a[80*i + 8*j] = 0.0 } }"},
      {"for (int i = n - 1; i >= 0; i--) x[i] = i;", "for i in -9 .. 0 { x[-4*i] = i32(-i) }"},
      {"for (unsigned i = 1; i != n; i += 3) x[i] = 0;", "for i in 0 .. 2 { x[12*i + 4] = 0 }"},
      {"for (int i = 0; i < n; i++) { if (i >= n + m) return 2; x[i] = 0; }",
       "for i in 0 .. 9 { x[4*i] = 0 }"},
      {"int i = 0; do x[i] = 0; while (++i < n);", "for i in 0 .. 9 { x[4*i] = 0 }"},
      {"for (int c = 0; c < n; c++) for (int r = 0; (r < c) & (r < m); r++) x[r] += c;",
       "for c in 0 .. 9 { for r in 0 .. min(c - 1, 3) { x[4*r] = x[4*r] + i32(c) } }"},
      {"for (int t = 0; t < n; t += m) for (int i = t; i < MIN(t + m, n); i++) x[i] = 0;",
       "for t in 0 .. 2 { for i in 4*t .. min(4*t + 3, 9) { x[4*i] = 0 } }"},
      {"for (int i = 0; i < n; i++) for (int j = MAX(i - 2, 0); j <= i / 2; j++) x[j] = 0;",
       "for i in 0 .. 9 { for j in max(i - 2, 0) .. floor(i, 2) { x[4*j] = 0 } }"},
      {"int i = 1; for (long left = n; left > 0; left--, i++) x[i] = 0;",
       "for i in 1 .. 10 { x[4*i] = 0 }"},
      {"for (int i = 0; i < n; i++) for (double* end = a + m; a != end;) *a++ = 1;",
       "for i in 0 .. 9 { for j in 0 .. 3 { a[32*i + 8*j] = 1.0 } }"},
      {"for (int i = 0; i < n; i++) { for (int j = n; j < i; j++) a[j] = 0; if (m > 4) b[i] = 0; }",
       ""},
  });
}

TEST(RaiseRegion, CarriesOnlyWhatHasNoClosedForm) {
  expectTrees({
      {"for (int i = 0; i < n; i++) { double sum = 0;"
       "  for (int j = 0; j < n; j++) for (int k = 0; k < m; k++) sum += a[j] * a[k];"
       "  b[i] = sum; }",
       "for i in 0 .. 9 { sum[i] = 0.0 for j in 0 .. 9 { for k in 0 .. 3 {"
       "  sum[i] = sum[i] + a[8*j] * a[8*k] } } b[8*i] = sum[i] }"},
      {"for (int c = 0; c < n; c++) for (int r = 0, level = 7; r < m; r++, level += c) x[r] = "
       "level;",
       "for c in 0 .. 9 { for r in 0 .. 3 { x[4*r] = 7 + i32(r) * i32(c) } }"},
      {"int r = -7; for (int c = 0; c < n; c++) for (r = 0; r < c; r++) x[r]++; out[0] = r;",
       "for c in 0 .. 9 { for r in 0 .. c - 1 { x[4*r] = x[4*r] + 1 } } out[0] = 9"},
      {"double p = 1, q = 2; for (int i = 0; i < n; i++) { a[i] = p; double h = p; p = q; q = h; }",
       "q = 2.0 p = 1.0 for i in 0 .. 9 { a[8*i] = p held[i] = q q = p p = held[i] }"},
  });
}

TEST(RaiseRegion, TellsAffineConditionsFromThoseOnData) {
  expectTrees({
      {"for (int i = 0; i < n; i++) if (i != m) x[i] = 0;",
       "for i in 0 .. 9 { if (i <= 3) { x[4*i] = 0 } if (i >= 5) { x[4*i] = 0 } }"},
      {"for (int i = 0; i < n; i++) if (a[i] > 0) b[i] = a[i];",
       "for i in 0 .. 9 { if (a[8*i] > 0.0) b[8*i] = a[8*i] }"},
      {"int top = 0; for (int i = 0; i < n; i++) if (x[i] > top) top = x[i]; y[0] = top;",
       "top = 0 for i in 0 .. 9 { top = max(x[4*i], top) } y[0] = top"},
      {"for (int i = 0; i < n; i++) b[i] = *(a[i] < a[i + 1] ? &a[i + 1] : &a[i]);",
       "for i in 0 .. 9 { b[8*i] = a[8*i] < a[8*i + 8] ? a[8*i + 8] : a[8*i] }"},
      {"for (int i = 0; i < n; i++) if (x[i] > 5) for (int j = 0; j < m; j++) a[j] = 0;",
       "for i in 0 .. 9 { runs_value[i] = zext<i8>(5 < x[4*i]) let runs = runs_value[i] {"
       "  if (runs >= 1) { for j in 0 .. 3 { a[8*j] = 0.0 } } } }"},
      {"for (int i = 0; i < n; i++) log(a[i]);", "for i in 0 .. 9 { call[i] = log.errno(a[8*i]) }"},
  });
}

TEST(RaiseRegion, KeepsAsMuchOfAnAddressAffineAsIs) {
  expectTrees({
      {"for (int i = 0; i < n; i++) a[x[i] + i] = 0;",
       "for i in 0 .. 9 { a[8*i @ sext<i64>(x[4*i]) * 8] = 0.0 }"},
      {"for (int i = 0; i < n; i++) a[(unsigned char)(i * 100)] = 0;",
       "for i in 0 .. 9 { a[0 @ zext<i64>(i8(100*i)) * 8] = 0.0 }"},
      {"for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) a[x[i] * m + j] = 0;",
       "for i in 0 .. 9 { m_value[i] = x[4*i] let m = m_value[i] {"
       "  for j in 0 .. 3 { a[8*j + 32*m] = 0.0 } } }"},
      {"for (int i = 0; i < n; i++) for (int k = 0; k < x[i]; k++) a[k] = 0;",
       "for i in 0 .. 9 { m_value[i] = x[4*i] let m = m_value[i] {"
       "  for k in 0 .. m - 1 { a[8*k] = 0.0 } } }"},
      {"for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) rows[i][j] = 0;",
       "for i in 0 .. 9 { for j in 0 .. 3 { rows[8*i][8*j] = 0.0 } }"},
      {"for (int i = 0; i < n; i++) x[(i + 1) % n] = i;",
       "for i in 0 .. 9 { if (i >= 9) { x[4*i - 36] = i32(i) } if (i <= 8) { x[4*i + 4] = i32(i) } "
       "}"},
      {"for (int i = 0; i < n; i++) x[a[i] > 0 ? i - 1 : i + 1] = 0;",
       "for i in 0 .. 9 { cmp1[i] = a[8*i] > 0.0 if (cmp1[i]) x[4*i - 4] = 0"
       "  if (cmp1[i] ^ true) x[4*i + 4] = 0 }"},
  });
}

TEST(RaiseRegion, PutsPrivateArraysInRegistersOrLocals) {
  expectTrees({
      {"for (int i = 0; i < n; i++) { double w[2]; for (int k = 0; k < 2; k++) w[k] = a[i + k];"
       "  b[i] = w[0] * w[1]; }",
       "for i in 0 .. 9 { b[8*i] = a[8*i] * a[8*i + 8] }"},
      {"for (int i = 0; i < n; i++) { int w[30]; for (int k = 0; k < 30; k++) w[k] = k; y[i] = "
       "w[i]; }",
       "for i in 0 .. 9 { for k in 0 .. 29 { w[i][4*k] = i32(k) } y[4*i] = w[i][4*i] }"},
      {"for (int i = 0; i < m; i++) __builtin_memcpy(a + i * n, b, n * sizeof *a);",
       "for i in 0 .. 3 { for element in 0 .. 9 { a[8*element + 80*i] = b[8*element] } }"},
  });
}

TEST(RaiseRegion, LeavesBoundsAsParameters) {
  expectTrees({{"for (int i = n; i <= 20; i++) x[i] = n;", "for i in n .. 20 { x[4*i] = i32(n) }"}},
              InputRole::Bound);
  const Tree tree = raised("for (int i = 0; i != n; i++) x[i] = 0;", InputRole::Bound);
  EXPECT_EQ(tree.parameters, (std::vector<Parameter>{{"n", 0, n}}));
  EXPECT_EQ(tree.assumptions, Constraints{Affine::of("n")});
}

TEST(RaiseRegion, UncollapsesALoopThatDividesItsCounter) {
  expectTrees(
      {{"for (int c = 0; c < n * m * 2; c++) a[c % m * 100 + c / m % n * 2 + c / m / n] = c;",
        "for k in 0 .. 1 { for l in 0 .. 9 { for j in 0 .. 3 {"
        "  a[800*j + 8*k + 16*l] = sitofp<f64>(i32(j + 40*k + 4*l)) } } }"}});
  expectTrees(
      {{"for (long c = n; c <= 30; c++) { int q = c / m, r = c - c / m * m; x[q * 9 + r] = 0; }",
        "for i in ceil(n - 3, 4) .. 7 { for j in max(0, n - 4*i) .. min(3, -4*i + 30) {"
        "  x[36*i + 4*j] = 0 } }"}},
      InputRole::Bound);
}

TEST(RaiseRegion, AnEarlyExitMakesAWhile) {
  const Tree tree = raised("for (int i = 0; i < n; i++) if (x[i] > 5) { out[0] = i; return 2; }");
  EXPECT_THAT(printBody(tree.body), HasSubstr("do i {"));
  EXPECT_NE(tree.exit, nullptr);
}

TEST(RaiseRegion, ExpandsClassTestsAndOverlappingMoves) {
  raised(
      "for (int i = 0; i < n; i++) { double v = i < 3 ? a[i] / 0.0 : i < 6 ? a[i] * 1e-310 : a[i];"
      "  x[i] = __builtin_isfpclass(v, 0x204) + 2 * __builtin_isfpclass(v, 0x090)"
      "    + 4 * __builtin_isfpclass(v, 0x008) + 8 * __builtin_isnan(v * 0); }");
  raised("for (int i = 0; i < m; i++) __builtin_memmove(a + i, a + 2, n * sizeof *a);");
}

TEST(RaiseRegion, NotesWhatTheLanguageKeepsApart) {
  using Pairs = std::set<std::pair<std::string, std::string>>;
  EXPECT_EQ(raised("for (int i = 0; i < n; i++) a[x[i]] = b[i], y[i] = 0;").distinct,
            (Pairs{{"a", "x"}, {"a", "y"}, {"b", "y"}, {"x", "y"}}));
  const Tree swapped = raised("for (int t = 0; t < m; t++) { for (int i = 0; i < n; i++)"
                              "  a[i] = b[i + 1]; double* h = a; a = b; b = h; }");
  EXPECT_EQ(swapped.array("a").storage, Storage::Anywhere);
  EXPECT_EQ(swapped.distinct, Pairs{});
}

TEST(RaiseRegion, RefusalsGiveTheLineAndTheReason) {
  const std::vector<Example> examples{
      {"for (int i = 0; i < n; i++)\n{ int rand(void); x[i] = rand(); }", "the loop calls rand"},
      {"for (int i = 0; i < n; i++)\n*(volatile int*)x = i;", "volatile"},
      {"for (int i = 0; i < n; i++)\na[i] = a[i] * 1.1L;", "the type"},
      {"for (int i = 0; i < n; i++) { double w[99];\nrows[i] = w; }", "local array w"}};
  for (const Example& example : examples) {
    try {
      std::ignore = Kernels({example.source}).raise(0, n, m);
      ADD_FAILURE() << example.source;
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), Error::Kind::Unsupported);
      EXPECT_EQ(error.line(), 2);
      EXPECT_THAT(error.what(), HasSubstr(example.tree));
    }
  }
  const std::vector<std::uint8_t> garbage{1, 2, 3, 4, 5, 6, 7, 8};
  EXPECT_THROW(raiseRegion(garbage, {}, {}), Error);
}

} // namespace
} // namespace loopswap::test
