#include "passes/tree/error.h"
#include "passes/tree/interpret.h"
#include "passes/tree/parse.h"
#include "passes/tree/print.h"
#include "passes/tree/verify.h"

#include <bit>
#include <cerrno>
#include <gtest/gtest.h>

namespace loopswap {
namespace {

template <typename Element> std::uint64_t addressOf(std::vector<Element>& elements) {
  return std::bit_cast<std::uint64_t>(elements.data());
}

std::int32_t run(const std::string& text, std::vector<std::uint64_t>& frame) {
  const Tree tree = parseTree(text);
  verifyTree(tree);
  return interpretTree(tree, frame.data());
}

std::string errorOf(const std::string& text) {
  try {
    std::vector<std::uint64_t> frame(4);
    run(text, frame);
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

std::uint64_t valueOf(const std::string& type, const std::string& expression) {
  std::vector<std::uint64_t> frame(1);
  run("array out " + type + " outputs; out[0] = " + expression, frame);
  return frame[0];
}

TEST(TreeText, PrintsWhatItParses) {
  const std::string text = R"(inputs 5
param n input 3 typical 100
assume n >= 1 && n <= 4096
array a f64 memory input 0 strides [800, 8]
array exit i32 local strides []
array more i1 local strides [0, 0]
array pack f32 scratch strides [4] bytes 512 per_thread
array vector i32 rows input 1 strides [8, 4]
distinct a vector
watch input 2 bytes 4 unwritten
parallel i in max(0, ceil(n - 3, 2)) .. min(99, floor(n + 7, 4)) @grain(8) @line(3) {
  if (i >= 1 && n >= 2*i + 1) {
    prefetch a[i + 8][0]
  }
  $1 = a[i][0] -~ 1.5
  if (a[i][1] > -0.0) a[i][2] = fma($1, $1, -(a[i][3] * 1e+100)) @nontemporal @line(7)
  let m = exit {
    vector j in 0 .. 3 {
      pack[j] = sitofp<f32>(i32(j + m) * 3) / 0.1f @id(-1) @instance()
    }
  }
  do k {
    more[i][k] = (k < 5) & fcmp.7(pow.errno(a[0][0 @ k * 8], 2.0), bits<f64>(0x7ff0000000000000))
  } while more[i][k]
  vector[i][1] = vector<i1>[i][0] ? min(input<i32>(4), -7) : 1 - (2 - narrow<i32>(5L))
  a[0][0] = libm.sqrt(sqrt(llvm.fabs(a[0][0])))
}
exit exit
)";
  const Tree tree = parseTree(text);
  verifyTree(tree);
  EXPECT_EQ(printTree(tree), text);
}

TEST(TreeText, FillsInWhatRaisingWouldGive) {
  const Tree tree = parseTree("array a f32 memory input 2; array s f32 local\n"
                              "for i in 0..9 { s[i] = 2; a[i] = s[i] * 0.1 @line(4) }");
  EXPECT_EQ(tree.inputCount, 3);
  EXPECT_EQ(tree.array("a").strides, std::vector<std::int64_t>{4});
  EXPECT_EQ(tree.array("s"), (Array{.storage = Storage::Local, .strides = {0}, .bytes = 4}));
  const Statement& second = *tree.body[0]->loop()->body[1]->statement();
  EXPECT_EQ(second.id, 1);
  EXPECT_EQ(second.instance, std::vector{Affine::of("i")});
  EXPECT_EQ(printBody(tree.body), "for i in 0 .. 9 {\n  s[i] = 2.0f\n  a[i] = s[i] * 0.1f\n}\n");
}

TEST(TreeText, ErrorsSayWhere) {
  EXPECT_EQ(errorOf("array a f64 local\n  b = 1"), "2:3: b is not declared");
  EXPECT_EQ(errorOf("for i in 0 .. n {}"), "1:15: n is not a counter or a parameter here");
  EXPECT_EQ(errorOf("for i in 0 .. 3 {"), "1:18: expected '}', found the end");
  EXPECT_EQ(errorOf("array a i8 local; a = 300"), "1:23: 300 is not an i8");
  EXPECT_EQ(errorOf("param n input 0; assume n*n > 0"),
            "1:26: a product of variables is not affine");
}

TEST(VerifyTree, NamesTheFault) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"array a f64 memory input 0; a[0][0] = 1", "a takes 1 subscripts, not 2"},
      {"array a f64 local; a = 1.0f", "the value stored to a is not an f64"},
      {"inputs 1; array a f64 local; a = input<f64>(1)", "there is no input 1"},
      {"for i in 0 .. 1 { for i in 0 .. 1 {} }", "i is already in scope"},
      {"for i in 0 .. 1 { vector j in 0 .. i {} }", "the bounds of lane loop j are not constant"},
      {"vector i in 0 .. 1 { for j in 0 .. 1 {} }", "loop j is inside a vector loop"},
      {"array a i32 memory input 0; let m = a[0] {}", "the control of m is not a local"},
  };
  for (const auto& [text, fault] : cases) EXPECT_EQ(errorOf(text), "malformed tree: " + fault);
  EXPECT_NE(errorOf("array a i64 local; a = a + i32(1)").find("wrong operands"), std::string::npos);
}

