#include "passes/plan/compiled_original.h"
#include "passes/plan/remarks.h"
#include "passes/plan/search/make_candidate.h"
#include "passes/plan/size_class.h"
#include "tests/plan/planning.h"

namespace loopswap::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

TEST(Planner, SizesTheRegisterTileFromTheTarget) {
  const Workbench bench(product(600));
  EXPECT_THAT(firstProposal(bench),
              AllOf(HasSubstr("jam(i,4); vectorize(j,4,3)"), HasSubstr("pack(b,")));
  EXPECT_THAT(firstProposal(bench, machineWith({64, 32, 16}, 32)),
              HasSubstr("jam(i,8); vectorize(j,8,3)"));
  EXPECT_THAT(firstProposal(bench, machineWith({16}, 32)), HasSubstr("jam(i,8); vectorize(j,2,3)"));
}

TEST(Planner, MasksATailOnlyWhereThatSavesAPass) {
  Machine masking = machineWith({64, 32, 16}, 32);
  masking.target.cheapMasks = true;
  const auto proposalFor = [&](int columns) {
    return checkedProposal(squareArrays("ab", 100) + fmt::format(R"(array s f64 local
      for i in 0 .. 99 {{ for j in 0 .. {} {{
        s[i][j] = 0.0
        for k in 0 .. 39 {{ s[i][j] = s[i][j] + sqrt(llvm.fabs(a[i + k][j])) }}
        b[i][j] = s[i][j]
      }} }})",
                                                                 columns - 1),
                           masking);
  };
  EXPECT_THAT(proposalFor(7), HasSubstr("vectorize(j,8,masked)"));
  EXPECT_THAT(proposalFor(12), Not(HasSubstr("masked")));
}

TEST(Planner, JamsRowsWhereTheLanesAloneMakeTooFewSums) {
  EXPECT_THAT(checkedProposal(R"(array a f64 memory input 0 strides [32, 8]
    array b f64 memory input 1 strides [32, 8]  array s f64 local
    for j in 0 .. 3 { for i in 0 .. 199 {
      s[j][i] = 0.0
      for k in 0 .. 199 { s[j][i] = s[j][i] + a[i + k][j] }
      b[i][j] = s[j][i]
    } })"),
              AllOf(HasSubstr("jam(i,8)"), HasSubstr("vectorize(j,4")));
}

/// Both updates get four rows of three vectors, which leaves AVX2 four registers for operands.
TEST(Planner, GivesATriangularFactorizationRegisterTiles) {
  EXPECT_THAT(checkedProposal(squareArrays("a", 90) + R"(
    for i in 0 .. 89 {
      for j in 0 .. i - 1 {
        for k in 0 .. j - 1 { a[i][j] = fma(0.01 * a[i][k], a[k][j], a[i][j]) }
        a[i][j] = a[i][j] / (llvm.fabs(a[j][j]) + 1.0)
      }
      for m in i .. 89 { for l in 0 .. i - 1 { a[i][m] = fma(0.01 * a[i][l], a[l][m], a[i][m]) } }
    })"),
              HasSubstr("jam(i,4); vectorize(m,4,3); vectorize(j,4,3); pack(a,j)"));
}

TEST(Planner, UnrollsTheLoopsOfACellAndPutsTheCellsInLanes) {
  EXPECT_THAT(checkedProposal(R"(
    array u f64 memory input 0 strides [40, 8]
    array v f64 memory input 1 strides [40, 8]
    array r f64 local
    for i in 0 .. 199 {
      r[i] = 1.0 / sqrt(llvm.fabs(u[i][0]) + 1.0)
      for m in 0 .. 4 { v[i][m] = u[i][m] / (r[i] + 2.0) }
      for n in 1 .. 4 { v[i][n] = v[i][n] / (llvm.fabs(v[i][n - 1]) + 1.0) }
    })"),
              AllOf(HasSubstr("fullunroll(m,n)"), HasSubstr("vectorize(i,4")));
}

