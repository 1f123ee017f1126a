#include "passes/transform/schedule.h"
#include "passes/tree/error.h"
#include "passes/tree/print.h"
#include "tests/support/workbench.h"

namespace loopswap::test {
namespace {

const std::string arrays =
    "inputs 5 array a f64 memory input 0 strides [800, 8] array b f64 memory input 1 "
    "array c f64 memory input 2 array x i32 memory input 3 array r f64 rows input 4 "
    "array s f64 local ";

const std::string flat = "for i in 0 .. 9 { b[i] = c[i] }";
const std::string nest = "for i in 0 .. 7 { for j in 0 .. 7 { a[i][j] = b[j] } }";
const std::string triangle = "for i in 0 .. 7 { for j in 0 .. i { a[i][j] = b[j] } }";
const std::string wave = "for i in 1 .. 7 { for j in 0 .. 7 { a[i][j] = a[i - 1][j + 1] } }";
const std::string chain = "for i in 1 .. 9 { b[i] = b[i - 1] }";
const std::string pair = "for i in 0 .. 9 { b[i] = 1.0 } for j in 0 .. 9 { c[j] = b[j] }";
const std::string rowSums = "for i in 0 .. 7 { s[i] = 0.0 for j in 0 .. 7 { s[i] = s[i] + a[i][j] }"
                            " b[i] = s[i] }";
const std::string untilSmall = "array more i1 local "
                               "do k { b[0] = b[0] * 0.5 more[k] = b[0] > 0.1 } while more[k]";

struct Case {
  std::string body;
  std::string schedule;
  std::string expected;
};

void expectOrders(const std::vector<Case>& cases) {
  for (const auto& [body, schedule, expected] : cases)
    EXPECT_EQ(Workbench(arrays + body).order(schedule), expected) << schedule;
}

void expectLoops(const std::vector<Case>& cases) {
  for (const auto& [body, schedule, expected] : cases)
    EXPECT_EQ(Workbench(arrays + body).loops(schedule), expected) << schedule;
}

void expectRefusals(const std::vector<Case>& cases) {
  for (const auto& [body, schedule, expected] : cases) {
    const std::string message = Workbench(arrays + body).refusal(schedule);
    EXPECT_NE(message.find(expected), std::string::npos) << schedule << " gave: " << message;
  }
}

TEST(Commands, Interchange) {
  expectOrders(
      {{nest, "interchange(i, j)", "for j in 0 .. 7 { for i in 0 .. 7 { a[i][j] = b[j] } }"},
       {triangle, "interchange(i, j)", "for j in 0 .. 7 { for i in j .. 7 { a[i][j] = b[j] } }"}});
  expectRefusals({{nest, "interchange(j, i)", "there is no loop i inside j"},
                  {wave, "interchange(i, j)", "breaks the flow dependence on a"},
                  {nest, "parallel(j); interchange(i, j)", "not both plain counted loops"}});
}

TEST(Commands, Distribute) {
  expectOrders({{rowSums, "distribute(i)",
                 "for i in 0 .. 7 { s[i] = 0.0 } for i.2 in 0 .. 7 { for j in 0 .. 7 { s[i.2] = "
                 "s[i.2] + a[i.2][j] } } for i.3 in 0 .. 7 { b[i.3] = s[i.3] }"},
                {"for i in 0 .. 9 { b[i] = 1.0 c[i] = b[i] }", "distribute(i, 1)",
                 "for i in 0 .. 9 { b[i] = 1.0 } for i.2 in 0 .. 9 { c[i.2] = b[i.2] }"}});
  expectRefusals({{flat, "distribute(i)", "loop i has nothing to cut there"},
                  {"for i in 0 .. 9 { b[i] = c[i] c[i + 1] = 1.0 }", "distribute(i, 1)",
                   "breaks the flow dependence on c"}});
}

TEST(Commands, Fuse) {
  const std::string ahead = "for i in 0 .. 9 { b[i] = 1.0 } for j in 0 .. 9 { c[j] = b[j + 1] }";
  expectOrders(
      {{pair, "fuse(i, j)", "for i in 0 .. 9 { b[i] = 1.0 c[i] = b[i] }"},
       {ahead, "skew(j, 1); fuse(i, j)",
        "for i in 0 .. 10 { if (i <= 9) { b[i] = 1.0 } if (i >= 1) { c[i - 1] = b[i] } }"}});
  expectRefusals({{pair, "fuse(j, i)", "no plain loop i directly follows j"},
                  {ahead, "fuse(i, j)", "breaks the flow dependence on b"}});
}

TEST(Commands, Enclose) {
  expectOrders({{rowSums, "enclose(j)",
                 "for i in 0 .. 7 { for j in 0 .. 7 { if (j <= 0) { s[i] = 0.0 } s[i] = s[i] + "
                 "a[i][j] if (j >= 7) { b[i] = s[i] } } }"}});
  expectRefusals({{triangle, "enclose(j)", "the trip count of j is not a positive constant"},
                  {nest, "split(j, 4); enclose(j)", "loop j is in several pieces"},
                  {"for i in 0 .. 7 { for j in 0 .. 3 { a[i][j] = 1.0 } b[i] = 2.0 }",
                   "interchange(i, j); enclose(i)", "loop i is in several pieces"}});
}

TEST(Commands, Lift) {
  expectOrders({{"x[0] = 1 " + flat, "lift(i)", "for i in 0 .. 9 { b[i] = c[i] } x[0] = 1"}});
  expectRefusals({{flat, "lift(i)", "nothing stands before loop i"},
                  {pair, "lift(j)", "breaks the flow dependence on b"}});
}

TEST(Commands, Skew) {
  expectOrders({{wave, "skew(j, i)",
                 "for i in 1 .. 7 { for j in i .. i + 7 { a[i][j - i] = a[i - 1][j - i + 1] } }"},
                {wave, "skew(j, i); interchange(i, j)",
                 "for j in 1 .. 14 { for i in max(1, j - 7) .. min(7, j) { a[i][j - i] = a[i - "
                 "1][j - i + 1] } }"}});
  expectRefusals({{wave, "skew(i, j)", "loop j is not around i"}});
}

TEST(Commands, Reverse) {
  expectOrders({{flat, "reverse(i)", "for i in -9 .. 0 { b[-i] = c[-i] }"}});
  expectRefusals({{chain, "reverse(i)", "breaks the flow dependence on b"},
                  {untilSmall, "reverse(k)", "the trip count of k depends on data"}});
}

TEST(Commands, Split) {
  expectOrders({{nest, "split(j, i + 1)",
                 "for i in 0 .. 7 { for j in 0 .. i { a[i][j] = b[j] } for j in i + 1 .. 7 { "
                 "a[i][j] = b[j] } }"}});
  expectRefusals({{nest, "split(i, j)", "loop j is not around i"}});
}

TEST(Commands, Peel) {
  expectOrders({{flat, "peel(i, 2)",
                 "for i.e in 0 .. 1 { b[i.e] = c[i.e] } for i in 2 .. 9 { b[i] = c[i] }"},
                {flat, "peel(i, -3)",
                 "for i in 0 .. 6 { b[i] = c[i] } for i.e in 7 .. 9 { b[i.e] = c[i.e] }"}});
  expectRefusals({{flat, "tile(i, 4); peel(i, -1)", "loop i has several bounds on that side"}});
}

TEST(Commands, Tile) {
  expectOrders(
      {{flat, "tile(i, 4)",
        "for i.t in 0 .. 2 { for i in 0 .. min(3, -4*i.t + 9) { b[i + 4*i.t] = c[i + 4*i.t] } }"},
       {nest, "tile(i, 4, j)",
        "for i.t in 0 .. 1 { for j in 0 .. 7 { for i in 0 .. 3 { a[i + 4*i.t][j] = b[j] } } }"}});
  expectRefusals({{nest, "tile(j, 4, i)", "there is no loop i inside j"},
                  {wave, "tile(i, 4, j)", "breaks the flow dependence on a"},
                  {flat, "tile(i, 1)", "'1' is not a number from 2 to"}});
}

TEST(Commands, Jam) {
  expectOrders({{nest, "jam(i, 2)",
                 "for i in 0 .. 3 { for j in 0 .. 7 { unrolled i.u in 0 .. 1 { a[2*i + i.u][j] = "
                 "b[j] } } }"}});
  expectRefusals({{wave, "jam(i, 2)", "breaks the flow dependence on a"},
                  {nest, "jam(j, 2, i)", "there is no loop i inside j"}});
}

TEST(Commands, Unroll) {
  expectOrders({{chain, "unroll(i, 4)",
                 "for i in 0 .. 1 { unrolled i.u in 0 .. 3 { b[4*i + i.u + 1] = b[4*i + i.u] } } "
                 "for i.e in 0 .. 0 { b[i.e + 9] = b[i.e + 8] }"}});
  expectRefusals(
      {{"for i in 0 .. 0 { b[i] = 1.0 }", "unroll(i, 2)", "no two iterations of i can run in step"},
       {"for i in 0 .. 63 { for j in 0 .. 63 { for k in 0 .. 63 { b[k] = 1.0 } } }",
        "unroll(k, 64); unroll(j, 64); unroll(i, 64)", "over 20000 statements"}});
}

TEST(Commands, Vectorize) {
  expectOrders({{flat, "vectorize(i, 4)",
                 "for i in 0 .. 1 { vector i.v in 0 .. 3 { b[4*i + i.v] = c[4*i + i.v] } } for i.e "
                 "in 0 .. 0 { vector i.v in 0 .. 1 { b[2*i.e + i.v + 8] = c[2*i.e + i.v + 8] } }"},
                {flat, "vectorize(i, 4, 2, masked)",
                 "for i in 0 .. 0 { unrolled i.u in 0 .. 1 { vector i.v in 0 .. 3 { b[8*i + 4*i.u "
                 "+ i.v] = c[8*i + 4*i.u + i.v] } } } vector i.v in 0 .. 3 { if (i.v <= 1) { b[i.v "
                 "+ 8] = c[i.v + 8] } }"},
                {rowSums, "vectorize(i, 4)",
                 "for i in 0 .. 1 { vector i.v in 0 .. 3 { s[4*i + i.v] = 0.0 } for j in 0 .. 7 { "
                 "vector i.v in 0 .. 3 { s[4*i + i.v] = s[4*i + i.v] + a[4*i + i.v][j] } } vector "
                 "i.v in 0 .. 3 { b[4*i + i.v] = s[4*i + i.v] } }"}});
  expectRefusals({{flat, "vectorize(i, 6)", "width must be a power of two"},
                  {chain, "vectorize(i, 4)", "breaks the flow dependence on b"},
                  {rowSums, "vectorize(j, 4)", "dependence on s"},
                  {nest, "vectorize(j, 4); vectorize(i, 4)", "loop i already holds vector code"},
                  {flat, "vectorize(i, 4); reverse(i.v)", "already in lanes or threads"}});
}

TEST(Commands, Parallel) {
  expectOrders(
      {{nest, "parallel(i, 2)", "parallel i in 0 .. 7 { for j in 0 .. 7 { a[i][j] = b[j] } }"}});
  expectRefusals(
      {{wave, "parallel(i)", "dependence on a"},
       {nest, "parallel(j); parallel(i)", "parallel loops cannot nest"},
       {"for i in 0 .. 9 { b[i] = log.errno(c[i]) }", "parallel(i)", "log may set errno"}});
}

TEST(Commands, Pack) {
  const std::string columns = "for k in 0 .. 2 { for j in 0 .. 7 { c[8*k + j] = a[j][0] } }";
  expectLoops(
      {{columns, "vectorize(j, 4); pack(a)",
        "for j in 0 .. 1 { vector j.v in 0 .. 3 { a.p[j][j.v] = a[4*j + j.v][0] } } for k in 0 .. "
        "2 { for j in 0 .. 1 { vector j.v in 0 .. 3 { c[k][4*j + j.v] = a.p[j][j.v] } } }"}});
  const std::string reason = "is in lanes, repeated, and safe from its stores";
  expectRefusals({{columns, "pack(a)", reason},
                  {columns, "vectorize(j, 4); pack(a, k)", reason},
                  {"for k in 0 .. 2 { for j in 0 .. 7 { b[j] = b[j] * 0.5 } }",
                   "vectorize(j, 4); pack(b)", reason},
                  {"for k in 0 .. 2 { for j in 0 .. 7 { if (x[j] > 9) c[j] = b[j] } }",
                   "vectorize(j, 4); pack(b)", reason}});
}

TEST(Commands, PackTakesTheArithmeticThatEveryUseDoes) {
  const auto packed = [](const std::string& value, const std::string& shared = "") {
    const std::string loops = Workbench(arrays + "for k in 0 .. 2 { for j in 0 .. 3 { " + shared +
                                        "c[4*k + j] = " + value + " } }")
                                  .loops("vectorize(j, 4); pack(b)");
    const std::size_t copy = loops.find("= ") + 2;
    const std::size_t use = loops.rfind("= ") + 2;
    return loops.substr(copy, loops.find(" }") - copy) + " | " +
           loops.substr(use, loops.find(" }", use) - use);
  };
  EXPECT_EQ(packed("0.3 * b[j] + a[k][0]"), "0.3 * b[j.v] | b.p[0][j.v] + a[k][0]");
  EXPECT_EQ(packed("0.3 * b[j] + b[j] * a[k][0]"),
            "b[j.v] | 0.3 * b.p[0][j.v] + b.p[0][j.v] * a[k][0]");
  EXPECT_EQ(packed("0.3 * $1 + $1 * a[k][0]", "$1 = 0.3 * b[j] "),
            "0.3 * b[j.v] | 0.3 * b.p[0][j.v] + b.p[0][j.v] * a[k][0]");
}

TEST(Commands, Slice) {
  const std::string sweeps = "for t in 0 .. 1 { for i in 0 .. 5 { b[i] = b[i] * 0.5 } c[9] = b[5] "
                             "for j in 0 .. 5 { c[j] = b[j] } }";
  expectOrders(
      {{sweeps, "slice(t, 4, i, j)",
        "for i.t in 0 .. 1 { for t in 0 .. 1 { for i in 4*i.t .. min(5, 4*i.t + 3) { b[i] = "
        "b[i] * 0.5 } if (i.t >= 1) { c[9] = b[5] } for j in 4*i.t .. min(5, 4*i.t + 3) { "
        "c[j] = b[j] } } }"}});
  expectRefusals({{sweeps, "slice(t, 4)", "no loop is named to be cut"},
                  {sweeps, "slice(i, 4, j)", "there is no loop j inside i"},
                  {wave, "slice(i, 4, j)", "breaks the flow dependence on a"}});
}

TEST(Commands, Privatize) {
  const std::string work = "for i in 0 .. 7 { b[0] = 0.0 for j in 1 .. 3 { b[j] = b[j - 1] + "
                           "a[i][j] } c[i] = b[3] }";
  expectOrders({{work, "privatize(b)",
                 "for i in 0 .. 7 { b.l[i][0] = 0.0 for j in 1 .. 3 { b.l[i][j] = b.l[i][j - 1] + "
                 "a[i][j] } c[i] = b.l[i][3] if (i >= 7) { b[0] = b.l[i][0] for j.o in 1 .. 3 { "
                 "b[j.o] = b.l[i][j.o] } } }"},
                {"for i in 0 .. 7 { b[0] = c[i] c[i] = b[0] } for j in 0 .. 7 { b[0] = c[j] "
                 "a[0][j] = b[0] }",
                 "privatize(b)",
                 "for i in 0 .. 7 { b.l[i] = c[i] c[i] = b.l[i] } for j in 0 .. 7 { b.l2[j] = c[j] "
                 "a[j] = b.l2[j] if (j >= 7) { b[0] = b.l2[j] } }"}});
  const Workbench bench(arrays + work);
  EXPECT_TRUE(bench.runsAlike(bench.apply("privatize(b); vectorize(i, 4)")));
  const std::string stale = "may read a value of b that it did not write";
  expectRefusals(
      {{work, "vectorize(i, 4)", "dependence on b"},
       {"for i in 0 .. 7 { for j in 1 .. 3 { b[j] = b[j - 1] } }", "privatize(b)", stale},
       {"for i in 0 .. 7 { for j in 0 .. i - 1 { b[j] = 1.0 } c[i] = b[0] }", "privatize(b)",
        stale},
       {"for i in 0 .. 7 { if (x[i] > 9) b[0] = 1.0 c[i] = b[0] }", "privatize(b)",
        "depend on data"},
       {"for i in 0 .. 7 { b[i] = 1.0 c[i] = b[i] }", "privatize(b)", "no later iteration"},
       {"for i in 0 .. 7 { for j in 0 .. 7 - i { b[j] = c[i] a[i][j] = b[j] } }", "privatize(b)",
        "no later iteration"}});
}

TEST(Commands, Inplace) {
  expectOrders({{rowSums, "inplace(s); interchange(i, j)",
                 "for i in 0 .. 7 { b[i] = 0.0 } for j in 0 .. 7 { for i in 0 .. 7 { b[i] = b[i] + "
                 "a[i][j] } }"}});
  expectRefusals({{rowSums, "inplace(b)", "b is not a scalar variable"},
                  {"for i in 0 .. 7 { s[i] = c[i] b[i] = 2.0 * s[i] }", "inplace(s)",
                   "is not a copy to memory"},
                  {"for i in 0 .. 7 { s[i] = c[i] if (i >= 2) { b[i] = s[i] } }", "inplace(s)",
                   "that always runs"},
                  {"for i in 0 .. 7 { s[i] = 1.0 s[i] = s[i] + b[i] b[i] = s[i] }", "inplace(s)",
                   "the nest may use b while it would hold s"}});
}

TEST(Commands, Prefetch) {
  expectLoops({{flat, "prefetch(c, i, 8)", "for i in 0 .. 9 { prefetch c[i + 8] b[i] = c[i] }"}});
  expectRefusals(
      {{nest, "prefetch(b, i, 8)", "no access to b moves with loop i alone"},
       {"for i in 0 .. 9 { b[i] = r[i][0] }", "prefetch(r, i, 8)", "r is not a plain array"}});
}

TEST(Commands, Stream) {
  expectLoops({{nest, "vectorize(j, 8); stream(a)",
                "for i in 0 .. 7 { vector j.v in 0 .. 7 { a[i][j.v] = b[j.v] @nontemporal } }"}});
  expectRefusals({{flat, "stream(b)", "there is no unconditional vector store to b"}});
}

TEST(Commands, NameWhatIsWrongWithTheirArguments) {
  expectRefusals({{nest, "swap(i, j)", "swap(i,j): there is no such command; there are priv"},
                  {nest, "reverse(k)", "there is no loop 'k'; there are i, j"},
                  {nest, "stream(q)", "there is no array 'q'"},
                  {nest, "interchange(i)", "an argument is missing"},
                  {nest, "reverse(i, j)", "there are too many arguments"},
                  {nest, "unroll(i, j)", "'j' is not a number from 2 to 64"}});
  EXPECT_EQ(Workbench(arrays + nest).refusal("VECTORIZE(J, 4, Masked)"), "");
}

TEST(Storage, GivesAVariableOnlyTheCellsThatTheOrderNeeds) {
  const Workbench bench(arrays + rowSums);
  const auto expect = [&](const std::string& schedule, Storage storage, std::int64_t bytes) {
    const Tree tree = bench.apply(schedule);
    EXPECT_EQ(tree.array("s").storage, storage) << schedule;
    EXPECT_EQ(tree.array("s").bytes, bytes) << schedule;
    EXPECT_TRUE(bench.runsAlike(tree));
    return tree.array("s").perThread;
  };
  expect("original", Storage::Register, 8);
  expect("vectorize(i, 4)", Storage::Register, 32);
  expect("interchange(i, j)", Storage::Scratch, 64);
  EXPECT_FALSE(expect("interchange(i, j); parallel(i)", Storage::Scratch, 64));
  EXPECT_TRUE(expect("tile(i, 4, j); parallel(i.t)", Storage::Scratch, 32));
}

TEST(Storage, HoldsAVariableThatIsUsedInSeveralWidths) {
  const Workbench bench(arrays + "for i in 0 .. 7 { s<i32>[i] = 1 s[i] = c[i] b[i] = s[i] }");
  EXPECT_TRUE(bench.runsAlike(bench.apply("distribute(i, 2)")));
}

TEST(Storage, RefusesToExpandAVariableWithoutBound) {
  expectRefusals({{"array m i64 local m = 5L let n = m { for i in 0 .. n { s[n][i] = 1.0 "
                   "b[0] = s[n][i] } }",
                   "distribute(i, 1)", "a copy for each of an unknown number of iterations"}});
}

TEST(Promotion, KeepsACellInARegister) {
  expectLoops({{"for j in 0 .. 7 { b[0] = b[0] + c[j] }", "original",
                "b.r = b[0] for j in 0 .. 7 { b.r = b.r + c[j] } b[0] = b.r"}});
}

TEST(Promotion, LeavesACellThatIsAlsoReachedInAnotherWay) {
  expectLoops({{"for j in 0 .. 7 { b[3] = b[3] + b[j] }", "original",
                "for j in 0 .. 7 { b[3] = b[3] + b[j] }"}});
}

TEST(Promotion, WritesBackNoCellThatTheOriginalOnlyReads) {
  const Workbench conditional(arrays + "for j in 0 .. 7 { c[j] = b[0] if (x[j] > 99) b[0] = 1.0 }",
                              {.readOnly = {1}});
  const std::string onlyChanges = "if (bitcast<i64>(b.r) != bitcast<i64>(b.old)) b[0] = b.r";
  ASSERT_TRUE(oneLine(printBody(conditional.apply("original").body)).ends_with(onlyChanges));
  EXPECT_TRUE(conditional.runsAlike(conditional.apply("original")));

  const Workbench guarded(
      "param n input 5 typical 3 assume n >= 0 && n <= 99 " + arrays +
          "inputs 6 for j in 0 .. 7 { c[j] = b[0] if (j >= n + 5) { b[0] = 1.0 } }",
      {.readOnly = {1}});
  ASSERT_TRUE(oneLine(printBody(guarded.apply("original").body)).ends_with(onlyChanges));
  EXPECT_TRUE(guarded.runsAlike(guarded.apply("original")));
}

TEST(Promotion, LoadsACellAgainOnlyIfNoOtherThreadCanWriteIt) {
  const auto promoted = [](const std::string& test) {
    return Workbench(arrays + "distinct b x for j in 0 .. 7 { if (" + test + ") x[0] = i32(j) }")
        .loops("original");
  };
  for (const char* test : {"x[0] < 50", "x[0] < 50 ? b[j] > 0.0 : false", "(x[0] & 3) != i32(j)",
                           "b[j] * sitofp<f64>(x[0]) < c[j]", "b[0 @ 8L * sext<i64>(x[0])] < 0.5"})
    EXPECT_TRUE(promoted(test).ends_with("if (x.r != x[0]) x[0] = x.r")) << promoted(test);
  // In each of these the source may have tested `b[j]` first, and left `x[0]` alone.
  for (const char* test :
       {"b[j] > 0.0 ? x[0] < 50 : false", "(b[j] > 0.0) & (x[0] < 50)", "(b[j] > 0.0) | (x[0] < 5)",
        "(b[j] > 0.0 ? x[0] : 99) < 50", "(sext<i32>(b[j] > 0.0) & x[0]) != 0"}) {
    const std::string loops = promoted(test);
    EXPECT_TRUE(loops.starts_with("x.r = x[0] x.old = x.r for j")) << loops;
    EXPECT_TRUE(loops.ends_with("if (x.r != x.old) x[0] = x.r")) << loops;
  }
}

TEST(Promotion, KeepsConditionalMinimaInVectors) {
  const Workbench bench(arrays + "for i in 0 .. 7 { for j in 0 .. 7 { "
                                 "if (a[j][i] < b[i]) b[i] = a[j][i] } }");
  const std::string loops = bench.loops("vectorize(i, 4)");
  EXPECT_NE(loops.find("< b.r[i.v]) b.r[i.v] = "), std::string::npos) << loops;
}

TEST(Promotion, StaysWithinALocalArrayThatAConditionProtects) {
  const Workbench bench(arrays + "array t f64 local strides [1] bytes 64 "
                                 "for h in 0 .. 7 { t[8*h] = c[h] } "
                                 "for i in 0 .. 19 { for j in 0 .. 3 { "
                                 "if (i < 8L) t[8*i] = t[8*i] + b[j] } } c[0] = t[56]");
  ASSERT_EQ(oneLine(printBody(bench.apply("original").body)).find("t.r"), std::string::npos);
  EXPECT_TRUE(bench.runsAlike(bench.apply("original")));
}

TEST(Normalize, RunsATimeLoopInParts) {
  const Workbench bench(arrays + "for t in 1 .. 40 { for i in 0 .. 9 { b[i] = b[i] * 0.9 } }");
  EXPECT_EQ(bench.prepared().stepCount, 40);
  EXPECT_TRUE(bench.runsAlike(bench.apply("tile(t, 8, i); vectorize(i, 4)")));
}

TEST(Normalize, KeepsWholeALoopWhoseVariablesOutliveAStep) {
  for (const char* body :
       {"for t in 0 .. 39 { for i in 0 .. 9 { s = c[i] b[i] = s } }",
        "array h f64 local strides [1] bytes 320 for t in 0 .. 39 { h[8*t] = b[0] "
        "for i in 0 .. 9 { if (t > 0L) b[i] = b[i] * 0.5 + h[8*t - 8] } }"}) {
    const Workbench bench(arrays + body);
    EXPECT_EQ(bench.prepared().stepCount, 0) << body;
    EXPECT_TRUE(bench.runsAlike(bench.apply("original")));
  }
}

TEST(Normalize, TurnsAKeptValueIntoAPredicate) {
  expectOrders({{"s = 0.0 for i in 0 .. 9 { s = x[i] > 50 ? c[i] : s } b[0] = s", "original",
                 "s = 0.0 for i in 0 .. 9 { if (50 < x[i]) s = c[i] } b[0] = s"}});
}

TEST(Normalize, KeepsSubscriptsExactInFastMode) {
  const std::string bin = "x[0 @ 4L * fptosi<i64>(b[i] / 0.1)]";
  const Workbench bench(arrays + "for i in 0 .. 9 { " + bin + " = " + bin +
                            " + 1 c[i] = b[i] / 3.0 }",
                        {.fastMath = true});
  const Body& body = bench.prepared().tree.body[0]->loop()->body;
  const Statement& count = *body[0]->statement();
  EXPECT_TRUE(sameAccess(count.target, count.value->operands[0]->access));
  EXPECT_TRUE(body[1]->statement()->value->relaxed);
}

std::string parsed(const std::string& text) {
  try {
    return printSchedule(parseSchedule(text));
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), Error::Kind::BadInput);
    return error.what();
  }
}

