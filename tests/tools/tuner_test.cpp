#include "runtime/engine/process/process_host.h"
#include "runtime/winners/table.h"

#include "tools/tuner/initialization.h"
#include "tools/tuner/replay_harness.h"
#include "tools/tuner/results.h"
#include "tools/tuner/search_scheduler.h"
#include "tools/tuner/signals.h"
#include "tools/tuner/store_entry_handle.h"
#include "tools/tuner/trial_log.h"
#include "tools/wrapper/temporary_directory.h"

#include <gmock/gmock.h>

#include <cstring>

namespace loopswap::tuner {
namespace {

using protocol::InputRole;
using protocol::VariantContext;
using protocol::Word;
using testing::Each;
using testing::ElementsAre;

constexpr Word arrayAddress = 0x5555'0000'1010;
constexpr std::int64_t length = 100;
constexpr double limitNs = 50e6;

double* arrayOf(const Word* frame) { return reinterpret_cast<double*>(frame[0]); }

/// Doubles the array, and gives its last element's old value as a 32-bit result.
std::int32_t doubling(Word* frame, const VariantContext* /*context*/) {
  const auto last = static_cast<std::int32_t>(arrayOf(frame)[length - 1]);
  std::memcpy(&frame[1], &last, sizeof last);
  for (std::int64_t i = 0; i < length; ++i) arrayOf(frame)[i] *= 2;
  return 1;
}

template <void (*Spoil)(Word*)> std::int32_t spoiled(Word* frame, const VariantContext* context) {
  doubling(frame, context);
  Spoil(frame);
  return 1;
}

struct FunctionLinker : jit::Linker {
  protocol::VariantEntry next = nullptr;
  std::unique_ptr<jit::Code> link(std::span<const std::uint8_t> /*object*/,
                                  const std::string& /*name*/,
                                  std::span<const protocol::MathFunction> /*functions*/) override {
    auto code = std::make_unique<jit::Code>();
    code->entry = next;
    return code;
  }
};

class Replaying : public testing::Test {
protected:
  explicit Replaying(protocol::VariantEntry function = doubling) {
    handleSignals();
    capture::Capture call{.inputs = {arrayAddress}, .outputCount = 1};
    call.entry.request.roles = {InputRole::Pointer};
    call.entry.description.guard.ranges = {{0, {0}, {8 * length}, true}};
    call.extents = capture::pagesAround({{arrayAddress, arrayAddress + 8 * length}});
    protocol::Bytes data(dispatch::snapshotPageBytes);
    for (std::int64_t i = 0; i < length; ++i) {
      const auto value = static_cast<double>(i);
      std::memcpy(&data[arrayAddress % dispatch::snapshotPageBytes + 8 * i], &value, sizeof value);
    }
    harness_ = std::make_unique<ReplayHarness>(call, data, host_);
    linker_.next = function;
    LinkedVariant original({}, linker_);
    EXPECT_TRUE(harness_->learnFrom(original, 1e12));
  }

  CheckResult check(protocol::VariantEntry entry, double ns = 1e12) {
    linker_.next = entry;
    LinkedVariant variant({}, linker_);
    return harness_->check(variant, ns);
  }

