// How the profile finds variants, and divides the time of threads that run side by side.
#include "tools/profile/add_up_samples.h"
#include "tools/profile/thread_states.h"
#include "tools/profile/variant_map.h"

#include <gmock/gmock.h>

namespace loopswap::profile {
namespace {

using testing::DoubleEq;
using testing::ElementsAre;
using testing::Pair;

TEST(VariantMap, FollowsMemoryThatIsUsedAgain) {
  report::TracedRun trace;
  trace.regions[0].shapes[0].variants[1].code = {.address = 4096, .bytes = 100, .at = 50};
  trace.regions[1].shapes[0].variants[1].code = {.address = 4096, .bytes = 200, .at = 20};
  const VariantMap map(trace);
  EXPECT_EQ(map.regionAt(4100, 10), &trace.regions[1]);
  EXPECT_EQ(map.regionAt(4100, 49), &trace.regions[1]);
  EXPECT_EQ(map.regionAt(4100, 51), &trace.regions[0]);
  EXPECT_EQ(map.regionAt(4095, 51), nullptr);
  EXPECT_EQ(map.regionAt(4296, 30), nullptr);
}

TEST(ThreadStates, GivesPreemptedThreadsTheirPartOfEachMoment) {
  ThreadStates states;
  states.set(1, ThreadState::Running, 0);
  states.set(1, ThreadState::Preempted, 100);
  states.set(2, ThreadState::Running, 110);
  EXPECT_EQ(states.preemptedNs(), 10);
  EXPECT_EQ(states.awakeCount(), 2U);
  states.set(1, ThreadState::Running, 150);
  EXPECT_EQ(states.preemptedNs(), 30);
  // Sleep is no wait for a processor.
  states.set(1, ThreadState::Asleep, 160);
  states.set(2, ThreadState::Asleep, 170);
  states.set(2, ThreadState::Preempted, 900);
  // A record that comes late must not turn the clock back.
  states.set(2, ThreadState::Running, 800);
  EXPECT_EQ(states.preemptedNs(), 30);
  EXPECT_EQ(states.awakeCount(), 1U);
}

class Threads : public testing::Test {
protected:
  /// For `periods`, the threads that are awake run these functions. The main thread comes first.
  void run(int periods, const std::vector<std::string>& functions) {
    for (int period = 0; period < periods; ++period)
      for (const std::string& function : functions)
        samples_.push_back({.places = {{.kernel = function}},
                            .share = 1.0 / double(functions.size()),
                            .onMainThread = &function == functions.data(),
                            .isWaiting = function == "wait"});
  }

  [[nodiscard]] std::map<std::string, double> periods() const {
    std::map<std::string, double> sums;
    for (const report::SampledPlace& place : addUpSamples(samples_, 1, 0).places)
      sums[place.kernel] = place.ns;
    return sums;
  }

private:
  std::vector<PlacedSample> samples_;
};

TEST_F(Threads, ThatSpinTakeNothingFromSerialCode) {
  run(8, {"serial", "wait", "wait", "wait"});
  run(4, {"loop", "loop", "loop", "loop"});
  EXPECT_THAT(periods(), ElementsAre(Pair("loop", 4), Pair("serial", 8), Pair("wait", 0)));
  // Uneven work makes them wait, whichever thread is the slow one.
  run(4, {"loop", "wait", "wait", "wait"});
  run(4, {"wait", "wait", "wait", "loop"});
  EXPECT_THAT(periods(),
              ElementsAre(Pair("loop", 6), Pair("serial", 8), Pair("wait", DoubleEq(6))));
}

TEST_F(Threads, ThatWouldOnlySpinAreNotWaitedFor) {
  const PlacedSample serial{
      .places = {{.kernel = "serial"}}, .share = 0.5, .shareOfPreempted = 0.5};
  const PlacedSample idle{
      .places = {{.kernel = "wait"}}, .share = 0.5, .onMainThread = false, .isWaiting = true};
  const ProcessProfile withOpenMp = addUpSamples({serial, serial, idle}, 10, 15);
  EXPECT_EQ(withOpenMp.places.front().ns, 20);
  EXPECT_EQ(withOpenMp.preemptedNs, 5);
  // Any other thread has work of its own to wait with.
  const ProcessProfile without = addUpSamples({serial, serial}, 10, 15);
  EXPECT_EQ(without.places.front().ns, 10);
  EXPECT_EQ(without.preemptedNs, 15);
}

TEST_F(Threads, ThatSleepTakeNothingFromSerialCode) {
  run(8, {"serial"});
  run(4, {"loop", "loop"});
  EXPECT_THAT(periods(), ElementsAre(Pair("loop", 4), Pair("serial", 8)));
}

TEST_F(Threads, WithTasksOfTheirOwnShareTheTime) {
  run(8, {"read", "solve"});
  EXPECT_THAT(periods(), ElementsAre(Pair("read", 4), Pair("solve", 4)));
}

} // namespace
} // namespace loopswap::profile