TEST(Planner, PutsTheOutermostLoopInLanesWhereALongBodySharesWorkArrays) {
  std::string body;
  for (int cell = 0; cell < 120; ++cell)
    body += fmt::format("w[{}] = fma(w[{}], 0.5, 0.25 * in[t][s])\n", cell % 12, (cell + 5) % 12);
  EXPECT_THAT(checkedProposal(fmt::format(R"(
    array w f64 memory input 0
    array in f64 memory input 1 strides [160, 8]
    array out f64 memory input 2
    for t in 0 .. 63 {{
      for c in 0 .. 11 {{ w[c] = 1.0 }}
      for s in 0 .. 19 {{ {} }}
      out[t] = w[3]
    }})",
                                          body)),
              AllOf(HasSubstr("privatize(w)"), HasSubstr("vectorize(t,4)")));
}

TEST(Planner, PutsShortLoopsUnderAFlagInLanes) {
  EXPECT_THAT(checkedProposal(R"(
    array p f64 memory input 0 strides [32, 8]
    array x i32 memory input 1
    array v i8 local
    for i in 0 .. 199 {
      v[i] = zext<i8>(x[i] > 9)
      let f = v[i] { if (f >= 1) {
        for k in 1 .. 3 { p[i][k] = p[i][k] / sqrt(llvm.fabs(p[i][k - 1]) + 1.0) }
      } }
    })",
                              machineWith({64, 32, 16}, 32)),
              HasSubstr("ifconvert(f); fullunroll(k); vectorize(i,"));
}

TEST(Planner, ComputesTheTermsOfAScatterAddInLanes) {
  EXPECT_THAT(checkedProposal(R"(
    array a f64 memory input 0
    array h f64 memory input 1
    array x i32 memory input 2
    for i in 0 .. 999 {
      h[0 @ 8L * sext<i64>(x[i] & 7)] = h[0 @ 8L * sext<i64>(x[i] & 7)] +
          1.0 / sqrt(1.0 + sqrt(llvm.fabs(a[i])) / (2.0 + a[i] * a[i]))
    })"),
              AllOf(HasSubstr("commitlast(i)"), HasSubstr("vectorize(i,4")));
}

TEST(Planner, BreaksACycleThatIsOnlyApparent) {
  EXPECT_THAT(checkedProposal(R"(
    array a f64 memory input 0
    array b f64 memory input 1
    for i in 0 .. 998 {
      a[i] = b[i] / 3.0
      b[i] = a[i] / (2.0 + a[i + 1] * a[i + 1])
    })"),
              AllOf(HasSubstr("reorder(i)"), HasSubstr("vectorize(i,4")));
}

TEST(Planner, FiltersPairsThatUpdateBothPartners) {
  EXPECT_THAT(checkedProposal(R"(
    array x f64 memory input 0
    array f f64 memory input 1
    array gap f64 local
    for i in 0 .. 59 { for j in 0 .. 59 {
      gap[i][j] = x[i] - x[j]
      if (gap[i][j] * gap[i][j] < 0.01) f[i] = f[i] / (1.0 + gap[i][j])
      if (gap[i][j] * gap[i][j] < 0.01) f[j] = f[j] / (1.0 - gap[i][j])
    } })"),
              HasSubstr("filter(j,"));
}

TEST(Planner, PutsAnOuterLoopInLanesThoughItsInnerLoopsSetALiveVariable) {
  const Workbench bench(squareArrays("ab", 20) + R"(
    array t f64 local
    array out f64 outputs
    t = 0.0
    for i in 0 .. 15 {
      for j in 1 .. 19 { t = a[i][j - 1] * 0.5
        a[i][j] = t }
      for k in 1 .. 19 { t = b[i][k - 1] * 0.5
        b[i][k] = t }
    }
    out[0] = t)");
  EXPECT_TRUE(bench.runsAlike(bench.apply("vectorize(i,4)")));
}

TEST(SizeClass, AdmitsLongerCallsThanALongOneAndShorterThanAShortOne) {
  const Workbench bench(squareArrays("a", 1000) + R"(
    param m input 1 typical 400
    param first input 2 typical 500
    param last input 3 typical 503
    assume m >= 0 && m <= 999 && first >= 0 && last <= 999
    for i in 0 .. m - 1 { for j in first .. last { a[i][j] = 1.0 } })");
  EXPECT_THAT(
      sizeClassOf(bench.prepared().tree),
      testing::ElementsAre(Affine::of("m") - 48, Affine::of("first") - Affine::of("last") + 47));
}

