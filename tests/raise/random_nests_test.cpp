#include "passes/tree/parse.h"
#include "passes/tree/print.h"
#include "tests/raise/kernels.h"

#include <algorithm>
#include <cstdlib>
#include <gtest/gtest.h>
#include <random>

namespace loopswap::test {
namespace {

/// Writes C with no undefined behaviour: data is unsigned, and subscripts and bounds are small.
class NestWriter {
public:
  explicit NestWriter(unsigned seed) : random_(seed) {}

  std::string kernel() {
    std::string text = "unsigned s = 1, t = 2, u = 3, own[40] = {0}, *p = y; double d = 0.5;"
                       "int k = 0, last = -1;\n";
    text += loop();
    return text + "done: out[0] = s; out[1] = t; out[2] = u; out[3] = last; out[4] = p - y;"
                  "out[5] = k; a[0] = d;";
  }

private:
  unsigned below(std::size_t limit) { return random_() % limit; }

  /// Picks a pattern and fills in each `$` and the letter after it.
  std::string any(std::initializer_list<std::string_view> patterns) {
    const std::string_view pattern = patterns.begin()[below(patterns.size())];
    std::string text;
    for (std::size_t i = 0; i < pattern.size(); ++i)
      text += pattern[i] == '$' ? part(pattern[++i]) : std::string(1, pattern[i]);
    return text;
  }

  std::string part(char kind) {
    ++nesting_;
    std::string text = nesting_ > 9 ? simplePart(kind) : compoundPart(kind);
    --nesting_;
    return text;
  }

  std::string simplePart(char kind) {
    if (kind == 'S' || kind == 'L') return any({"$v += 3;"});
    if (kind == 'v') return any({"s", "t", "u"});
    if (kind == '@') return "i" + std::to_string(depth_);
    if (kind == 'i' && depth_ > 0) return "(int)i" + std::to_string(below(depth_));
    return std::to_string(below(5));
  }

  std::string compoundPart(char kind) {
    switch (kind) {
    case 'B':
      return any({"n", "n", "m", "$c", "$i", "$i + 1", "n - $i", "MIN($i + 3, n)", "MAX($i - 2, 1)",
                  "x[$i] / 2", "n / 2", "($i + n) / 3", "m - 1", "MAX($i, m)"});
    case 'I':
      return any({"$i", "$i", "$i * m + $i", "$i - $c", "2 * $i + n", "x[$i]", "x[$i] * m + $i",
                  "($i + 1) % 5", "(unsigned char)($i - 2)", "(signed char)($i * 40)", "k & 63",
                  "($C ? $i : $i + 2)", "MIN($i + 1, n)", "MAX($i - 1, 0)", "$i * $i", "$i >> 1",
                  "($i == 0 ? n : $i - 1)", "($i + 3) & 7", "$i / 3 * m + $i % 3"});
    case 'C':
      return any({"$i < $B", "$i == $B", "$i != $i", "$E & 1", "$v > $v", "a[$i] > 0", "x[$I] < 6",
                  "($C && $C)", "($C || $C)", "!($C)", "(unsigned)($i - 1) < m", "$i % 2",
                  "n > 3"});
    case 'E':
      return any({"$v", "$v", "y[$I]", "(unsigned)$i", "($E + $v * 3)", "($E ^ $E)", "own[$i & 31]",
                  "($C ? $E : $E)", "MAX($v, y[$i])", "*p", "(unsigned)last"});
    case 'S': return statement();
    case 'L': return loop();
    default: return simplePart(kind);
    }
  }