  void time(protocol::VariantEntry entry) {
    linker_.next = entry;
    LinkedVariant variant({}, linker_);
    variant.ns = 1e9;
    harness_->time(variant);
  }

private:
  engine::ProcessHost host_{{}};
  FunctionLinker linker_;
  std::unique_ptr<ReplayHarness> harness_;
};

TEST_F(Replaying, EveryCallStartsFromTheCapturedData) {
  for (int call = 0; call < 3; ++call) EXPECT_EQ(check(doubling), CheckResult::Right);
}

void flipsABit(Word* frame) { *reinterpret_cast<Word*>(arrayOf(frame) + 57) ^= 1; }
void overruns(Word* frame) { arrayOf(frame)[length + 300] = 1; }
void miscounts(Word* frame) { ++frame[1]; }
void faults(Word* frame) { arrayOf(frame)[1000] = 1; }
void clearsPadding(Word* frame) { frame[1] &= 0xFFFFFFFF; }
void neverEnds(Word* frame) {
  for (;;) *static_cast<volatile double*>(arrayOf(frame)) = 7;
}

TEST_F(Replaying, AnyOtherResultIsWrongAndLeavesNoTrace) {
  const std::vector<protocol::VariantEntry> wrong{
      spoiled<flipsABit>,
      spoiled<overruns>,
      spoiled<miscounts>,
      spoiled<faults>,
      [](Word* frame, const VariantContext* context) { return doubling(frame, context) + 1; },
      [](Word*, const VariantContext*) { return 1; }};
  for (const protocol::VariantEntry entry : wrong) {
    EXPECT_EQ(check(entry), CheckResult::Wrong);
    EXPECT_EQ(check(doubling), CheckResult::Right);
  }
}

TEST_F(Replaying, OnlyTheBytesOfAResultCount) {
  EXPECT_EQ(check(spoiled<clearsPadding>), CheckResult::Right);
}

TEST_F(Replaying, AnEndlessVariantIsCutShort) {
  EXPECT_EQ(check(spoiled<neverEnds>, limitNs), CheckResult::TooSlow);
  EXPECT_EQ(check(doubling), CheckResult::Right);
}

double firstSeen = 0;

template <protocol::VariantEntry Entry>
std::int32_t seeing(Word* frame, const VariantContext* context) {
  firstSeen = arrayOf(frame)[1];
  return Entry(frame, context);
}

TEST_F(Replaying, DataThatACallUpdatesIsRestoredBetweenTimings) {
  time(doubling);
  time(seeing<doubling>);
  EXPECT_EQ(firstSeen, 1);
}

std::int32_t filling(Word* frame, const VariantContext* /*context*/) {
  std::fill_n(arrayOf(frame), length, -7.0);
  return 1;
}

struct ReplayingOutput : Replaying {
  ReplayingOutput() : Replaying(filling) {}
};

TEST_F(ReplayingOutput, IsRestoredForChecksButNotForTimings) {
  time(filling);
  time(seeing<filling>);
  EXPECT_EQ(firstSeen, -7);
  EXPECT_EQ(check([](Word*, const VariantContext*) { return 1; }), CheckResult::Wrong);
}

std::int32_t counting(Word* frame, const VariantContext* /*context*/) {
  for (std::int64_t i = 0; i < length; ++i) arrayOf(frame)[i] = static_cast<double>(i);
  return 1;
}

struct ReplayingAgain : Replaying {
  ReplayingAgain() : Replaying(counting) {}
};

TEST_F(ReplayingAgain, DoingNothingIsWrongThoughTheDataHeldTheResult) {
  EXPECT_EQ(check([](Word*, const VariantContext*) { return 1; }), CheckResult::Wrong);
  EXPECT_EQ(check(counting), CheckResult::Right);
}

constexpr double second = 1e9;
constexpr std::uint64_t gigabyte = std::uint64_t{1} << 30;

struct SimulatedShape {
  ShapeProfile profile;
  double turnNs = 0.5 * second;
  /// Its best time over the original's, from its first variant on.
  double ratio = 0.5;
  double finalNs = 0;
  unsigned batches = 1000;
  bool fails = false;