TEST(CompiledOriginal, HasVectorsOnlyInPlainInnermostLoops) {
  const Workbench bench(squareArrays("abc", 100) + R"(
    for i in 1 .. 99 {
      for along in 0 .. 99 { a[i][along] = a[i - 1][along] * 2.0 }
      for across in 0 .. 99 { b[across][i] = 1.0 }
      for chained in 1 .. 99 { c[i][chained] = c[i][chained - 1] * 2.0 }
      for calling in 0 .. 99 { c[i][calling] = tan(a[i][calling]) }
    })");
  const PreparedTree& prepared = bench.prepared();
  EXPECT_EQ(
      printSchedule(compilersVectorization(prepared.tree, prepared.dependences, avx2().target)),
      "vectorize(along,4)");
}

TEST(Candidates, CountALoopWithAnExitUpToItsLimit) {
  const Workbench bench(R"(
    array a f64 memory input 0
    array more i1 local
    do i {
      more[i] = false
      if (i <= 26999) { more[i] = a[i] > 0.0 }
    } while more[i])");
  Machine machine = avx2();
  const protocol::Candidate plain = makeCandidate(bench.apply("original"), {}, machine);
  EXPECT_NEAR(plain.predictedMisses.at(0).misses, 27000.0 / 8, 10);
  machine.correction = 2;
  EXPECT_DOUBLE_EQ(makeCandidate(bench.apply("original"), {}, machine).predictedNs,
                   2 * plain.predictedNs);
}

TEST(Candidates, SayWhetherTheirEstimatesRestOnGuesses) {
  const auto isGuessed = [](const std::string& loops) {
    const Workbench bench("array a f64 memory input 0\narray x i32 memory input 1\n"
                          "array n i32 local\ndistinct a x\n" +
                          loops);
    return makeCandidate(bench.apply("original"), {}, avx2()).isGuessed;
  };
  EXPECT_FALSE(isGuessed("for i in 0 .. 99 { a[i] = 1.0 }"));
  EXPECT_TRUE(isGuessed("for i in 0 .. 99 { a[0 @ 8L * sext<i64>(x[i])] = 1.0 }"));
  EXPECT_TRUE(isGuessed("for i in 0 .. 9 { n[i] = x[i]\n"
                        "let m = n[i] { for j in 0 .. m { a[j] = 1.0 } } }"));
}

TEST(Planner, GivesExactMathOneVectorOfSeveralRegisters) {
  Machine machine = avx2();
  machine.target.vectorMathLetters = "db";
  const auto proposalFor = [&](const std::string& function) {
    return checkedProposal(squareArrays("ab", 128) + "for i in 0 .. 127 { for j in 0 .. 127 { " +
                               "a[i][j] = 3.0 * " + function + "(b[i][j]) } }",
                           machine);
  };
  EXPECT_THAT(proposalFor("exp.errno"), HasSubstr("vectorize(j,32)"));
  EXPECT_THAT(proposalFor("tan.errno"), Not(HasSubstr("vectorize(j,32")));
}

TEST(Planner, WalksAlongRows) {
  EXPECT_THAT(checkedProposal(squareArrays("ab", 300) + R"(
    for j in 0 .. 299 { for i in 0 .. 299 { a[i][j] = 2.0 * b[i][j] } })"),
              AllOf(HasSubstr("interchange(j,i)"), HasSubstr("vectorize(j,4")));
}

TEST(Planner, SkewsASweepWhoseLoopsAllCarryDependences) {
  EXPECT_THAT(checkedProposal(squareArrays("u", 100) + R"(
    for i in 1 .. 98 { for j in 1 .. 98 {
      u[i][j] = (u[i][j - 1] + u[i][j + 1] + u[i - 1][j] + u[i + 1][j]) / 4.1 } })"),
              HasSubstr("skew(j,i)"));
}

TEST(Planner, TransposesASkewedSweepInNarrowerVectorsThanTheWidest) {
  EXPECT_THAT(checkedProposal(squareArrays("u", 400) + R"(
    for i in 1 .. 398 { for j in 1 .. 398 {
      u[i][j] = (u[i][j - 1] + u[i][j + 1] + u[i - 1][j] + u[i + 1][j]) * 0.2 } })",
                              machineWith({64, 32, 16}, 32)),
              HasSubstr("skew(j,i); vectorize(i,4,"));
}

