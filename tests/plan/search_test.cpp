// How the planner searches, whatever it finds.
#include "passes/transform/apply_schedule.h"
#include "passes/transform/schedule_builder.h"
#include "passes/tree/print.h"
#include "tests/plan/planning.h"

namespace loopswap::test {
namespace {

using protocol::Measurement;
using protocol::Refusal;
using protocol::SearchDepth;
using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

Planner plannerFor(const Workbench& bench, PlannerOptions options = {}) {
  return {bench.prepared().tree, bench.prepared().dependences, avx2(), std::move(options)};
}

std::string scaling() {
  return squareArrays("ab", 64) +
         "for i in 0 .. 63 { for j in 0 .. 63 { a[i][j] = 2.0 * b[i][j] } }";
}

/// Every schedule that a search tries to its end, if `timeOf` gives their times.
std::vector<std::string> searched(Planner& planner, SearchDepth depth,
                                  const std::function<double(const std::string&)>& timeOf) {
  std::vector<Measurement> measured;
  std::vector<std::string> tried;
  for (int asked = 0; asked < 500; ++asked) {
    const protocol::Proposal proposal = planner.propose(measured, {4, depth});
    if (proposal.candidates.empty() && !proposal.incomplete) return tried;
    if (proposal.candidates.empty()) continue;
    const std::string& schedule = proposal.candidates[0].schedule;
    EXPECT_THAT(tried, Not(Contains(schedule)));
    tried.push_back(schedule);
    measured.push_back({schedule, timeOf(schedule)});
  }
  ADD_FAILURE() << "the search does not end";
  return tried;
}

TEST(ScheduleBuilder, GivesTheNamesThatTheTransformationsWillChoose) {
  const Workbench bench(scaling());
  ScheduleBuilder builder{NameSupply(bench.prepared().tree)};
  const LoopHandle large = builder.tile({"j"}, 32);
  const LoopHandle small = builder.tile({"j"}, 8);
  builder.add(command::Interchange{{"i"}, large});
  builder.add(command::Unroll{small, 2});
  const std::string schedule = printSchedule(builder.take());
  EXPECT_EQ(schedule, "tile(j,32); tile(j,8); interchange(i,j.t); unroll(j.t2,2)");
  EXPECT_TRUE(bench.runsAlike(bench.apply(schedule)));
}

/// This is the example in docs/transformations.md.
TEST(Knobs, OneEntryAddsOneToTheSearch) {
  const auto unrollOuterLoop = [](NestVariation& at) {
    const std::string& outer = at.order.front();
    if (!at.config.isUnrolled(outer))
      at.add([&](NestConfig& c) { c.appended.emplace_back(command::Unroll{outer, 3}); });
  };
  const Workbench bench(scaling());
  const auto refinements = [&](const PlannerOptions& options) {
    Planner planner = plannerFor(bench, options);
    return proposals(planner, {{proposals(planner, {}, 1).at(0), 1e3}}, 30);
  };
  PlannerOptions options;
  EXPECT_THAT(refinements(options), Each(Not(HasSubstr("unroll(i,3)"))));
  options.knobs.ofNests.push_back({"outer unrolling", unrollOuterLoop});
  const std::vector<std::string> schedules = refinements(options);
  ASSERT_THAT(schedules, Contains(HasSubstr("unroll(i,3)")));
  for (const std::string& schedule : schedules)
    EXPECT_TRUE(bench.runsAlike(bench.apply(schedule))) << schedule;
}

TEST(Knobs, ChangeEachNumberButNoName) {
  const Workbench bench(scaling());
  const Schedule schedule = parseSchedule("tile(k.2,64); skew(j,2*i); parallel(i,1)");
  ScheduleVariation variation(schedule, bench.apply("original"), {});
  for (const ScheduleKnob& knob : scheduleKnobs())
    if (!knob.remedyFor) knob.vary(variation);
  std::vector<std::string> texts;
  std::ranges::transform(variation.neighbours, std::back_inserter(texts), printSchedule);
  EXPECT_THAT(texts, ElementsAre("tile(k.2,32); skew(j,2*i); parallel(i,1)",
                                 "tile(k.2,48); skew(j,2*i); parallel(i,1)",
                                 "tile(k.2,96); skew(j,2*i); parallel(i,1)",
                                 "tile(k.2,128); skew(j,2*i); parallel(i,1)",
                                 "tile(k.2,64); skew(j,2*i); parallel(i,2)"));
}

TEST(Search, AnExhaustiveOneGoesOnPastTheFirstLocalBest) {
  const Workbench bench(scaling());
  const std::string first = firstProposal(bench);
  // Only a neighbour of the runner-up is faster than the first.
  const std::string runnerUp = "jam(i,4); vectorize(j,4)";
  const std::string best = "jam(i,5); vectorize(j,4)";
  const auto timeOf = [&](const std::string& schedule) {
    if (schedule == first) return 10.0;
    if (schedule == runnerUp) return 13.0;
    return schedule == best ? 9.0 : 99.0;
  };
  Planner live = plannerFor(bench);
  const std::vector<std::string> early = searched(live, SearchDepth::Live, timeOf);
  EXPECT_THAT(early, AllOf(Contains(runnerUp), Not(Contains(best))));
  Planner exhaustive = plannerFor(bench);
  const std::vector<std::string> all = searched(exhaustive, SearchDepth::Exhaustive, timeOf);
  EXPECT_THAT(all, AllOf(Contains(best), testing::IsSupersetOf(early)));
  for (const std::string& schedule : all) EXPECT_EQ(bench.refusal(schedule), "") << schedule;
}

/// Two sums that must keep their order, each fed by arithmetic that could run in vectors.
constexpr const char* twoSums = R"(array a f64 memory input 0  array b f64 memory input 1
  array c f64 memory input 2  array out f64 outputs
  array s f64 local  array t f64 local  array r f64 local  array u f64 local
  s = 0.0  r = 0.0
  for i in 0 .. 999 { t[i] = 1.0 / sqrt(2.0 + a[i] * a[i])  s = s + t[i]  b[i] = t[i] }
  for j in 0 .. 999 { u[j] = 1.0 / sqrt(3.0 + b[j] * b[j])  r = r + u[j]  c[j] = u[j] }
  out[0] = s  out[1] = r)";

TEST(Search, RestructuresEveryBusyNestInTheSecondSweep) {
  const Workbench bench(twoSums);
  Planner planner = plannerFor(bench);
  EXPECT_THAT(proposals(planner, {}, 1).at(0),
              AllOf(HasSubstr("distribute(i,"), Not(HasSubstr("distribute(j,"))));
  const std::string composed = proposals(planner, {}, 3).at(0);
  EXPECT_THAT(composed, AllOf(HasSubstr("distribute(i,"), HasSubstr("distribute(j,"),
                              HasSubstr("vectorize(i,4"), HasSubstr("vectorize(j,4")));
  EXPECT_TRUE(bench.runsAlike(bench.apply(composed)));
}

TEST(Search, HasAnAnswerFromItsFirstDraftOnAndEndsWhereAnUnhurriedOneDoes) {
  const Workbench bench(product(60));
  Planner unhurried = plannerFor(bench);
  const std::string best = proposals(unhurried, {}, 3).at(0);
  Planner planner = plannerFor(bench);
  std::vector<std::string> answers;
  int stepsToDraft = 0;
  for (int step = 0; step < 100; ++step) {
    const protocol::Proposal proposal = planner.propose({}, {.limit = 3, .seconds = 0});
    EXPECT_TRUE(proposal.incomplete);
    ASSERT_TRUE(answers.empty() || !proposal.candidates.empty());
    if (proposal.candidates.empty())
      ++stepsToDraft;
    else
      answers.push_back(proposal.candidates[0].schedule);
  }
  EXPECT_LE(stepsToDraft, 3);
  EXPECT_THAT(answers.front(),
              AllOf(HasSubstr("jam(i"), HasSubstr("vectorize(j"), Not(HasSubstr("unroll"))));
  EXPECT_NE(answers.front(), best);
  EXPECT_EQ(answers.back(), best);
  for (const std::string& schedule : std::set(answers.begin(), answers.end()))
    EXPECT_TRUE(bench.runsAlike(bench.apply(schedule))) << schedule;
}

TEST(Search, HoldsBackAPoorDraftUntilItsFirstSweepHasEnded) {
  const Workbench bench(product(60));
  Planner planner = plannerFor(bench);
  protocol::Proposal proposal;
  while (!planner.hasEndedFirstSweep()) {
    EXPECT_THAT(proposal.candidates, IsEmpty());
    proposal = planner.propose({}, {.seconds = 0, .draftLimitNs = 1});
  }
  EXPECT_THAT(proposal.candidates, Not(IsEmpty()));
}

TEST(Search, AResumedOneRefinesWhatAnEarlierOneMeasured) {
  const Workbench bench(scaling());
  Planner earlier = plannerFor(bench);
  std::vector<Measurement> stored;
  for (const std::string& schedule :
       searched(earlier, SearchDepth::Live, [](auto&) { return 9.0; }))
    stored.push_back({schedule, schedule == "vectorize(j,4,4)" ? 1.0 : 9.0});
  Planner resumed = plannerFor(bench);
  protocol::Proposal proposal{.incomplete = true};
  for (int asked = 0; asked < 10 && proposal.incomplete && proposal.candidates.empty(); ++asked)
    proposal = resumed.propose(stored, {2});
  ASSERT_THAT(proposal.candidates, Not(IsEmpty()));
  EXPECT_EQ(proposal.candidates[0].schedule,
            earlier.propose(stored, {2}).candidates.at(0).schedule);
}

constexpr const char* recurrence = R"(array a f64 memory input 0
  for i in 1 .. 999 @line(7) { a[i] = 0.5 * a[i - 1] + 1.0 @line(8) })";

