#include "runtime/engine/process/process_host.h"
#include "runtime/winners/table.h"

#include "tools/tuner/replay_harness.h"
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
    harness_->learnFrom(original, 1e12);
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