TEST(Planner, SweepsCellsWithComponentsAlongDiagonals) {
  const auto proposalsFor = [](const std::string& neighbours) {
    const Workbench bench(R"(array u f64 memory input 0 strides [1280, 32, 8]  array v f64 local
      for y in 1 .. 39 { for x in 1 .. 39 { for g in 0 .. 3 {
        v[y][x][g] = u[y][x][g]
        for h in 0 .. 3 { v[y][x][g] = v[y][x][g] + 0.1 * )" +
                          neighbours + R"( }
        u[y][x][g] = v[y][x][g] / (1.0 + v[y][x][g] * v[y][x][g])
      } } })");
    Planner planner(bench.prepared().tree, bench.prepared().dependences, avx2());
    const std::vector<std::string> schedules = proposals(planner, {}, 3);
    for (const std::string& schedule : schedules)
      EXPECT_TRUE(bench.runsAlike(bench.apply(schedule))) << schedule;
    return schedules;
  };
  const auto diagonal = HasSubstr("skew(x,y); interchange(y,x)");
  EXPECT_THAT(proposalsFor("(u[y - 1][x][h] + u[y][x - 1][h])"),
              Contains(AllOf(diagonal, HasSubstr("vectorize(y,4"))));
  EXPECT_THAT(proposalsFor("u[y - 1][x][h]"), Not(Contains(diagonal)));
}

TEST(Planner, SkewsATableThatAlsoFeedsARunningMaximum) {
  EXPECT_THAT(checkedProposal(R"(array s i32 memory input 0 strides [1000, 4]
    array out i32 memory input 1
    for i in 1 .. 199 { for j in 1 .. 249 {
      s[i][j] = max(max(s[i - 1][j - 1] + 2, 0), max(s[i - 1][j] - 3, s[i][j - 1] - 3))
      out[0] = max(out[0], s[i][j]) } })"),
              HasSubstr("skew(j,i)"));
}

TEST(Planner, BypassesTheCachesOnlyForOutputThatCannotStayThere) {
  const std::string scaling = squareArrays("ab", 128) + R"(
    for i in 0 .. 127 { for j in 0 .. 127 { a[i][j] = 2.0 * b[i][j] } })";
  const auto proposalFor = [&](const std::string& caches) {
    return firstProposal(Workbench(scaling), machineWith({32, 16}, 16, caches));
  };
  EXPECT_THAT(proposalFor("L1=4K/8/64,L2=16K/8/64,L3=0"), HasSubstr("stream(a)"));
  EXPECT_THAT(proposalFor("L1=4K/8/64,L2=1M/8/64,L3=0"), Not(HasSubstr("stream")));
}

TEST(Planner, PrefetchesAStencilsOutputOnlyIfItIsLarge) {
  const std::string stencil = squareArrays("ab", 128) + R"(
    for i in 1 .. 126 { for j in 1 .. 126 {
      a[i][j] = a[i][j] + b[i][j] + b[i - 1][j] + b[i + 1][j] + b[i][j - 1] + b[i][j + 1] } })";
  EXPECT_THAT(checkedProposal(stencil, machineWith({32, 16}, 16, "L1=8K/8/64,L2=32K/8/64,L3=0")),
              AllOf(HasSubstr("prefetch(a,j,8)"), Not(HasSubstr("prefetch(b"))));
  EXPECT_THAT(firstProposal(Workbench(stencil)), Not(HasSubstr("prefetch")));
}

TEST(Planner, SplitsWhereAnInvariantOperandIsOverwritten) {
  EXPECT_THAT(checkedProposal(R"(array d i32 memory input 0 strides [240, 4]
    for k in 0 .. 59 { for i in 0 .. 59 { for j in 0 .. 59 {
      d[i][j] = min(d[i][j], d[i][k] + d[k][j]) } } })"),
              AllOf(HasSubstr("split(j,k+1)"), HasSubstr("vectorize(j,8")));
}

