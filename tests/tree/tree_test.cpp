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
