// The scratch that calls borrow, and how stress mode makes a wrong variant show.
#include "runtime/dispatch/hazard_slots.h"
#include "runtime/engine/process_host.h"

#include <gmock/gmock.h>

#include <set>
#include <thread>

namespace loopswap::dispatch {
namespace {

using protocol::VariantContext;

constexpr std::size_t scratchBytes = 4032;

std::int32_t tellScratch(Word* frame, const VariantContext* context) {
  frame[0] = reinterpret_cast<Word>(context->scratch);
  frame[1] = std::exchange(static_cast<std::uint8_t*>(context->scratch)[frame[1]], 7);
  return 1;
}

std::int32_t listTasks(Word* frame, const VariantContext* context) {
  const auto task = [](void* closure, std::int64_t first, std::int64_t end, void*) {
    auto& digits = *static_cast<Word*>(closure);
    digits = (100 * digits) + static_cast<Word>((10 * first) + end);
  };
  context->parallelFor(context, 1, 6, 2, task, frame);
  return 1;
}

std::array<Word, 2> call(HazardSlots& seats, protocol::VariantEntry entry, Word byte = 0) {
  Variant variant{.entry = entry, .id = 1, .scratchBytes = scratchBytes};
  engine::ProcessHost host({});
  std::array<Word, 2> frame{0, byte};
  seats.protect(variant).run(frame.data(), 0, 1, host);
  return frame;
}

TEST(HazardSlots, LendTheSameScratchToThreadsThatFollowEachOther) {
  HazardSlots seats(1);
  std::set<Word> addresses;
  for (int thread = 0; thread < 20; ++thread)
    std::thread([&] { addresses.insert(call(seats, tellScratch)[0]); }).join();
  EXPECT_EQ(addresses.size(), 1U);
}

TEST(HazardSlots, LendAsManyAsCallsAreNested) {
  HazardSlots seats(1);
  Variant outer{.entry = tellScratch, .id = 1};
  std::set<Word> addresses;
  for (int round = 0; round < 20; ++round) {
    const ProtectedVariant held = seats.protect(outer);
    addresses.insert(call(seats, tellScratch)[0]);
  }
  EXPECT_EQ(addresses.size(), 2U);
}

TEST(HazardSlots, SpoilScratchOnlyUnderStress) {
  for (const bool stress : {false, true}) {
    HazardSlots seats(1, stress);
    call(seats, tellScratch, scratchBytes - 1);
    EXPECT_EQ(call(seats, tellScratch, scratchBytes - 1)[1], Word(stress ? spoiledByte : 7));
  }
}

TEST(HazardSlots, FenceScratchUnderStress) {
  HazardSlots seats(1, true);
  EXPECT_DEATH(call(seats, tellScratch, scratchBytes), "");
}

TEST(HazardSlots, RunTasksBackwardsOnlyUnderStress) {
  HazardSlots plain(1);
  EXPECT_EQ(call(plain, listTasks)[0], 16U);
  HazardSlots stressed(1, true);
  EXPECT_EQ(call(stressed, listTasks)[0], 46'24'12U);
}

} // namespace
} // namespace loopswap::dispatch