TEST(ScheduleText, ReadsWhatItPrints) {
  for (const char* text : {"original", "peel(i,-2)", "skew(j,2*i-k+1); vectorize(j.e2,4,2,masked)"})
    EXPECT_EQ(parsed(text), text);
}

TEST(ScheduleText, TakesFilesAsEditorsSaveThem) {
  for (const char* text : {"tile(i,8);reverse(j)", "tile(i, 8)\r\nreverse(j)\r\n",
                           "tile(i,8)\rreverse(j)", "\xEF\xBB\xBFtile(i,8)\nreverse(j)",
                           "# blocks; (\n\n\ttile ( i , 8 ) ; # rows\nreverse(j);;",
                           "TILE(i,8); Reverse(j)", "original; tile(i, 2 + 6); reverse(j)"})
    EXPECT_EQ(parsed(text), "tile(i,8); reverse(j)") << text;
}

TEST(ScheduleText, SaysWhereItGoesWrong) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "line 1, column 1: expected a command, or 'original'"},
      {"# nothing\n", "line 2, column 1: expected a command, or 'original'"},
      {"tile i", "line 1, column 6: expected '('"},
      {"reverse(i)\r\ntile(i 8)", "line 2, column 8: expected ',' or ')'"},
      {"reverse(i)\rtile(i,)", "line 2, column 8: expected a name or a number"},
      {"reverse(i) reverse(j)", "line 1, column 12: expected ';' or a new line"},
      {"tile(i,4294967296)", "line 1, column 8: expected a number below 2147483648"}};
  for (const auto& [text, message] : cases) EXPECT_EQ(parsed(text), "schedule " + message);
}

} // namespace
} // namespace loopswap::test
