// The speed-up, the coverage, and each loop's reason and advice.
#include "tools/report/coverage.h"
#include "tools/report/overview_text.h"
#include "tools/report/read_traces.h"
#include "tools/report/report_json.h"
#include "tools/report/write_summary.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <sstream>

namespace loopswap::report {
namespace {

using Json = nlohmann::json;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

/// A run of 100 s.
class Overview : public testing::Test {
protected:
  /// Adds a loop with one shape, for which no variant was tried. Its hash is its line.
  TracedShape& loop(int line, double seconds, int outerLine = 0) {
    TracedRegion& region = run.regions[line];
    region = {.kernel = "step",
              .file = "step.c",
              .line = line,
              .hash = std::to_string(line),
              .outerHash = outerLine > 0 ? std::to_string(outerLine) : ""};
    TracedShape& shape = region.shapes[0];
    shape.variants[0] = {.loopOrder = "k j", .medianNs = 1e6};
    shape.totals = {.calls = 1000, .runNs = seconds * 1e9};
    return shape;
  }

  static TracedShape& tried(TracedShape& shape, double speedUp, const std::string& state = "lost") {
    shape.variants[1] = {.speedup = speedUp, .state = state};
    shape.winner = state == "winner" ? 1 : 0;
    return shape;
  }

  /// A run of the nests from line 10 to line 30. Those name it as line 99.
  TracedShape& runOfLoops(double seconds) {
    TracedShape& shape = loop(99, seconds);
    run.regions[99].line = 10;
    run.regions[99].run = {10, 30};
    return shape;
  }

  /// "name: seconds, seconds saved" for each row.
  [[nodiscard]] std::vector<std::string> rows() const {
    std::vector<std::string> all;
    for (const SourceLoop& each : sourceLoops(run))
      all.push_back(fmt::format("{}: {}, {}", nameOf(each), each.totals.timeNs() / 1e9,
                                each.savedNs().value_or(0) / 1e9));
    return all;
  }

  /// Won, tried without gain, not yet tried, refused and elsewhere, rounded to whole percents.
  [[nodiscard]] std::vector<long> percentages() const {
    const Json coverage = runJson(run)["coverage"];
    EXPECT_EQ(coverage.size(), 7U);
    std::vector<long> rounded;
    double sum = 0;
    for (const char* key : {"won", "no_gain", "not_tried", "refused", "elsewhere"}) {
      rounded.push_back(std::lround(100 * coverage[key].get<double>()));
      sum += coverage[key].get<double>();
    }
    sum += coverage["no_region"].get<double>() + coverage["outside_loops"].get<double>();
    EXPECT_THAT(sum, DoubleNear(1, 1e-12));
    return rounded;
  }

  /// "line: reason | advice", from the JSON report.
  [[nodiscard]] std::string finding(int line) const {
    std::ostringstream out;
    writeJson(out, run);
    const Json report = Json::parse(out.str());
    for (const Json& region : report["regions"])
      if (const Json& shape = region["shapes"][0]; region["line"] == line)
        return shape["reason_line"].dump() + ": " + shape["reason"].get<std::string>() + " | " +
               shape["advice"].get<std::string>();
    return "";
  }

  [[nodiscard]] std::string summary(const std::vector<std::string>& traces = {}) const {
    std::ostringstream out;
    writeSummary(out, run, {.command = {"./a", "it's", ""}, .traces = traces});
    return out.str();
  }

