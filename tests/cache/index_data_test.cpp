#include "passes/cache/index_data.h"

#include "passes/cache/simulator/simulate_misses.h"
#include "passes/transform/apply_schedule.h"
#include "passes/tree/parse.h"
#include "runtime/engine/process/copy_data.h"
#include "tests/cache/corpus.h"

#include <cmath>
#include <gmock/gmock.h>
#include <numeric>
#include <sys/mman.h>

namespace loopswap {
namespace {

using testing::AllOf;
using testing::Ge;
using testing::Gt;
using testing::Le;

constexpr protocol::Word dataBase = 1ULL << 32U;

/// A tree over `data` (input 0), which is never read, and real index arrays `x` and `y`.
class IndexData : public testing::Test {
protected:
  void define(const std::string& text, const std::string& schedule = "original") {
    const Tree raised = parseTree("array x i64 memory input 1 array y i64 memory input 2 "
                                  "array data f64 memory input 0 " +
                                  text);
    tree = applySchedule(raised, computeDependences(raised), parseSchedule(schedule));
  }

  [[nodiscard]] std::vector<protocol::Word> inputs() const {
    return {dataBase, std::bit_cast<protocol::Word>(x.data()),
            std::bit_cast<protocol::Word>(y.data())};
  }

  DetailedSimulation simulate(double budget = defaultSimulationBudget) {
    const auto copies = engine::copyData(indexDataOf(tree, inputs()), inputs());
    return simulateInDetail(tree, corpus::caches(), inputs(), budget, copies);
  }

  static auto near(double misses) { return testing::DoubleNear(misses, (0.02 * misses) + 4); }

  Tree tree;
  std::vector<std::int64_t> x;
  std::vector<std::int64_t> y;
};

TEST_F(IndexData, TheIndicesDecideTheMisses) {
  for (const char* schedule : {"original", "unroll(i, 4)", "tile(i, 100)"}) {
    define("for i in 0 .. 79999 { data[0 @ x[i] * 8] = 1.0 }", schedule);
    for (const auto& [stride, misses] : {std::pair(0, 0), {1, 10000}, {8, 80000}}) {
      x.resize(80000);
      for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<std::int64_t>(i) * stride;
      const DetailedSimulation simulation = simulate();
      EXPECT_THAT(simulation.levels[0].misses, near(10000 + misses)) << schedule;
      EXPECT_EQ(simulation.guessedShare, 0);
    }
  }
}

TEST_F(IndexData, CompressedRowsRunAsFarAsTheirDataSays) {
  define("array s i64 local array e i64 local for i in 0 .. 999 { s[i] = y[i] e[i] = y[i + 1] "
         "let first = s[i] { let end = e[i] { for k in first .. end - 1 { "
         "data[0 @ x[k] * 64] = 1.0 } } } }");
  y.assign(1001, 0);
  for (std::size_t i = 0; i < 1000; ++i) y[i + 1] = y[i] + (i % 2 == 0 ? 150 : 50);
  x.resize(100000);
  std::iota(x.begin(), x.end(), 0);
  const DetailedSimulation whole = simulate();
  EXPECT_EQ(whole.accesses, 202000);
  EXPECT_THAT(whole.levels[0].misses, near(100000 + 12500 + 125));

  const DetailedSimulation sampled = simulate(1e5);
  EXPECT_LT(sampled.sampledShare, 0.3);
  EXPECT_THAT(sampled.levels[0].misses, near(whole.levels[0].misses));
}

TEST_F(IndexData, IndicesThatTheLoopChangesChangeOnlyInTheCopy) {
  define("for i in 0 .. 9999 { data[0 @ y[0] * 64] = 1.0 y[0] = y[0] + 1 }");
  y = {0};
  EXPECT_THAT(simulate().levels[0].misses, near(10000));
  EXPECT_EQ(y[0], 0);
}

TEST_F(IndexData, RowsLieWhereTheirPointersSay) {
  define("array r f64 rows input 1 strides [8, 8] "
         "for j in 0 .. 7 { for i in 0 .. 99 { r[i][j] = 1.0 } }");
  for (const auto& [distance, misses] : {std::pair(4096, 800), {4096 + 64, 0}}) {
    x.resize(100);
    for (std::size_t i = 0; i < x.size(); ++i)
      x[i] = static_cast<std::int64_t>(dataBase + (i * distance));
    EXPECT_NEAR(simulate().levels[0].misses, misses, 10);
  }
}

TEST_F(IndexData, OnlyWhatSteersIsCopiedAndOnlyUpToTheLimit) {
  define("for i in 10 .. 19 { data[0 @ x[i]] = sitofp<f64>(y[i]) }");
  EXPECT_THAT(indexDataOf(tree, {}), testing::ElementsAre(testing::FieldsAre(1, 80, 80)));
  define("for i in 0 .. 99 { data[i] = sitofp<f64>(y[i]) }");
  EXPECT_THAT(indexDataOf(tree, {}), testing::IsEmpty());

  define("for i in 0 .. 1999999 { data[0 @ x[i]] = 1.0 }");
  EXPECT_EQ(indexDataOf(tree, {}).at(0).bytes, protocol::mostCopiedBytes);
  x.resize(2000000);
  const DetailedSimulation simulation = simulate();
  EXPECT_THAT(simulation.levels[0].misses, near(250000));
  EXPECT_EQ(simulation.guessedShare, 0);
}

TEST_F(IndexData, MemoryThatIsGoneGivesAShortCopyAndAStatedGuess) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* pages = mmap(nullptr, 2 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_EQ(mprotect(static_cast<char*>(pages) + page, page, PROT_NONE), 0);
  const std::vector<protocol::Word> frame{dataBase, std::bit_cast<protocol::Word>(pages), 0};
  define("for i in 0 .. 79999 { data[0 @ x[i]] = 1.0 }");
  const auto copies = engine::copyData(indexDataOf(tree, frame), frame);
  EXPECT_EQ(copies.at(0).bytes.size(), page);
  EXPECT_EQ(simulateMisses(tree, corpus::caches(), frame, copies).guessedShare, 0.5);
  munmap(pages, 2 * page);
  EXPECT_THAT(engine::copyData(indexDataOf(tree, frame), frame).at(0).bytes, testing::IsEmpty());
}

TEST_F(IndexData, NonsenseInTheDataEndsTheSimulation) {
  x = {0};
  y = {std::numeric_limits<std::int64_t>::max()};
  for (const char* text :
       {"for i in 0 .. 9 { data[0 @ 8 / x[0]] = 1.0 }",
        "array more i1 local do k { data[0] = 1.0 more[k] = x[0] == 0 } while more[k]",
        "array e i64 local for i in 0 .. 9 { e[i] = y[0] let m = e[i] { for k in 0 .. m { data[k] "
        "= 1.0 } } }"}) {
    define(text);
    const DetailedSimulation simulation = simulate(1e5);
    EXPECT_TRUE(std::isfinite(simulation.levels[0].misses)) << text;
    EXPECT_THAT(simulation.levels[0].misses, AllOf(Ge(0), Le(simulation.accesses))) << text;
    EXPECT_THAT(simulation.simulatedAccesses, AllOf(Gt(0), Le(2e5))) << text;
  }
}

} // namespace
} // namespace loopswap