TEST(Planner, TilesTimeWhenTheGridExceedsTheCaches) {
  const std::string sweeps = squareArrays("ab", 80) + R"(
    for t in 0 .. 11 {
      for i in 1 .. 78 { for j in 1 .. 78 { b[i][j] = 0.4 * (a[i - 1][j] + a[i + 1][j]) } }
      for p in 1 .. 78 { for q in 1 .. 78 { a[p][q] = 0.4 * (b[p - 1][q] + b[p + 1][q]) } }
    })";
  EXPECT_THAT(checkedProposal(sweeps, machineWith({32, 16}, 16, "L1=16K/8/64,L2=32K/8/64,L3=0")),
              HasSubstr("skew(i,2*t); skew(p,2*t+1); slice(t,4,i,p)"));
  EXPECT_THAT(firstProposal(Workbench(sweeps), machineWith({32, 16}, 16, "L1=1M/8/64,L2=2M,L3=0")),
              Not(HasSubstr("slice")));
}

TEST(Planner, BlocksALongSumInItsDestination) {
  EXPECT_THAT(
      checkedProposal(product(100), machineWith({32, 16}, 16, "L1=4K/8/64,L2=16K/8/64,L3=0")),
      AllOf(HasSubstr("inplace(s)"), HasSubstr("pack(b,k.t)")));
}

TEST(Planner, FreesRowsThatShareAWorkArray) {
  EXPECT_THAT(checkedProposal(squareArrays("ab", 64) + R"(array w f64 memory input 2
    for i in 0 .. 63 {
      w[0] = 1.0
      for j in 1 .. 63 { w[j] = a[j][i] / (2.0 + w[j - 1] * w[j - 1]) }
      for k in -62 .. 0 { b[-k][i] = fma(w[-k], b[1 - k][i], 1.0) }
    })"),
              AllOf(HasSubstr("privatize(w)"), HasSubstr("vectorize(i,4")));
}

TEST(Planner, SetsApartTheBorderThatConditionsProtect) {
  EXPECT_THAT(checkedProposal(squareArrays("ab", 200) + R"(array s f64 local
    for i in 0 .. 49 { for j in 0 .. 199 {
      s[i][j] = 0.0
      for v in -2 .. 2 { if (j + v >= 0 && j + v <= 199) { s[i][j] = s[i][j] + a[i][j + v] } }
      b[i][j] = s[i][j]
    } })"),
              AllOf(HasSubstr("peel(j,2); peel(j,-2)"), HasSubstr("vectorize(j,4")));
}

TEST(Planner, VectorizesWhatFeedsASumThatMustKeepItsOrder) {
  EXPECT_THAT(checkedProposal(R"(array a f64 memory input 0  array b f64 memory input 1
    array s f64 local  array t f64 local  array out f64 outputs
    s = 0.0
    for i in 0 .. 999 { t[i] = 1.0 / sqrt(2.0 + a[i] * a[i])  s = s + t[i]  b[i] = t[i] }
    out[0] = s)"),
              AllOf(HasSubstr("distribute(i,1)"), HasSubstr("vectorize(i,4")));
}

TEST(Planner, RunsDiagonalsOfTilesOnThreads) {
  Machine cores = avx2();
  cores.threads = 8;
  const Workbench bench(squareArrays("u", 8000) + R"(
    for i in 1 .. 7999 { for j in 1 .. 7999 { u[i][j] = u[i][j - 1] / u[i - 1][j] } })");
  const std::string schedule = firstProposal(bench, cores);
  EXPECT_THAT(schedule, HasSubstr("slice(i.t,256,j); parallel(i.t)"));
  EXPECT_EQ(bench.refusal(schedule), "");
  const Workbench small(R"(array u f64 memory input 0 strides [4800, 8]
    for i in 1 .. 69 { for j in 1 .. 599 { u[i][j] = 0.5 * (u[i][j - 1] + u[i - 1][j]) } })");
  EXPECT_TRUE(small.runsAlike(small.apply(schedule)));
}

TEST(Planner, VectorizesDelayedValuesByComputingThemAgain) {
  EXPECT_THAT(checkedProposal(R"(array a f64 memory input 0  array c f64 memory input 1
    array last f64 local  array older f64 local  array out f64 outputs
    last = 1.0  older = 2.0
    for i in 0 .. 998 { c[i] = a[i] - last * older  older = last  last = 3.0 * a[i] }
    out[0] = last  out[1] = older)"),
              HasSubstr("vectorize(i,4"));
}

