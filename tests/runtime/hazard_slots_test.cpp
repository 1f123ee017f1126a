// The scratch that calls borrow, and how stress mode makes a wrong variant show.
#include "runtime/dispatch/stress_hook.h"
#include "runtime/engine/process/process_host.h"

#include <gmock/gmock.h>

#include <set>
#include <thread>

#include <sys/mman.h>
#include <unistd.h>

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

std::array<Word, 2> call(HazardSlots& slots, protocol::VariantEntry entry, Word byte = 0,
                         bool stress = false) {
  Variant variant{.entry = entry, .id = 1, .scratchBytes = scratchBytes};
  engine::ProcessHost host({});
  std::array<Word, 2> frame{0, byte};
  if (stress)
    runUnderStress(slots.protect(variant), frame.data(), 0, 1, 1, host);
  else
    slots.protect(variant).run(frame.data(), 0, 1, host);
  return frame;
}

TEST(HazardSlots, LendTheSameScratchToThreadsThatFollowEachOther) {
  HazardSlots slots(1);
  std::set<Word> addresses;
  for (int thread = 0; thread < 20; ++thread)
    std::thread([&] { addresses.insert(call(slots, tellScratch)[0]); }).join();
  EXPECT_EQ(addresses.size(), 1U);
}

TEST(HazardSlots, TakeTheFaultsOfNewScratchBeforeTheCall) {
  HazardSlots slots(1);
  Variant variant{.entry = tellScratch, .id = 1, .scratchBytes = 6 << 20};
  const ProtectedVariant held = slots.protect(variant);
  std::vector<unsigned char> resident(variant.scratchBytes / getpagesize());
  ASSERT_EQ(mincore(held.scratch().data(), variant.scratchBytes, resident.data()), 0);
  EXPECT_THAT(resident, testing::Each(1));
}

TEST(HazardSlots, GiveBackLargeScratchOnceNoCallNeedsIt) {
  HazardSlots slots(1);
  Variant large{.entry = tellScratch, .id = 1, .scratchBytes = 20 << 20};
  std::byte* const pages = slots.protect(large).scratch().data();
  const auto isMappedAfterCallsOf = [&](Variant& variant) {
    for (std::uint32_t tick = 0; tick < 2 * HazardSlots::idleTicks; ++tick) {
      EXPECT_TRUE(slots.protect(variant));
      slots.releaseIdleScratch();
    }
    unsigned char resident = 0;
    return mincore(pages + (10 << 20), 1, &resident) == 0 && resident == 1;
  };
  EXPECT_TRUE(isMappedAfterCallsOf(large));
  Variant small{.entry = tellScratch, .id = 2, .scratchBytes = 64};
  EXPECT_FALSE(isMappedAfterCallsOf(small));
}

TEST(HazardSlots, LendAsManyAsCallsAreNested) {
  HazardSlots slots(1);
  Variant outer{.entry = tellScratch, .id = 1};
  std::set<Word> addresses;
  for (int round = 0; round < 20; ++round) {
    const ProtectedVariant held = slots.protect(outer);
    addresses.insert(call(slots, tellScratch)[0]);
  }
  EXPECT_EQ(addresses.size(), 2U);
}

TEST(HazardSlots, SpoilScratchOnlyUnderStress) {
  for (const bool stress : {false, true}) {
    HazardSlots slots(1, stress ? ScratchLayout::Fenced : ScratchLayout::Plain);
    call(slots, tellScratch, scratchBytes - 1, stress);
    EXPECT_EQ(call(slots, tellScratch, scratchBytes - 1, stress)[1],
              Word(stress ? spoiledByte : 7));
  }
}

TEST(HazardSlots, FenceScratchUnderStress) {
  HazardSlots slots(1, ScratchLayout::Fenced);
  EXPECT_DEATH(call(slots, tellScratch, scratchBytes), "");
}

TEST(HazardSlots, RunTasksBackwardsOnlyUnderStress) {
  HazardSlots plain(1);
  EXPECT_EQ(call(plain, listTasks)[0], 16U);
  HazardSlots stressed(1, ScratchLayout::Fenced);
  EXPECT_EQ(call(stressed, listTasks, 0, true)[0], 46'24'12U);
}

} // namespace
} // namespace loopswap::dispatch