TEST(InterpretTree, VectorLanesReadBeforeTheyWrite) {
  const auto shifted = [](const std::string& kind) {
    std::vector<int> a{1, 2, 3, 4, 5};
    std::vector<std::uint64_t> frame{addressOf(a)};
    run("array a i32 memory input 0;" + kind + " j in 0..3 { if (j <= 2) { a[j+1] = a[j] } }",
        frame);
    return a;
  };
  EXPECT_EQ(shifted("vector"), (std::vector{1, 1, 2, 3, 5}));
  EXPECT_EQ(shifted("unrolled"), (std::vector{1, 1, 1, 1, 5}));
}

TEST(InterpretTree, ReachesEveryStorage) {
  std::vector<int> first{1, 2, 3};
  std::vector<int> second{10, 20, 30};
  std::vector<std::uint64_t> table{addressOf(first), addressOf(second)};
  std::vector<std::uint64_t> frame{addressOf(table), addressOf(second), 3, 0, 0};
  const std::int32_t exit = run(R"(
    param n input 2; array r i32 rows input 0; array any i32 anywhere; array out i64 outputs
    array sum i32 local; array kept i32 scratch bytes 8; array last i32 register strides []
    array more i1 local
    for i in 0 .. 1 { sum[i] = 0; for j in 0 .. n - 1 { sum[i] = sum[i] + r[i][j] } }
    for i in 0 .. 1 { kept[i] = sum[i] }
    last = any[1 @ input<i64>(1)]
    let m = kept[0] { do k { out[0] = k; more[k] = k * k < m } while more[k] }
    out[1] = sext<i64>(kept[1])
    exit last)",
                                frame);
  EXPECT_EQ(exit, 20);
  EXPECT_EQ(frame[3], 3);
  EXPECT_EQ(frame[4], 60);
}

TEST(InterpretTree, ComputesInTheWidthOfTheType) {
  EXPECT_EQ(valueOf("i8", "100i8 + 100"), 200);
  EXPECT_EQ(valueOf("i8", "-7i8 / 2"), 253);
  EXPECT_EQ(valueOf("i8", "udiv(-7i8, 2)"), 124);
  EXPECT_EQ(valueOf("i8", "llvm.sadd.sat(100i8, 100)"), 127);
  EXPECT_EQ(valueOf("i16", "llvm.bswap(0x1234i16)"), 0x3412);
  EXPECT_EQ(valueOf("i32", "llvm.fshl(0x80000001, 0x80000001, 4)"), 0x18);
  EXPECT_EQ(valueOf("i32", "fptosi<i32>(llvm.floor(-2.5f))"), 0xfffffffd);
  EXPECT_EQ(valueOf("f64", "fma(0.1, 10.0, -1.0)"), std::bit_cast<std::uint64_t>(0x1p-54));
  EXPECT_EQ(valueOf("i1", "sqrt(-1.0) != 0.0"), 1);
}

TEST(InterpretTree, OnlyMarkedCallsSetErrno) {
  errno = 0;
  valueOf("f64", "log(-1.0)");
  EXPECT_EQ(errno, 0);
  valueOf("f64", "log.errno(-1.0)");
  EXPECT_EQ(errno, EDOM);
}

TEST(InterpretTree, StopsAtWhatWouldBeUndefined) {
  EXPECT_EQ(errorOf("array a i32 local; a = 1 / 0"), "an integer division traps");
  EXPECT_EQ(errorOf("array a i32 local; if (false) a = 1 / 0"), "no error");
  EXPECT_EQ(errorOf("array a i32 scratch bytes 8; a[2] = 1"), "an access is outside a");
  EXPECT_EQ(errorOf("param n input 0; assume n > 0"), "the inputs break an assumption of the tree");
}

} // namespace
} // namespace loopswap