  unsigned timedBatches = 0;
  unsigned finals = 0;
  double spentNs = 0;
  /// How far it has got with its next batch.
  double doneNs = 0;
  bool isOpen = false;
};

/// Runs a scheduler to its end, on shapes whose turns take fixed times or are stopped at the limit.
class SimulatedSearch {
public:
  SimulatedSearch(std::vector<SimulatedShape> all, double budgetNs,
                  std::uint64_t memoryBytes = 64 * gigabyte)
      : shapes(std::move(all)) {
    std::vector<ShapeProfile> profiles;
    std::ranges::transform(shapes, std::back_inserter(profiles), &SimulatedShape::profile);
    SearchScheduler scheduler(profiles, budgetNs, memoryBytes);
    while (const std::optional<ShapeTurn> turn = scheduler.next(elapsedNs)) {
      const TurnReport report = take(*turn);
      elapsedNs += report.tookNs;
      shapes[turn->shape].spentNs += report.tookNs;
      order.push_back(turn->shape);
      scheduler.record(*turn, report);
    }
  }

  [[nodiscard]] std::vector<std::size_t> firstTurns(std::ptrdiff_t count) const {
    return {order.begin(), order.begin() + std::min(count, std::ssize(order))};
  }

  std::vector<SimulatedShape> shapes;
  std::vector<std::size_t> order;
  double elapsedNs = 0;
  std::ptrdiff_t mostOpen = 0;

private:
  TurnReport take(const ShapeTurn& turn) {
    using Ending = TurnReport::Ending;
    for (const std::size_t closed : turn.toClose) {
      EXPECT_TRUE(std::exchange(shapes[closed].isOpen, false));
      shapes[closed].doneNs = 0;
    }
    SimulatedShape& shape = shapes[turn.shape];
    EXPECT_EQ(shape.finals, 0U);
    shape.isOpen = !shape.fails;
    mostOpen = std::max(mostOpen, std::ranges::count(shapes, true, &SimulatedShape::isOpen));
    if (shape.fails) return {.ending = Ending::Failed, .tookNs = shape.turnNs};
    if (turn.isFinal) {
      EXPECT_GE(turn.limitNs, shape.finalNs);
      ++shape.finals;
      return {.tookNs = turn.limitNs, .ratio = shape.ratio};
    }
    const double finalNs = shape.timedBatches > 0 ? shape.finalNs : 0;
    if (shape.turnNs - shape.doneNs > turn.limitNs) {
      shape.doneNs += turn.limitNs;
      return {.ending = Ending::OutOfTime, .tookNs = turn.limitNs, .finalNs = finalNs};
    }
    return {.ending = ++shape.timedBatches < shape.batches ? Ending::Done : Ending::Exhausted,
            .tookNs = shape.turnNs - std::exchange(shape.doneNs, 0),
            .timedAVariant = true,
            .ratio = shape.ratio,
            .finalNs = shape.finalNs};
  }
};

TEST(SearchScheduler, GivesEveryShapeOneTurnBeforeAnyHasASecond) {
  const SimulatedSearch search({{{1}}, {{1000}}, {{3}}, {{30}}}, 30 * second);
  EXPECT_THAT(search.firstTurns(5), ElementsAre(1, 3, 2, 0, 1));
}

TEST(SearchScheduler, TakesACheapShapeBeforeAHotterOneWithLongCallsOrMuchData) {
  const SimulatedSearch search(
      {{{.weight = 2, .callNs = 2 * second}}, {{.weight = 2, .dataBytes = gigabyte / 4}}, {{1}}},
      60 * second);
  EXPECT_THAT(search.firstTurns(3), ElementsAre(2, 1, 0));
}

TEST(SearchScheduler, SpendsLaterTurnsWhereMostTimeIsLeftToSave) {
  const SimulatedSearch search({{.profile = {1}, .ratio = 0.1},
                                {.profile = {1}, .ratio = 0.9},
                                {.profile = {1}, .turnNs = 1.5 * second, .ratio = 0.9}},
                               60 * second);
  EXPECT_GT(search.shapes[1].timedBatches, 5 * search.shapes[0].timedBatches);
  EXPECT_NEAR(search.shapes[1].spentNs, search.shapes[2].spentNs, 3 * second);
}

TEST(SearchScheduler, UsesItsBudgetAndNoMore) {
  for (const double budgetNs : {3 * second, 10 * second, 30 * second, 1000 * second}) {
    std::vector<SimulatedShape> shapes;
    for (int shape = 1; shape <= 40; ++shape)
      shapes.push_back({.profile = {1.0 / shape},
                        .turnNs = (shape % 7 == 0 ? 50 : 0.1 * (shape % 7)) * second,
                        .finalNs = 0.02 * second});
    const SimulatedSearch search(shapes, budgetNs);
    EXPECT_LE(search.elapsedNs, budgetNs);
    EXPECT_GT(search.elapsedNs, 0.9 * budgetNs);
  }
}

TEST(SearchScheduler, AShapeThatIsSlowToPlanLeavesTheOthersTheirTime) {
  for (const double slowWeight : {1.0, 10.0, 1000.0}) {
    std::vector<SimulatedShape> shapes(10, {.profile = {1}, .turnNs = 0.3 * second});
    shapes.push_back({.profile = {slowWeight}, .turnNs = 1000 * second});
    const SimulatedSearch search(shapes, 30 * second);
    for (std::size_t shape = 0; shape < 10; ++shape)
      EXPECT_GE(search.shapes[shape].timedBatches, 1U);
    EXPECT_LE(search.shapes.back().spentNs, 30 * second * slowWeight / (slowWeight + 10));
  }
}

TEST(SearchScheduler, AShapeThatWasCutShortGoesOnOnceThatIsWorthIt) {
  const SimulatedShape slow{.profile = {1}, .turnNs = 8 * second, .batches = 1};
  const SimulatedSearch busy({{.profile = {40}}, slow}, 120 * second);
  EXPECT_EQ(busy.shapes[1].timedBatches, 0U);
  const SimulatedSearch search({{.profile = {40}, .batches = 100}, slow}, 120 * second);
  EXPECT_GT(std::ranges::count(search.order, 1), 1);
  EXPECT_NEAR(search.shapes[1].spentNs, 8 * second, 1);
  EXPECT_EQ(search.shapes[1].timedBatches, 1U);
}

TEST(SearchScheduler, AVariantThatWasCompiledInTimeIsTimedBeforeAnySecondTurn) {
  SearchScheduler scheduler({{1}, {100}}, 30 * second, gigabyte);
  scheduler.record(scheduler.next(0).value(), {.tookNs = second, .timedAVariant = true});
  const ShapeTurn cutShort = scheduler.next(second).value();
  ASSERT_EQ(cutShort.shape, 0U);
  scheduler.record(cutShort, {.ending = TurnReport::Ending::Compiled, .tookNs = second});
  EXPECT_EQ(scheduler.next(2 * second).value().shape, 0U);
}

TEST(SearchScheduler, DoesNotBeginAShapeWhoseCallsAreTooLong) {
  const SimulatedSearch search({{{.weight = 100, .callNs = 25 * second}}, {{1}}}, 30 * second);
  EXPECT_THAT(search.order, Each(1));
  EXPECT_GT(search.shapes[1].timedBatches, 50U);
}

TEST(SearchScheduler, ATinyBudgetStillTimesOneBatchButNotAtAnyPrice) {
  EXPECT_THAT(SimulatedSearch({{{1}}, {{2}}}, 1e6).order, ElementsAre(1));
  const SimulatedSearch endless({{.turnNs = 1000 * second}}, 1e6);
  EXPECT_DOUBLE_EQ(endless.elapsedNs, SearchScheduler::firstVariantNs);
}

TEST(SearchScheduler, ShapesThatEarlierRunsTunedWaitForTheRest) {
  const SimulatedSearch search({{{.weight = 100, .storedTurns = 1}}, {{1}}, {{2}}}, 30 * second);
  EXPECT_THAT(search.firstTurns(3), ElementsAre(2, 1, 0));
}

TEST(SearchScheduler, KeepsTimeForTheFinalsThatFit) {
  const SimulatedSearch search(
      {{.finalNs = 0.2 * second}, {.finalNs = 20 * second}, {}, {.finalNs = second}}, 30 * second);
  std::vector<unsigned> finals;
  std::ranges::transform(search.shapes, std::back_inserter(finals), &SimulatedShape::finals);
  EXPECT_THAT(finals, ElementsAre(1, 0, 0, 1));
  EXPECT_LE(search.elapsedNs, 30 * second);
}

TEST(SearchScheduler, EndsEarlyWhenNoShapeHasAnythingLeft) {
  const SimulatedSearch search({{.profile = {2}, .batches = 2}, {.fails = true}}, 30 * second);
  EXPECT_THAT(search.order, ElementsAre(0, 1, 0));
}

TEST(SearchScheduler, ClosesShapesToStayWithinTheMemory) {
  const std::vector<SimulatedShape> shapes(5, {{.dataBytes = gigabyte}});
  EXPECT_EQ(SimulatedSearch(shapes, 100 * second, 7 * gigabyte).mostOpen, 2);
  const SimulatedSearch tooLittle(shapes, 100 * second, gigabyte);
  EXPECT_EQ(tooLittle.mostOpen, 1);
  for (const SimulatedShape& shape : tooLittle.shapes) EXPECT_GE(shape.timedBatches, 1U);
}

enum class Access : std::uint8_t { Fills, Computes };

capture::Capture captured(const char* region, Access access, std::uint64_t calls, double totalNs,
                          double lastSeenNs) {
  capture::Capture capture{.calls = calls, .totalNs = totalNs, .lastSeenNs = lastSeenNs};
  capture.entry.key.region = region;
  capture.entry.description.guard.ranges = {{.written = true},
                                            {.written = access == Access::Fills}};
  capture.entry.description.guard.coversAllAccesses = true;
  return capture;
}

std::vector<bool> initializing(const std::vector<capture::Capture>& captures) {
  return findInitialization(captures);
}

TEST(Results, CountTheTimeAndTheSavingOfANestOnce) {
  const capture::Capture outer = captured("outer", Access::Computes, 9, 80e9, 0);
  const capture::Capture other = captured("other", Access::Computes, 9, 10e9, 0);
  capture::Capture inner = captured("inner", Access::Computes, 9, 40e9, 0);
  inner.outerRegion = "outer";
  EXPECT_EQ(capture::timeInAll({&outer, &inner, &other}), 90e9);
  EXPECT_EQ(capture::timeInAll({&inner, &other}), 50e9);

  const SearchStatus twice{.schedule = "unroll(i,2)", .originalNs = 2, .bestNs = 1};
  EXPECT_EQ(expectedSavingNs({{&outer, 0, twice}, {&inner, 0, twice}, {&other, 0, twice}}), 45e9);
  EXPECT_EQ(expectedSpeedUpText({{&outer}, {&inner, 0, twice}}, 100e9),
            "Expected speed-up of the whole program: about 1.25x, from 100 s to 80.0 s.");
}

TEST(Initialization, IsAShortEarlyLoopThatFillsArraysOrPrecedesRepeatedWork) {
  using enum Access;
  EXPECT_THAT(initializing({captured("a", Fills, 1, 5, 5), captured("b", Computes, 1, 95, 100)}),
              ElementsAre(true, false));
  EXPECT_THAT(initializing({captured("a", Computes, 2, 5, 9), captured("b", Computes, 50, 95, 70)}),
              ElementsAre(true, false));
}

TEST(Initialization, IsNoLoopThatIsLongOrLateOrRepeatedOrOneOfASequenceOfKernels) {
  using enum Access;
  const capture::Capture steps = captured("b", Computes, 50, 95, 70);
  EXPECT_THAT(initializing({captured("a", Fills, 1, 400, 400), steps}), Each(false));
  EXPECT_THAT(initializing({captured("a", Fills, 1, 20, 20), steps}), Each(false));
  EXPECT_THAT(initializing({captured("a", Fills, 1, 5, 100), steps}), Each(false));
  EXPECT_THAT(initializing({captured("a", Fills, 30, 5, 5), steps}), Each(false));
  EXPECT_THAT(initializing({captured("a", Computes, 1, 5, 5), captured("b", Computes, 1, 95, 100)}),
              Each(false));
  EXPECT_THAT(initializing({captured("a", Fills, 1, 0, 0)}), Each(false));
}

TEST(Initialization, IsNotTheFirstSizeOfALoopThatGoesOnWithOthers) {
  EXPECT_THAT(initializing({captured("b", Access::Computes, 1, 5, 5),
                            captured("b", Access::Computes, 50, 95, 70)}),
              Each(false));
}

TEST(TrialLog, TakesEachScheduleOnceAndRanksThoseWithATime) {
  TrialLog log;
  log.record("stored", 7);
  EXPECT_THAT(log.takeBatch({{"a"}, {"stored"}, {"b"}, {"c"}, {"d"}, {"e"}}),
              ElementsAre("a", "b", "c", "d"));
  EXPECT_THAT(log.takeBatch({{"d"}, {"e"}}), ElementsAre("e"));
  log.record("c", 5);
  EXPECT_EQ(log.all().size(), 6U);
  EXPECT_THAT(log.measurements(),
              ElementsAre(testing::Field(&protocol::Measurement::schedule, "c"),
                          testing::Field(&protocol::Measurement::schedule, "stored")));
}

TEST(StoreEntryHandle, GivesEachScheduleToOneRankOfAJob) {
  const wrapper::TemporaryDirectory store;
  const store::Entry shape{.key = {.region = std::string(32, 'a'), .sizes = {1}}};
  store::Entry otherShape = shape;
  otherShape.key.sizes = {2};
  setenv("OMPI_COMM_WORLD_RANK", "0", 1);
  setenv("PMIX_NAMESPACE", "job", 1);
  {
    StoreEntryHandle first(store.path(), shape);
    StoreEntryHandle second(store.path(), shape);
    EXPECT_TRUE(first.claim("x"));
    EXPECT_FALSE(second.claim("x"));
    EXPECT_TRUE(second.claim("y"));
    EXPECT_FALSE(first.claim("y"));
    EXPECT_TRUE(StoreEntryHandle(store.path(), otherShape).claim("x"));
    setenv("PMIX_NAMESPACE", "next job", 1);
    EXPECT_TRUE(StoreEntryHandle(store.path(), shape).claim("x"));
  }
  unsetenv("OMPI_COMM_WORLD_RANK");
  EXPECT_TRUE(std::filesystem::is_empty(store.path()));
}

TEST(Winners, ATableKeepsEveryPartOfAGuard) {
  protocol::Guard guard{.nonNegative = {{-3, {{1, -2}}}},
                        .distances = {{1, 0, -64}},
                        .ranges = {{2, {8}, {16, {{1, 8}}}, true, 5}}};
  guard.inspections.push_back({.columns = {{.base = 4, .isUnsigned = true}}});
  const winners::Table table{{7}, {{.sizes = {{1, 250}}, .guard = guard, .scratchBytes = 99}}};
  const winners::Winner read = winners::unflatten(winners::flatten(table).data()).winners.at(0);
  EXPECT_EQ(read.sizes.at(0).value, 250U);
  EXPECT_EQ(read.guard.nonNegative.at(0).terms.at(0).factor, -2);
  EXPECT_EQ(read.guard.distances.at(0).bytes, -64);
  EXPECT_TRUE(read.guard.ranges.at(0).written);
  EXPECT_TRUE(read.guard.inspections.at(0).columns.at(0).isUnsigned);
  EXPECT_EQ(read.scratchBytes, 99U);
}

} // namespace
} // namespace loopswap::tuner
