#include "tools/report/compare_runs.h"
#include "tools/report/read_traces.h"
#include "tools/report/report_json.h"
#include "tools/report/source_excerpt.h"
#include "tools/report/text_table.h"
#include "tools/report/write_csv.h"
#include "tools/report/write_html.h"
#include "tools/report/write_perfetto.h"
#include "tools/report/write_summary.h"
#include "tools/report/write_text.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <fstream>
#include <sstream>

namespace loopswap::report {
namespace {

using Json = nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

std::string solver() {
  std::ostringstream text;
  text << std::ifstream(TEST_DATA "/solver.trace").rdbuf();
  return text.str();
}

std::string edited(std::string text,
                   std::initializer_list<std::pair<std::string, std::string>> edits) {
  for (const auto& [from, to] : edits) {
    EXPECT_THAT(text, HasSubstr(from));
    for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
      text.replace(at, from.size(), to);
  }
  return text;
}

TracedRun parse(const std::string& text, std::size_t sampleLimit = everySample) {
  std::istringstream in(text);
  return readTrace(in, "t", sampleLimit);
}

std::string errorOf(const std::string& text) {
  try {
    parse(text);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "no error";
}

template <typename Write, typename... Arguments>
std::string written(Write write, const Arguments&... arguments) {
  std::ostringstream out;
  write(out, arguments...);
  return out.str();
}

std::string asText(const TracedRun& trace) { return written(writeText, trace, TextOptions{}); }
std::string asHtml(const TracedRun& trace) {
  return written(writeHtml, trace, std::vector<std::string>());
}
const TracedShape& product(const TracedRun& trace) { return trace.regions.at(0).shapes.at(0); }

std::string samplesOfWinner(int count) {
  std::string lines;
  for (int call = 0; call < count; ++call)
    lines += fmt::format(R"({{"type":"samples","region":0,"shape":0,"variant":1,"at":[{0}],)"
                         R"("call":[{0}],"ns":[5],"thread":[0]}})"
                         "\n",
                         call);
  return lines;
}

std::string refusalRecord(const std::string& schedule, const std::string& reason, int line,
                          const Json& unknown = false) {
  const Json record{{"type", "refusal"},    {"region", 0},      {"shape", 0},
                    {"schedule", schedule}, {"reason", reason}, {"line", line},
                    {"unknown", unknown}};
  return record.dump() + '\n';
}

/// The analysis gave up on the one compile that has no variant.
std::string solverWithUnknownCompile() {
  return edited(solver(), {{R"("it breaks a dependence")", R"("too hard","unknown":true)"}});
}

TEST(TextReport, GivesEachReasonForLeavingSchedulesOutOnce) {
  const TracedRun trace =
      parse(solver() + refusalRecord("a", "why", 6) + refusalRecord("b", "why", 6, true) +
            refusalRecord("c", "why", 6) + refusalRecord("d", "why", 5) +
            refusalRecord("e", "why", 6) + refusalRecord("\033[2J", "no line", 0));
  EXPECT_THAT(asText(trace), HasSubstr("  refused reverse(k): line 6: it breaks a dependence\n"
                                       "  refused a and 2 other schedules: line 6: why\n"
                                       "  gave up on b, which may be legal: line 6: why\n"
                                       "  refused d: line 5: why\n"
                                       "  refused ?[2J: no line\n"
                                       "  measured misses"));
  EXPECT_THAT(written(writeSummary, trace, SummaryOptions{}), Not(HasSubstr("why")));
}

TEST(Reports, NeverCallAnUnknownScheduleRefused) {
  const TracedRun trace = parse(solverWithUnknownCompile());
  EXPECT_THAT(asText(trace),
              HasSubstr("gave up on reverse(k), which may be legal: line 6: too hard"));
  // The coverage is about shapes, and another one is refused.
  EXPECT_THAT(edited(asText(trace), {{"2.5% refused", ""}}) + written(writePerfetto, trace),
              Not(HasSubstr("refused")));
}

TEST(JsonReport, ListsRefusedSchedulesAndTellsTheUnknownOnes) {
  const TracedRun trace = parse(solverWithUnknownCompile() + refusalRecord("a", "why", 6) +
                                refusalRecord("b", "late", 0, true));
  const Json shape = Json::parse(written(writeJson, trace))["regions"][0]["shapes"][0];
  EXPECT_EQ(shape["refused_schedules"], Json::parse(R"([
    {"schedule": "a", "reason": "why", "line": 6, "unknown": false},
    {"schedule": "b", "reason": "late", "line": 0, "unknown": true}])"));
  EXPECT_EQ(shape["compiles"][0]["unknown"], false);
  EXPECT_EQ(shape["compiles"][1]["unknown"], true);
}

TEST(HtmlReport, KeepsARefusalAsText) {
  const std::string page = asHtml(parse(solver() + refusalRecord("</script>a", "<b>why", 6)));
  EXPECT_THAT(page, HasSubstr(R"("reason":"\u003cb>why","schedule":"\u003c/script>a")"));
}

TEST(ReadTrace, SkipsARefusalThatIsNotClearlyKnownOrUnknown) {
  const TracedRun trace = parse(solver() + refusalRecord("a", "why", 6, "yes"));
  EXPECT_THAT(trace.warnings, ElementsAre(HasSubstr(R"("unknown" is neither true nor false)")));
  EXPECT_THAT(product(trace).refusedSchedules, IsEmpty());
}

TEST(TextReport, ShowsTheSavingAndEveryVariant) {
  EXPECT_EQ(
      asText(parse(solver())),
      R"text(./solver ran for 4.00 s (adapt mode): about 13.6x as fast as on its original code.
Time saved against the original code, net of tuning: 50.2 s.
Tuning cost 24.0 ms in trials and 100 ms of waiting; the worker compiled for 200 ms.
In hot loops: 92.5% sped up, 0.0% tried without gain, 0.0% not yet tried, 2.5% refused.
Elsewhere: 5.0%. To see where, `loopswap run` needs a program that was built with -g.

    time  share   saved  shapes  loop
  3.70 s  92.5%  50.2 s       1  multiply  solver.cpp:3
      winner #1, 15.0x the original's speed, swapped in at call 4
      Nothing is needed: at 32 GFLOP/s, a core cannot compute much faster.
  100 ms   2.5%    none       1  =operator<"</script>é  a, b.cpp:9
      line 10: the loop may not end
      Only a change to the source can remove this.

multiply  /elsewhere/data/solver.cpp:3  n=400
  902 calls in 3.70 s; winner #1, 15.0x the original's speed, swapped in at call 4
   #  order  width  calls   median  speed  L1 pred   meas  L2 pred   meas  source     schedule
   0  i j k      1      2  60.0 ms  1.00x    8.70M  8.90M    8.00M  7.90M  hardware   original
  *1  i k j      4    897  4.00 ms  15.0x    1.00M  1.02M     200k      -  simulated  reorder(i, k, j)
   2  k i j      2      3  12.0 ms  5.00x    2.00M      -        -      -  -          reorder(k, i, j)
  line 5: the sum over k keeps its order
  refused reverse(k): line 6: it breaks a dependence
  measured misses agree with the model in 1 comparison

=operator<"</script>é  a, b.cpp:9  n=any
  10 calls in 100 ms; left as it is: line 10: the loop may not end
  Only a change to the source can remove this.

1 region ran too briefly to be tuned.
Misses are per call: pred is the cache model's figure, meas comes from the source named.
mark: time loop
)text");
}

TEST(Reports, CountTheTimeOfAnInnerRegionOnce) {
  const auto runNsInside = [](const std::string& outer) {
    const std::string own = R"("hash":"77")";
    return parse(edited(solver(), {{own, own + R"(,"outer":")" + outer + '"'}})).totals().runNs;
  };
  EXPECT_EQ(runNsInside("9f2c"), 3.7e9);
  // This outer region has no time of its own in the trace.
  EXPECT_EQ(runNsInside("78"), 3.8e9);
}

TEST(TextReport, MarksVariantsStillOnTrial) {
  TracedRun trace = parse(solver());
  trace.regions.begin()->second.shapes.begin()->second.variants.at(2).state = "testing";
  EXPECT_THAT(asText(trace), HasSubstr("  ?2  k i j"));
  EXPECT_THAT(asText(trace), HasSubstr("still on trial"));
}

TEST(TextReport, ShowsOnlyTheShapesThatTookLongest) {
  const std::string text = written(writeText, parse(solver()), TextOptions{.top = 1});
  EXPECT_THAT(text, HasSubstr("multiply"));
  EXPECT_THAT(text, Not(HasSubstr("operator")));
  EXPECT_THAT(text, HasSubstr("Not shown: 1 shape"));
}

TEST(TextReport, SaysWhenTimeWasLost) {
  EXPECT_THAT(asText(parse(edited(solver(), {{"5.03e10", "-2e7"}}))),
              HasSubstr("Time lost against the original code, net of tuning: 120 ms."));
}

TEST(TextReport, DoesNotCallARunALossBecauseTheOriginalNeverRan) {
  const std::string untimed =
      edited(solver(), {{"5.03e10", "0"}, {R"("median_ns":6e7)", R"("median_ns":null)"}});
  // 902 calls at a predicted 60 ms, less 3.7 s of running and 0.1 s of waiting.
  EXPECT_THAT(asText(parse(untimed)),
              HasSubstr("saved against the original code, net of tuning: 50.3 s, by the model"));
  EXPECT_THAT(asText(parse(edited(untimed, {{R"("predicted_ns":6e7)", R"("predicted_ns":0)"}}))),
              HasSubstr("Time saved is not known"));
}

TEST(TextReport, PredictsNoMoreGainThanTheModelDoes) {
  const std::string untimed = edited(solver(), {{R"("median_ns":6e7)", R"("median_ns":null)"}});
  // Twice as fast for 3.7 s, less 0.1 s of waiting.
  EXPECT_THAT(asText(parse(edited(untimed, {{"5.03e10", "0"},
                                            {R"("predicted_ns":4e6)", R"("predicted_ns":3e7)"}}))),
              HasSubstr("saved against the original code, net of tuning: 3.60 s, by the model"));
  // An earlier run timed the original, so this loss is known.
  EXPECT_THAT(asText(parse(edited(untimed, {{"5.03e10", "-2e7"}}))),
              HasSubstr("Time lost against the original code, net of tuning: 120 ms."));
}

TEST(TextReport, DoesNotCallFrozenRegionsBrief) {
  EXPECT_THAT(asText(parse(edited(solver(), {{R"("mode":"adapt")", R"("mode":"frozen")"}}))),
              HasSubstr("1 region had no stored winner."));
}

TEST(TextReport, NamesCannotDriveTheTerminal) {
  const TracedRun trace = parse(edited(solver(), {{"multiply", R"(a\u001b[2J\u009bb)"}}));
  EXPECT_THAT(asText(trace), HasSubstr("a?[2J?b"));
}

TEST(TextReport, FiguresHaveThreeDigits) {
  EXPECT_EQ(duration(999.7e3), "1.00 ms");
  EXPECT_EQ(duration(12.34), "12.3 ns");
  EXPECT_EQ(duration(7.2e12), "7200 s");
  EXPECT_EQ(quantity(7), "7");
  EXPECT_EQ(ratio(9.996), "10.0x");
}

TEST(JsonReport, HoldsTheFixedFields) {
  const Json report = Json::parse(written(writeJson, parse(solver())));
  EXPECT_EQ(report["format"], 1);
  EXPECT_EQ(report["totals"]["net_saved_ns"], 5.02e10);
  EXPECT_EQ(report["regions"][1]["kernel"], "=operator<\"</script>é");
  const Json& shape = report["regions"][0]["shapes"][0];
  EXPECT_EQ(shape["winner"], 1);
  EXPECT_EQ(shape["swaps"][0]["call"], 4);
  EXPECT_EQ(shape["swaps"][0]["to"], 1);
  const Json& winner = shape["variants"][1];
  EXPECT_EQ(winner["schedule"], "reorder(i, k, j)");
  EXPECT_EQ(winner["vector_width"], 4);
  EXPECT_EQ(winner["calls"], 897);
  EXPECT_EQ(winner["median_ns"], 4e6);
  EXPECT_EQ(winner["misses"], Json::parse(R"([
    {"level": "L1", "predicted": 1e6, "measured": 1.02e6, "source": "simulated"},
    {"level": "L2", "predicted": 2e5, "measured": null, "source": "unavailable"}])"));
}

TEST(CsvReport, HasARowForEachVariantAndKeepsTextAsText) {
  const std::string csv = written(writeCsv, parse(solver()));
  EXPECT_EQ(std::ranges::count(csv, '\n'), 5);
  EXPECT_THAT(csv, HasSubstr("solver.cpp,3,n=400,1,1,\"reorder(i, k, j)\",i k j,4,897,4000000,"
                             "3900000,4200000,15,simulated,1000000,1020000,200000,,,,,\r\n"));
  EXPECT_THAT(csv, HasSubstr("\n\"'=operator<\"\"</script>é\",\"a, b.cpp\",9,"));
}

TEST(PerfettoReport, HasSlicesCountersAndInstants) {
  const Json report = Json::parse(written(writePerfetto, parse(solver())));
  std::map<std::string, std::vector<Json>> byKind;
  for (const Json& event : report["traceEvents"]) byKind[event["ph"]].push_back(event);
  ASSERT_EQ(byKind["X"].size(), 5U);
  EXPECT_EQ(byKind["X"][0]["ts"], 1e4);
  EXPECT_EQ(byKind["X"][0]["dur"], 6.1e4);
  EXPECT_EQ(byKind["C"].at(1)["args"], Json::parse(R"({"ns": 5.9e7, "L1": 9e6})"));
  EXPECT_EQ(byKind["e"].at(0)["ts"], 1.2e5);
  EXPECT_EQ(byKind["i"].at(0)["name"], "swap #0 to #1");
  EXPECT_EQ(byKind["i"].at(2)["name"], "time loop");
}

TEST(PerfettoReport, GivesThePiecesOfACallTheirOwnLengths) {
  const std::string pieces =
      R"({"type":"samples","region":0,"shape":0,"variant":2,"at":[1e9,1.1e9,1.2e9],)"
      R"("call":[9,9,9],"ns":[3e8,3e8,2.4e8],"thread":[0,0,0]})";
  const Json report = Json::parse(written(writePerfetto, parse(solver() + pieces + '\n')));
  std::vector<double> microseconds;
  for (const Json& event : report["traceEvents"])
    if (event["ph"] == "X" && event["args"]["call"] == 9) microseconds.push_back(event["dur"]);
  EXPECT_THAT(microseconds, ElementsAre(1e5, 1e5, 8e4));
}

TEST(Reports, GiveEachSourceLoopOneRow) {
  const TracedRun trace = parse(solver() + R"(
{"type":"region","region":3,"kernel":"copy","file":"a, b.cpp","line":9,"hash":"79"}
{"type":"shape","region":3,"shape":0}
{"type":"summary","region":3,"shape":0,"winner":0,"run_ns":5e7,"saved_ns":6e10}
{"type":"region","region":4,"kernel":"copy","file":"a, b.cpp","line":9,"outer":"79"}
{"type":"shape","region":4,"shape":0}
{"type":"summary","region":4,"shape":0,"winner":0,"run_ns":4e7}
)");
  EXPECT_THAT(asText(trace), HasSubstr(R"(
     time  share   saved  shapes  loop
   3.70 s  92.5%  50.2 s       1  multiply  solver.cpp:3
      winner #1, 15.0x the original's speed, swapped in at call 4
      Nothing is needed: at 32 GFLOP/s, a core cannot compute much faster.
   150 ms   3.8%  60.0 s       2  =operator<"</script>é  a, b.cpp:9
      line 10: the loop may not end
      Only a change to the source can remove this.
  40.0 ms   1.0%    none       1  copy  a, b.cpp:9, part of line 9
)"));
  const std::string bySaving =
      written(writeText, trace, TextOptions{.top = 1, .order = LoopOrder::ByTimeSaved});
  EXPECT_THAT(bySaving, HasSubstr("remove this.\n  and 2 more loops\n\ncopy  "));
  const Json loops = Json::parse(written(writeJson, trace))["loops"];
  ASSERT_EQ(loops.size(), 3U);
  EXPECT_EQ(loops[1]["totals"]["run_ns"], 1.5e8);
  EXPECT_EQ(loops[1]["shapes"], Json::parse(R"([{"region":1,"shape":0},{"region":3,"shape":0}])"));
  EXPECT_EQ(loops[2]["outer_line"], 9);
}

TEST(HtmlReport, StaysSmallHoweverManyShapesThereAre) {
  std::string text = solver();
  for (int shape = 1; shape < 400; ++shape)
    text += fmt::format(
        R"({{"type":"shape","region":0,"shape":{0}}})"
        "\n"
        R"({{"type":"variant","region":0,"shape":{0},"variant":1,"schedule":"s","loops":"{1}"}})"
        "\n",
        shape, std::string(20'000, '<'));
  const std::string page = asHtml(parse(text));
  EXPECT_LT(page.size(), 5'000'000U);
  EXPECT_THAT(page, HasSubstr(R"("shape_count":401)"));
  EXPECT_THAT(page, HasSubstr("Permission is hereby granted")); // Chart.js's licence
}

TEST(HtmlReport, FindsMovedSourcesButNoOtherFiles) {
  TracedRun trace = parse(solver());
  TracedRegion& region = trace.regions.at(0);
  EXPECT_THAT(sourceExcerpt(region, product(trace), {}).lines, IsEmpty());
  EXPECT_EQ(sourceExcerpt(region, product(trace), {TEST_DATA}).lines.size(), 7U);
  region.file = TEST_DATA "/solver.trace";
  EXPECT_THAT(sourceExcerpt(region, product(trace), {}).lines, IsEmpty());
}

TEST(ReadTrace, ReportsWhatIsThereWhereverTheFileIsCut) {
  const std::string text = solver();
  for (std::size_t size = text.find('\n'); size + 2 < text.size(); size += 37) {
    const TracedRun trace = parse(text.substr(0, size));
    ASSERT_THAT(trace.warnings, testing::Contains(HasSubstr("t has no end"))) << size;
    ASSERT_THAT(asText(trace), HasSubstr("./solver ran for")) << size;
  }
  const TracedRun cut = parse(text.substr(0, text.find(R"("type":"verdict")")));
  EXPECT_EQ(cut.warnings.front(), "t:13: the file is cut off in this line");
  EXPECT_EQ(product(cut).winner, 1);
}

TEST(ReadTrace, SkipsADamagedLineAndNamesIt) {
  const TracedRun trace =
      parse(edited(solver(), {{R"("median_ns":1.2e7)", R"("median_ns":"slow")"}}));
  EXPECT_THAT(trace.warnings, ElementsAre(R"(t:21: skipped: "median_ns" is not a number)"));
  EXPECT_EQ(product(trace).variants.at(2).calls, 0);
  EXPECT_EQ(product(trace).totals.calls, 902);
}

TEST(ReadTrace, EveryFormatSurvivesAnyFieldOfTheWrongKind) {
  std::vector<Json> records;
  std::istringstream in(solver() + refusalRecord("a", "why", 6));
  for (std::string line; std::getline(in, line);) records.push_back(Json::parse(line));
  for (std::size_t damaged = 1; damaged < records.size(); ++damaged)
    for (auto [key, value] : records[damaged].items())
      for (const Json& wrong : {Json(), Json(-7), Json::array({1})}) {
        const Json right = std::exchange(value, wrong);
        std::string text;
        for (const Json& record : records) text += record.dump() + '\n';
        value = right;
        const TracedRun trace = parse(text);
        ASSERT_THAT(asText(trace) + written(writeCsv, trace), HasSubstr("./solver")) << key;
        ASSERT_TRUE(Json::accept(written(writeJson, trace))) << key;
        ASSERT_TRUE(Json::accept(written(writePerfetto, trace))) << key;
      }
}

TEST(ReadTrace, SaysWhatElseAFileIs) {
  EXPECT_THAT(errorOf(" \n"), HasSubstr("t is empty"));
  EXPECT_THAT(errorOf("\177ELF\2\1"), HasSubstr("t is not a loopswap trace"));
  EXPECT_THAT(errorOf(written(writeJson, parse(solver()))), HasSubstr("t is a JSON report"));
  EXPECT_THAT(errorOf(edited(solver(), {{R"("version":1)", R"("version":2)"}})),
              HasSubstr("version 2, but this loopswap reads up to version 1"));
}

TEST(ReadTrace, IgnoresLineEndsBlankLinesAndWhatItDoesNotKnow) {
  const std::string text = "\xef\xbb\xbf" + edited(solver(), {{"}\n", ",\"new\":[]}\r\n\r\n"}});
  const TracedRun trace = parse(text + R"({"type":"future","region":"?"})");
  EXPECT_THAT(trace.warnings, IsEmpty());
  EXPECT_EQ(asText(trace), asText(parse(solver())));
}

TEST(ReadTrace, ThinsSamplesEvenly) {
  const TracedRun trace = parse(solver() + samplesOfWinner(997), 10);
  std::vector<std::int64_t> calls;
  for (const TracedSample& sample : product(trace).variants.at(1).samples)
    calls.push_back(sample.call);
  EXPECT_THAT(calls, ElementsAre(2, 125, 253, 381, 509, 637, 765, 893));
}

// Its variants 1 and 2 have each other's schedule, so another schedule won.
std::string otherRank(int rank) {
  return edited(solver(), {{R"("pid":41,"rank":0)", fmt::format(R"("pid":41{0},"rank":{0})", rank)},
                           {"(i, k, j)", "(?)"},
                           {"(k, i, j)", "(i, k, j)"},
                           {"(?)", "(k, i, j)"},
                           {R"("region":0)", R"("region":7)"}});
}

TEST(MergeTraces, MatchesVariantsByScheduleAndTakesTheCommonestWinner) {
  const TracedRun trace = parse(solver() + otherRank(1) + otherRank(2));
  EXPECT_EQ(trace.regions.size(), 3U);
  EXPECT_EQ(trace.runNs(), 12e9);
  const TracedShape& shape = product(trace);
  EXPECT_EQ(shape.totals.calls, 3 * 902);
  EXPECT_EQ(shape.winner, 2);
  EXPECT_EQ(shape.swaps.at(1).to, 2);
  EXPECT_EQ(shape.swaps.at(2).when.process, 2U);
  const TracedVariant& winner = shape.variants.at(2);
  EXPECT_EQ(winner.calls, 3 + 2 * 897);
  EXPECT_NEAR(winner.medianNs.value_or(0), (3 * 1.2e7 + 128 * 4e6) / 131, 1);
  EXPECT_EQ(winner.lowNs, 3.9e6);
  EXPECT_EQ(winner.highNs, 1.3e7);
  EXPECT_EQ(shape.variants.at(1).state, "lost");
}

TEST(MergeTraces, NeverMixesSimulatedMissesIntoCountedOnes) {
  const std::string simulated = edited(otherRank(1), {{"hardware", "simulated"}, {"8.9e6", "1"}});
  for (const std::string& text : {solver() + simulated, simulated + solver()}) {
    const TracedRun trace = parse(text);
    const TracedVariant& original = trace.shapesByTime().front().shape->variants.at(0);
    EXPECT_EQ(original.source, "hardware");
    EXPECT_EQ(missesAt(original.measured, "L1"), 8.9e6);
  }
}

TEST(MergeTraces, ListsARefusalOfSeveralProcessesOnce) {
  const std::string both = refusalRecord("a", "why", 6);
  const std::string other =
      edited(solver(), {{R"("pid":41)", R"("pid":42)"}}) + both + refusalRecord("b", "why", 6);
  const TracedRun trace = parse(solver() + both + other);
  EXPECT_THAT(product(trace).refusedSchedules,
              ElementsAre(TracedRefusal{"a", "why", 6}, TracedRefusal{"b", "why", 6}));
}

TEST(MergeTraces, KeepsOtherSizesApart) {
  const TracedRun trace =
      parse(solver() + edited(otherRank(1), {{R"("value":400)", R"("value":401)"}}));
  EXPECT_EQ(trace.regions.at(0).shapes.at(1).label(), "n=401");
  EXPECT_EQ(product(trace).totals.calls, 902);
}

TEST(MergeTraces, CountsAProcessOnce) {
  const TracedRun trace = parse(solver() + solver());
  EXPECT_EQ(product(trace).totals.calls, 902);
  EXPECT_THAT(trace.warnings, ElementsAre(HasSubstr("given twice")));
}

TEST(CompareRuns, FollowsAKernelThroughAnEditOfItsSource) {
  const TracedRun before = parse(solver());
  const TracedRun after = parse(edited(
      solver(), {{R"("line":3,"depth":3,"hash":"9f2c")", R"("line":30,"depth":3,"hash":"1")"},
                 {R"(4e6,"low_ns":3.9e6,"high_ns":4.2e6)", R"(2e6,"low_ns":1.9e6,"high_ns":3e6)"},
                 {"=operator", "renamed"}}));
  const Json shapes = Json::parse(written(compareAsJson, before, after))["shapes"];
  ASSERT_EQ(shapes.size(), 3U);
  EXPECT_EQ(shapes[0]["speed_up"], 2);
  EXPECT_EQ(shapes[0]["change"], "faster");
  EXPECT_EQ(shapes[1]["change"], "new");
  EXPECT_EQ(shapes[2]["change"], "gone");
  const Json loops = Json::parse(written(compareAsJson, before, after))["loops"];
  ASSERT_EQ(loops.size(), 3U);
  EXPECT_EQ(loops[2]["line"], 30);
  EXPECT_EQ(loops[2]["before"]["run_ns"], 3.7e9);
  EXPECT_THAT(written(compareAsCsv, after, before), HasSubstr("n=400,2000000,4000000,0.5,slower"));
  EXPECT_THAT(written(compareAsText, before, before, false), HasSubstr("1.00x  within noise"));
}

TEST(CompareRuns, FollowsALoopWhoseSizesHaveChanged) {
  const TracedRun after =
      parse(edited(solver(), {{R"("value":400)", R"("value":200)"}, {"3.7e9", "1e9"}}));
  EXPECT_THAT(written(compareAsText, parse(solver()), after, false),
              HasSubstr("loop\n  3.70 s  1.00 s  -2.70 s  3.70x  multiply  solver.cpp:3\n"));
}

} // namespace
} // namespace loopswap::report