  /// A loop at line 1 with these totals, and a profile of these places.
  void readProfile(const std::string& totals, const std::string& places, int processes = 1) {
    std::stringstream trace;
    for (int pid = 0; pid < processes; ++pid)
      trace << R"({"type":"header","format":"loopswap-trace","version":1,"pid":)" << pid << R"(}
{"type":"region","region":0,"kernel":"step","file":"step.c","line":1}
{"type":"shape","region":0,"shape":0}
{"type":"summary","region":0,"shape":0,"winner":0,"calls":9,)"
            << totals << R"(}
{"type":"end","t":1e11}
{"type":"profile","period_ns":1e7,"places":[)"
            << places << "]}\n";
    run = readTrace(trace, "t", 0);
  }

  TracedRun run{.processes = {{.command = {"./a"}, .mode = "adapt", .runNs = 100e9}}};
};

TracedRemark dependence(std::int64_t line, const std::string& rest) {
  return {line, "loop j cannot run in vector lanes as it stands: " + rest};
}

const std::string sumRemark =
    "flow dependence on pw from line 8 to line 8, carried by j; LOOPSWAP_FP=fast would allow it";

TEST_F(Overview, AccountsForAllOfTheTime) {
  EXPECT_THAT(percentages(), ElementsAre(0, 0, 0, 0, 100));
  tried(loop(1, 40), 2, "winner").totals.savedNs = 25e9;
  tried(loop(2, 20), 0.9);
  loop(3, 10);
  loop(4, 5).refusal = {0, "no"};
  EXPECT_THAT(percentages(), ElementsAre(40, 20, 10, 5, 25));
  EXPECT_EQ(runJson(run)["speed_up"], 1.25);
  // Threads can spend more time in loops than the run took.
  loop(5, 125);
  EXPECT_THAT(percentages(), ElementsAre(20, 10, 68, 3, 0));
}

TEST_F(Overview, CountsAnInnerLoopOnceUnderTheFurthestOutcome) {
  tried(loop(1, 60), 0.9);
  tried(loop(2, 10, 1), 2, "winner");
  loop(3, 30, 1);
  tried(loop(4, 5, 3), 2, "winner");
  EXPECT_THAT(percentages(), ElementsAre(15, 45, 0, 0, 40));
  // Without a shape of its own, the loop in the middle still joins the others.
  run.regions[3].shapes.clear();
  EXPECT_THAT(percentages(), ElementsAre(15, 45, 0, 0, 40));
}

TEST_F(Overview, ShowsARunThatWonInPlaceOfItsNests) {
  tried(runOfLoops(60), 2, "winner").totals.savedNs = 40e9;
  tried(loop(10, 8, 99), 2, "winner").totals.savedNs = 5e9;
  loop(20, 6, 99);
  loop(21, 4, 20);
  loop(40, 10);
  EXPECT_THAT(rows(),
              ElementsAre("step  step.c:10-30, a run of loops: 60, 45", "step  step.c:40: 10, 0"));
  EXPECT_THAT(percentages(), ElementsAre(60, 0, 10, 0, 30));
  EXPECT_EQ(run.totals().runNs, 70e9);
  EXPECT_EQ(run.speedUp(), 1.45);
  EXPECT_THAT(finding(20), HasSubstr("the run of loops around it has a winner"));
}

TEST_F(Overview, ShowsTheNestsOfARunThatDidNotWin) {
  tried(runOfLoops(60), 0.9);
  EXPECT_THAT(rows(), ElementsAre("step  step.c:10-30, a run of loops: 60, 0"));
  tried(loop(10, 35, 99), 2, "winner").totals.savedNs = 5e9;
  loop(20, 20, 99);
  loop(21, 4, 20);
  EXPECT_THAT(rows(), ElementsAre("step  step.c:10: 35, 5", "step  step.c:20: 20, 0",
                                  "step  step.c:21, part of line 20: 4, 0"));
  EXPECT_THAT(percentages(), ElementsAre(35, 0, 20, 0, 45));
  EXPECT_EQ(run.totals().runNs, 55e9);
  // Its trials ran in place of the nests.
  std::map<Id, TracedVariant>& variants = run.regions[99].shapes[0].variants;
  variants[0].calls = 11;
  variants[1].calls = 1;
  EXPECT_THAT(rows(), testing::Contains("step  step.c:10-30, a run of loops: 5, 0"));
  EXPECT_THAT(percentages(), ElementsAre(35, 5, 20, 0, 40));
  // The nest that holds line 21 now has a winner too, and only the run could still use `tune`.
  tried(loop(20, 20, 99), 2, "winner").phases = {{.phase = "settled"}};
  run.regions[10].shapes[0].phases = {{.phase = "settled"}};
  EXPECT_THAT(summary(), HasSubstr("Next: loopswap run"));
}

TEST_F(Overview, KeepsTheNestsOfARunWithFewWinners) {
  tried(runOfLoops(10), 2, "winner").variants[1].calls = 1000;
  run.regions[99].shapes[1] = loop(98, 50);
  run.regions.erase(98);
  loop(10, 45, 99);
  EXPECT_THAT(rows(),
              ElementsAre("step  step.c:10: 45, 0", "step  step.c:10-30, a run of loops: 10, 0"));
  EXPECT_THAT(percentages(), ElementsAre(10, 0, 45, 0, 45));
  EXPECT_THAT(summary(), HasSubstr("step.c:10\n      line 10: the run ended before"));
  EXPECT_THAT(summary(), HasSubstr("a run of loops\n      winner #1"));
}

TEST_F(Overview, LeavesWaitsForAProcessorOutOfTheShares) {
  loop(1, 45);
  EXPECT_THAT(summary(), testing::Not(HasSubstr("processor")));
  run.processes.front().preemptedNs = 50e9;
  EXPECT_THAT(percentages(), ElementsAre(0, 0, 90, 0, 10));
  EXPECT_THAT(summary(), HasSubstr("leave out 50% of the run, spent waiting for a processor"));
  run.processes.front().preemptedNs = 1e30;
  EXPECT_THAT(percentages(), ElementsAre(0, 0, 100, 0, 0));
}

TEST_F(Overview, SaysThatTuningWasHeldBackThoughTheWorkerNeverRan) {
  loop(1, 45);
  tried(loop(2, 45), 0.9);
  run.processes.front().heldBackNs = 90e9;
  EXPECT_THAT(finding(1), HasSubstr("no variant was compiled, because no processor was idle"));
  EXPECT_THAT(finding(2), HasSubstr("held back, because no processor was idle"));
  EXPECT_THAT(summary(), HasSubstr("Tuning was held back for 90% of the run"));
}

TEST_F(Overview, SetsTheWorkersTimeAfterTheRunApart) {
  readProfile(R"("worker_ns":1.8e10,"exit_worker_ns":1e10)", "");
  EXPECT_THAT(costText(run.totals()),
              HasSubstr("the worker compiled for 8.00 s. After the run, it took 10.0 s more"));
}

TEST_F(Overview, CallsALossALossAndLeavesOutSmallOnes) {
  tried(loop(1, 30), 0.5).totals.savedNs = -2e9;
  tried(loop(2, 20), 1).totals.savedNs = -1e8;
  tried(loop(3, 10), 1).totals.savedNs = 1e8;
  tried(loop(4, 1), 1.1, "winner").totals.savedNs = 1e8;
  for (const char* row :
       {"30.0%  2.00 s lost", "20.0%         none", "10.0%         none", "1.0%       100 ms"})
    EXPECT_THAT(summary(), HasSubstr(row));
}

TEST_F(Overview, LeavesRepeatedSizesOutOfALabel) {
  const TracedShape shape{
      .sizes = {{"n.2", 5}, {"n", 5}, {"n.3", 6}, {"m.2", 5}, {"x2", 1}, {"x", 1}}};
  EXPECT_EQ(shape.label(Copies::Hidden), "n=5 n.3=6 m.2=5 x2=1 x=1");
  EXPECT_THAT(shape.label(), HasSubstr("n.2=5"));
}

TEST_F(Overview, LosesNoTimeToLoopsThatHoldEachOther) {
  loop(1, 10, 2);
  loop(2, 20, 1);
  loop(3, 5, 3);
  EXPECT_THAT(percentages(), ElementsAre(0, 0, 25, 0, 75));
}

TEST_F(Overview, KeepsAnEstimateWithinTheMeasuredTimeAroundIt) {
  loop(1, 20).refusal = {0, "no"};
  loop(2, 1, 1).totals.unwatchedNs = 39e9;
  EXPECT_THAT(percentages(), ElementsAre(0, 0, 20, 0, 80));
  EXPECT_DOUBLE_EQ(coverageOf(run).estimated, 0.195);
  // Now the estimate decides no share.
  run.regions[1].shapes[0].refusal.reset();
  EXPECT_EQ(coverageOf(run).estimated, 0);
}

TEST_F(Overview, NeverShowsAnEstimateAsMeasured) {
  std::istringstream trace(R"({"type":"header","format":"loopswap-trace","version":1}
{"type":"region","region":0,"kernel":"step","line":1}
{"type":"shape","region":0,"shape":0}
{"type":"summary","region":0,"shape":0,"winner":0,"run_ns":1e9,"estimated_unwatched_ns":29e9}
{"type":"end","t":1e11})");
  run = readTrace(trace, "t", 0);
  EXPECT_THAT(percentages(), ElementsAre(0, 0, 30, 0, 70));
  EXPECT_EQ(runJson(run)["totals"]["run_ns"], 1e9);
  EXPECT_EQ(runJson(run)["totals"]["estimated_unwatched_ns"], 29e9);
  EXPECT_EQ(runJson(run)["estimated_share"], 0.29);
  EXPECT_THAT(summary(), HasSubstr("~30.0 s  30.0%"));
  EXPECT_THAT(summary(), HasSubstr("29.0% of the time is estimated"));
}

const std::string atLineOne = R"({"kind":"region","kernel":"step","file":"step.c","line":1,)";

TEST_F(Overview, DividesTheRestByTheProfile) {
  const std::string places =
      atLineOne +
      R"("ns":2e10},)"
      R"({"kind":"region","kernel":"cold","file":"step.c","line":9,"ns":1e10},)"
      R"({"kind":"loop","kernel":"log","file":"step.c","line":20,"ns":3e10,"callee":"fprintf",)"
      R"("callee_ns":2.7e10,"reason":{"line":22,"text":"calls note"}},)"
      R"({"kind":"function","kernel":"main","ns":2.5e10,"callee":"free","callee_ns":2e10},)"
      R"({"kind":"of a later release","ns":1e10})";
  for (const int processes : {1, 2}) {
    readProfile(R"("run_ns":2e10)", places, processes);
    EXPECT_THAT(percentages(), ElementsAre(0, 0, 30, 0, 15));
    EXPECT_EQ(runJson(run)["coverage"]["no_region"], 0.3);
    EXPECT_EQ(runJson(run)["coverage"]["outside_loops"], 0.25);
    EXPECT_THAT(summary(),
                HasSubstr("line 22: the loop calls note (90% of the time is in fprintf)\n"
                          "      That is input or output."));
    EXPECT_THAT(summary(), HasSubstr("line 9: these calls never got hot"));
    EXPECT_THAT(summary(), HasSubstr("Next: MALLOC_MMAP_MAX_=0 "));
  }
}

TEST_F(Overview, TakesTheTimeOfABackedOffLoopFromTheProfile) {
  for (const std::string estimate : {"5e9", "9e10"}) {
    readProfile(R"("run_ns":1e9,"estimated_unwatched_ns":)" + estimate,
                atLineOne + R"("ns":4e10})");
    EXPECT_THAT(summary(), HasSubstr("~40.0 s  40.0%"));
    EXPECT_THAT(percentages(), ElementsAre(0, 0, 40, 0, 60));
  }
}

TEST_F(Overview, TellsColdShapesFromWhatTheRuntimesClockLeavesOut) {
  readProfile(R"("run_ns":1.9e10)", atLineOne + R"("ns":2e10})");
  EXPECT_THAT(summary(), HasSubstr(" 20.0 s  20.0%"));
  EXPECT_THAT(summary(), HasSubstr("the run ended before"));
  readProfile(R"("run_ns":1e9)", atLineOne + R"("ns":2e10})");
  EXPECT_THAT(summary(), HasSubstr("~20.0 s  20.0%"));
  EXPECT_THAT(summary(), HasSubstr("these calls never got hot"));
}

TEST_F(Overview, BlamesPageFaultsOnlyIfTheyRecurAndTakeMuchOfTheTime) {
  readProfile(R"("run_ns":2e10)", atLineOne + R"("ns":2e10,"system_ns":1.5e10})");
  EXPECT_THAT(finding(1), HasSubstr("75% of its time is page faults"));
  run.regions[0].shapes[0].totals.calls = 1;
  EXPECT_THAT(finding(1), HasSubstr("called only once"));
  readProfile(R"("run_ns":2e10)", atLineOne + R"("ns":2e10,"system_ns":1e9})");
  EXPECT_THAT(finding(1), HasSubstr("the run ended before"));
}

TEST_F(Overview, BlamesSideExitsThatManyCallsTake) {
  TracedVariant& variant = tried(loop(1, 10), 0.95).variants[1];
  variant.calls = 10;
  variant.declinedCalls = 30;
  EXPECT_THAT(finding(1), HasSubstr("75% of the calls that tried a variant took a side exit"));
  variant.declinedCalls = 1;
  EXPECT_THAT(finding(1), HasSubstr("no variant was faster"));
}

TEST_F(Overview, ClaimsTheArithmeticLimitByTheWidestVectors) {
  TracedShape& shape = tried(loop(1, 10), 1);
  shape.flops = 30e6;
  EXPECT_THAT(
      finding(1),
      HasSubstr(
          "at 30 GFLOP/s (its only variant ran at 1.00x) | A core cannot compute much faster"));
  shape.variants[1].vectorWidth = 16;
  EXPECT_THAT(finding(1), HasSubstr("no variant was faster"));
}

TEST_F(Overview, AdvisesFastModeOnlyForAPredictedGain) {
  TracedShape& shape = tried(loop(5, 10), 1);
  shape.remarks = {dependence(5, sumRemark), dependence(6, sumRemark + ", for a predicted 2.5x")};
  EXPECT_THAT(finding(5), HasSubstr("in vectors, for a predicted 2.5x, but"));
  shape.remarks[1] = dependence(6, sumRemark + ", for a predicted 1.0x");
  EXPECT_THAT(finding(5), HasSubstr("predicted to gain nothing"));
  EXPECT_THAT(summary(), HasSubstr("Next: loopswap run"));
}

TEST_F(Overview, LeavesALoopThatOnlyHoldsOthersOffTheScreen) {
  loop(1, 50).refusal = {0, "every call takes the side exit here"};
  loop(2, 45, 1);
  EXPECT_THAT(finding(1), HasSubstr("side exit here | See the loops inside it. The one at line 2"));
  EXPECT_THAT(summary(), testing::Not(HasSubstr("step.c:1")));
  loop(2, 20, 1);
  EXPECT_THAT(summary(), HasSubstr("side exit here\n      Switch that call off"));
}

TEST_F(Overview, GivesTheObstacleAtTheLineThatCausesIt) {
  TracedShape& shape = tried(loop(5, 10), 0.98);
  shape.remarks = {dependence(5, "anti dependence on w from line 9 to line 7, carried by k"),
                   dependence(6, sumRemark)};
  EXPECT_THAT(finding(5),
              HasSubstr("8: the reduction into pw must keep its order (its only variant "
                        "ran at 0.98x) | `LOOPSWAP_FP=fast`"));
  shape.remarks[1].text += "; pw and q might overlap";
  EXPECT_THAT(finding(5), HasSubstr("8: pw and q might overlap (its"));
  shape.remarks[1] = {6, "no two iterations of j can run in step"};
  EXPECT_THAT(finding(5),
              HasSubstr("7: an iteration may overwrite w after another's use at line 9"));
  // The inner loop is free to run in vectors, so the outer one's dependence is not the cause.
  shape.remarks.pop_back();
  EXPECT_THAT(finding(5), HasSubstr("5: no variant was faster before the run ended"));
  shape.variants[0].loops = "for k in 0 .. 9 { let j = t[k] {";
  EXPECT_THAT(finding(5), HasSubstr("7: an iteration may overwrite w"));
  shape.variants[0].loops.clear();
  // A guess may come from a condition alone.
  shape.variants[0].isGuessed = true;
  EXPECT_THAT(finding(5), HasSubstr("5: no variant was faster"));
  shape.variants[0].loops = "y[j] = x[0 @ at[j] * 8]";
  EXPECT_THAT(finding(5), HasSubstr("5: it takes addresses from its data"));
}

TEST_F(Overview, ClaimsTheMemoryLimitOnlyForAFastStreamWithoutReuse) {
  TracedShape& shape = tried(loop(5, 10), 1.01);
  shape.phases = {{.phase = "retired"}};
  shape.bytes = 16e6;
  shape.variants[0].predicted = {{"L2", 250e3}};
  EXPECT_THAT(finding(5), HasSubstr("it waits for memory, moving 16 MB a call at 16 GB/s"));
  shape.bytes = 4e6;
  EXPECT_THAT(finding(5), HasSubstr("the search found nothing faster"));
  shape.bytes = 16e6;
  shape.variants[0].medianNs = 8e6;
  EXPECT_THAT(finding(5), HasSubstr("the search found nothing faster"));
}

TEST_F(Overview, CountsASearchThatEndedWithoutATrialAsTried) {
  loop(1, 10).phases = {{.phase = "retired", .reason = "no candidates are left"}};
  loop(2, 10).phases = {{.phase = "retired", .reason = "its winner was known"}};
  EXPECT_THAT(percentages(), ElementsAre(0, 20, 0, 0, 80));
  EXPECT_THAT(finding(1), HasSubstr("(no variant was worth trying)"));
  EXPECT_THAT(finding(2), HasSubstr("(no variant was faster in earlier runs)"));
}

TEST_F(Overview, SaysWhyAFasterVariantDidNotWin) {
  tried(loop(1, 1), 1.3, "testing");
  tried(loop(2, 1), 1.3).variants[0].medianNs = 300;
  EXPECT_THAT(finding(1), HasSubstr("ended before a variant's gain was significant"));
  EXPECT_THAT(finding(2), HasSubstr("calls of 300 ns are too short to repay dispatch"));
}

TEST_F(Overview, SaysWhyNothingWasTried) {
  loop(1, 1);
  loop(2, 1).totals.calls = 1;
  loop(3, 1).refusal = {0, "a store to b might change a size or pointer that it uses"};
  EXPECT_THAT(finding(1), HasSubstr("before a variant was compiled | Run `loopswap tune`"));
  EXPECT_THAT(finding(2), HasSubstr("called only once"));
  EXPECT_THAT(finding(3), HasSubstr("3: a store to b might change a size or pointer that it uses | "
                                    "Copy the loop's sizes"));
  Totals& totals = run.regions[3].shapes[0].totals;
  totals.workerNs = totals.sharedNs = 1e8;
  EXPECT_THAT(finding(1), HasSubstr("no processor was idle for the compiler | Leave a processor"));
  tried(loop(4, 0.2, 1), 2, "winner");
  loop(5, 0.5, 1);
  loop(6, 0.1, 4);
  EXPECT_THAT(finding(1),
              HasSubstr("inside it have winners instead | See the loops inside it. The one at "
                        "line 5"));
  EXPECT_THAT(finding(6), HasSubstr("4: the loop around it has a winner"));
}

TEST_F(Overview, SummarizesManyLoopsOnOneScreen) {
  for (int line = 1; line <= 90; ++line) {
    loop(line, 0.5).totals.unwatchedNs = 1e8;
    run.notes.push_back({.level = "warning", .text = std::to_string(line)});
  }
  run.processes.front().heldBackNs = run.processes.front().preemptedNs = 20e9;
  EXPECT_LT(std::ranges::count(summary(), '\n'), 24);
  EXPECT_THAT(summary(), HasSubstr("86 more loops"));
  EXPECT_THAT(summary(), HasSubstr("88 more warnings"));
}

TEST_F(Overview, EndsWithTheSpeedUpAndTheCommandThatHelpsMost) {
  TracedShape& won = tried(loop(1, 50), 2, "winner");
  won.totals.savedNs = 50e9;
  won.phases = {{.phase = "settled"}};
  EXPECT_THAT(summary({"t 1"}), EndsWith("about 1.50x as fast as on its original code.\n"
                                         "Next: loopswap report 't 1' -o report.html\n"));
  loop(2, 10);
  EXPECT_THAT(summary(), EndsWith("Next: loopswap tune -- ./a 'it'\\''s' ''\n"));
  tried(loop(3, 20), 1).remarks = {dependence(3, sumRemark), dependence(4, sumRemark)};
  EXPECT_THAT(summary(), HasSubstr("Next: LOOPSWAP_FP=fast loopswap run -- ./a"));
}

} // namespace
} // namespace loopswap::report