  std::string statement() {
    if (below(12) == 0)
      return any({"if ($C) break;", "if ($C) continue;", "if ($C && $C) goto done;",
                  "if ($C && $C) return 2;"});
    return any({"$v = $E;",
                "$v += $E;",
                "y[$I] = $E;",
                "y[$I] += $v;",
                "$S $S",
                "$L",
                "$L",
                "$L",
                "if ($C) { $S }",
                "if ($C) { $S } else { $S }",
                "{ unsigned h = s; s = t; t = h; }",
                "u = t; t = s; s = $E;",
                "d += a[$I] * b[$I];",
                "b[$I] = d;",
                "last = $i;",
                "k++;",
                "*p++ = $E;",
                "own[$i & 31] = $E;",
                "x[$I] = $E % 8;",
                "d += sqrt(a[$i] + 0.9);",
                "if ($v % 4) $v += 77;",
                "rows[$i & 31][$i & 15] += d;",
                "k += $i;",
                "switch ($i) { case 1: $v++; case 2: $v *= 3; break; case 4: $v = $E; }"});
  }

  std::string loop() {
    if (depth_ == 3) return simplePart('L');
    const bool testsLast = below(7) == 0;
    const std::string start = any({"{ int lo = 0, hi = $B;", "{ int lo = $B, hi = $B;"});
    const std::string head =
        testsLast
            ? any({"int $@ = lo; do {"})
            : any({"int $@; for ($@ = lo; $@ < hi; $@++) {",
                   "int $@; for ($@ = lo; $@ < hi; $@++) {",
                   "long $@; for ($@ = lo; $@ <= hi; $@ += 2) {",
                   "int $@; for ($@ = hi; $@ >= lo; $@--) {",
                   "int $@ = lo; if (lo <= hi) for (; $@ != hi; $@++) {",
                   "unsigned $@; for ($@ = lo & 7; $@ < (hi & 15); $@++) {",
                   "int $@; for (unsigned char w = 253; $@ = (signed char)w, w != (hi & 3); w++) {",
                   "unsigned long $@; for ($@ = hi & 7; $@-- > 0;) {",
                   "int $@; for ($@ = lo; ($@ < hi) & ($@ < m); $@++) {",
                   "short $@; for ($@ = lo; $@ < hi && $@ < n; $@ += 3) {"});
    const std::string tail = testsLast ? any({"} while (++$@ < hi);"}) : "}";
    const std::string after = any({"", "", "last = $@;"});
    ++depth_;
    const std::string body = any({"$S", "$S $S", "$S $S $S"});
    --depth_;
    return "\n" + start + head + "\n" + body + "\n" + tail + after + "}\n";
  }

  std::mt19937 random_;
  unsigned depth_ = 0;
  int nesting_ = 0;
};

bool admits(const Tree& tree, int n) {
  return std::ranges::all_of(tree.assumptions,
                             [&](const Affine& a) { return a.evaluate({{"n", n}}) >= 0; });
}

void check(const Kernels& kernels, std::size_t kernel) {
  for (const int n : {0, 6}) {
    const Tree tree = kernels.raise(kernel, n, 4);
    ASSERT_TRUE(kernels.agrees(kernel, tree, n, 4)) << "n = " << n << "\n" << printBody(tree.body);
  }
  const Tree tree = kernels.raise(kernel, 5, 3, protocol::InputRole::Bound);
  const std::string text = printTree(tree);
  ASSERT_EQ(printTree(parseTree(text)), text);
  ASSERT_TRUE(admits(tree, 5)) << text;
  for (const int n : {-2, 0, 1, 5, 7})
    ASSERT_TRUE(!admits(tree, n) || kernels.agrees(kernel, tree, n, 3)) << "n = " << n << "\n"
                                                                        << text;
}

// --gtest_random_seed=N tries other nests.
TEST(RandomNests, MeanWhatTheNativeCodeDoes) {
  constexpr unsigned count = 150;
  std::vector<std::string> bodies;
  bodies.reserve(count);
  for (unsigned i = 0; i < count; ++i)
    bodies.push_back(NestWriter((GTEST_FLAG_GET(random_seed) * count) + i).kernel());
  const Kernels kernels(bodies);
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    SCOPED_TRACE(bodies[i]);
    EXPECT_NO_THROW(check(kernels, i));
  }
}

} // namespace
} // namespace loopswap::test