TEST(Planner, UsesThreadsOnlyWhenItHasThem) {
  const Workbench bench(product(600));
  Machine twoCores = avx2();
  twoCores.threads = 2;
  EXPECT_THAT(firstProposal(bench, twoCores), HasSubstr("parallel("));
  EXPECT_THAT(firstProposal(bench), Not(HasSubstr("parallel(")));
}

TEST(Planner, IsDeterministicAndRefinesTheFastestMeasured) {
  const Workbench bench(product(600));
  Planner planner(bench.prepared().tree, bench.prepared().dependences, avx2());
  Planner twin(bench.prepared().tree, bench.prepared().dependences, avx2());
  const std::vector<std::string> first = proposals(planner, {}, 3);
  ASSERT_EQ(first.size(), 3U);
  EXPECT_EQ(first, proposals(twin, {}, 3));

  std::vector<protocol::Measurement> measured{{first[0], 1e6}, {first[1], 2e6}, {first[2], 3e6}};
  const std::vector<std::string> next = proposals(planner, measured, 4);
  EXPECT_THAT(next, testing::Each(Not(testing::AnyOfArray(first))));
  std::string narrower = first[0];
  narrower.replace(narrower.find("vectorize(j,4"), 13, "vectorize(j,2");
  EXPECT_THAT(next, Contains(narrower));
}

/// All that the planner offers while it is told that its first stays the fastest.
std::vector<std::string> checkedNeighbours(const std::string& treeText) {
  const Workbench bench(treeText);
  Planner planner(bench.prepared().tree, bench.prepared().dependences, avx2());
  const std::string first = proposals(planner, {}, 1).at(0);
  std::vector<std::string> schedules = proposals(planner, {{first, 1e3}}, 8);
  for (const std::string& schedule : schedules)
    EXPECT_TRUE(bench.runsAlike(bench.apply(schedule))) << schedule;
  schedules.push_back(first);
  return schedules;
}

TEST(Planner, TriesEachLoopThatPackingCanPutInTheLanes) {
  EXPECT_THAT(checkedNeighbours(R"(array r f64 memory input 0 strides [1920, 80, 8]
    array t f64 memory input 1 strides [240, 8]  array w f64 memory input 2 strides [1920, 80, 8]
    for a in 0 .. 39 { for b in 0 .. 23 { for j in 0 .. 9 { for c in 0 .. 29 {
      r[a][b][j] = fma(t[a][c], w[c][b][j], r[a][b][j]) } } } })"),
              AllOf(Contains(HasSubstr("vectorize(j,")),
                    Contains(AllOf(HasSubstr("vectorize(b,"), HasSubstr("pack(w")))));
}

TEST(Planner, TriesAWidthThatFillsARegisterWithTheNarrowerElements) {
  EXPECT_THAT(checkedNeighbours(R"(array a f64 memory input 0  array b f64 memory input 1
    array n i32 memory input 2
    for i in 0 .. 999 { a[i] = a[i] * b[i]  n[i] = n[i] + 1 })"),
              AllOf(Contains(HasSubstr("vectorize(i,4")), Contains(HasSubstr("vectorize(i,8"))));
}

TEST(Remarks, NameTheLineAndWhatFastModeWouldAllow) {
  const std::string sum = R"(array a f64 memory input 0  array s f64 local  array out f64 outputs
    s = 0.0  for i in 0 .. 99 @line(7) { s = s + a[i] @line(8) }  out[0] = s)";
  const Workbench exact(sum);
  const std::vector<protocol::Remark> remarks =
      remarksOn(exact.prepared().tree, exact.prepared().dependences);
  ASSERT_EQ(remarks.size(), 1U);
  EXPECT_EQ(remarks[0].line, 7U);
  EXPECT_THAT(remarks[0].text, AllOf(HasSubstr("on s from line 8"), HasSubstr("LOOPSWAP_FP=fast")));
  const Workbench fast(sum, {.fastMath = true});
  EXPECT_THAT(remarksOn(fast.prepared().tree, fast.prepared().dependences), testing::IsEmpty());
}

} // namespace
} // namespace loopswap::test