TEST(Refusals, KeepTheirReasonAndLineAndAreReportedOnce) {
  const Workbench bench(recurrence);
  Planner planner = plannerFor(bench);
  const std::vector<Refusal> refusals = planner.propose({}, {3}).refusals;
  ASSERT_EQ(refusals.size(), 1U);
  EXPECT_THAT(refusals[0].schedule, HasSubstr("vectorize(i,"));
  EXPECT_THAT(refusals[0].reason.text, AllOf(HasSubstr("it breaks the"), HasSubstr("on a")));
  EXPECT_EQ(refusals[0].reason.line, 8U);
  EXPECT_FALSE(refusals[0].unknown);
  EXPECT_THAT(planner.propose({}, {3}).refusals, IsEmpty());
}

TEST(Refusals, ATimeOutIsUnknown) {
  const Workbench bench(product(60));
  Planner planner = plannerFor(bench, {.stepSeconds = 0});
  EXPECT_THAT(planner.propose({}, {3}).refusals,
              AllOf(Not(IsEmpty()), Each(Field(&Refusal::unknown, true))));
}

TEST(Refusals, ATimeOutIsNotRememberedAsIllegal) {
  const Workbench bench(product(60));
  RefusalLog log;
  const Schedule none;
  LegalityCache cache(bench.prepared().tree, none, bench.prepared().dependences, log);
  const Schedule schedule = parseSchedule("vectorize(j,4)");
  {
    const EffortLimit noTime(0);
    EXPECT_THROW(cache.check(schedule), Error);
  }
  EXPECT_THAT(log.take(), ElementsAre(Field(&Refusal::unknown, true)));
  EXPECT_EQ(cache.check(schedule), Legality::Legal);
  EXPECT_EQ(cache.check(parseSchedule("reverse(k)")), Legality::Illegal);
}

} // namespace
} // namespace loopswap::test
