#include "tests/plan/planning.h"

namespace loopswap::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

std::vector<std::string> proposalsForRun(const Workbench& bench) {
  Planner planner(bench.prepared().tree, bench.prepared().dependences, avx2(), {.isRun = true});
  return proposals(planner, {}, 1);
}

/// The first proposal, which must also give the right bytes.
std::string checkedRun(const std::string& treeText) {
  const Workbench bench(treeText);
  std::string schedule = proposalsForRun(bench).at(0);
  EXPECT_TRUE(bench.runsAlike(bench.apply(schedule))) << schedule;
  return schedule;
}

TEST(Fusions, LagASweepByTheReachOfItsStencil) {
  EXPECT_THAT(checkedRun(squareArrays("ab", 200) + R"(
    for i in 0 .. 199 { for j in 0 .. 199 { b[i][j] = a[i][j] * a[i][j] } }
    for k in 2 .. 197 { for l in 0 .. 199 { a[k][l] = b[k - 2][l] + b[k + 2][l] } })"),
              StartsWith("skew(k,2); fuse(i,k);"));
}

TEST(Fusions, WriteTheBordersOfATemporaryJustBeforeTheyAreRead) {
  EXPECT_THAT(checkedRun(squareArrays("a", 40) + R"(array t f64 local strides [320, 8] bytes 12800
    for p in 0 .. 39 { t[0][p] = 0.0 }
    for q in 0 .. 39 { t[39][q] = 0.0 }
    for i in 1 .. 38 { for j in 0 .. 39 { t[i][j] = a[i - 1][j] - a[i + 1][j] } }
    for k in 0 .. 39 { for l in 0 .. 39 { a[k][l] = a[k][l] + t[k][l] } })"),
              StartsWith("sink(q,i,40); sink(p,i,1); skew(k,1); fuse(i,k);"));
}

TEST(Fusions, LeaveARunAloneIfNoLagIsEnough) {
  const Workbench transposed(squareArrays("ab", 200) + R"(
    for i in 0 .. 199 { for j in 0 .. 199 { b[i][j] = a[i][j] * a[i][j] } }
    for k in 0 .. 199 { for l in 0 .. 199 { a[k][l] = b[l][k] } })");
  EXPECT_THAT(proposalsForRun(transposed), IsEmpty());
}

TEST(Fusions, RunOrderedSumsSideBySide) {
  EXPECT_THAT(checkedRun(R"(array a f64 memory input 0  array b f64 memory input 1
    array s f64 local  array t f64 local  array out f64 outputs
    s = 0.0  for i in 0 .. 999 { s = s + a[i] }  out[0] = s
    t = 0.0  for j in 0 .. 999 { t = t + b[j] }  out[1] = t)"),
              AllOf(StartsWith("fuse(i,j)"), Not(HasSubstr("distribute"))));
}

TEST(Fusions, KeepAStreamInVectorsBesideAnOrderedSum) {
  EXPECT_THAT(checkedRun(R"(array a f64 memory input 0  array b f64 memory input 1
    array s f64 local  array out f64 outputs
    for i in 0 .. 999 { b[i] = a[i] / b[i] }
    s = 0.0  for j in 0 .. 999 { s = s + b[j] }  out[0] = s)"),
              AllOf(StartsWith("fuse(i,j); tile(i,16); distribute(i,1); unroll(i.2,16)"),
                    HasSubstr("vectorize(i,")));
}

TEST(Fusions, ComputeTheTermsOfASumWithTheStream) {
  EXPECT_THAT(checkedRun(R"(array a f64 memory input 0  array b f64 memory input 1
    array s f64 local  array out f64 outputs
    for i in 0 .. 999 { b[i] = a[i] / b[i] }
    s = 0.0  for j in 0 .. 999 { s = s + b[j] * a[j] }  out[0] = s)"),
              StartsWith("fuse(i,j); commitlast(j); tile(i,16); distribute(i,2);"));
}

TEST(Fusions, JoinTheInnerLoopsOfSweepsWithOneLag) {
  const Workbench bench(squareArrays("ab", 200) +
                        R"(array t f64 local strides [1600, 8] bytes 320000
    for i in 1 .. 198 { for j in 0 .. 199 { b[i][j] = a[i - 1][j] - a[i + 1][j] } }
    for k in 1 .. 198 { for l in 0 .. 199 { t[k][l] = b[k + 1][l] * b[k][l] } }
    for m in 1 .. 198 { for n in 0 .. 199 { a[m][n] = t[m][n] + 1.0 } })");
  EXPECT_THAT(proposalsForRun(bench), testing::Contains(HasSubstr("fuse(l,n)")));
}

} // namespace
} // namespace loopswap::test
