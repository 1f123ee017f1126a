// What `--winners` links in place of the runtime. A call runs the first winner whose sizes and
// guard it passes, and otherwise the original. It takes no lock and never calls malloc.
#include "protocol/bitcode_pack.h"
#include "protocol/side_exits.h"
#include "runtime/dispatch/float_environment.h"
#include "runtime/guard/check_guard.h"
#include "runtime/guard/decline_back_off.h"
#include "runtime/support/arena.h"
#include "runtime/support/text.h"
#include "runtime/winners/instruction_sets.h"
#include "runtime/winners/table.h"

#include <algorithm>
#include <array>

// The build writes these.
extern "C" {
extern const loopswap::protocol::VariantEntry loopswap_winner_entries[]; // NOLINT(*-naming)
extern const std::uint64_t loopswap_winner_table[];                      // NOLINT(*-naming)
}

namespace loopswap::winners {
namespace {

using dispatch::hugePageBytes;
using protocol::VariantContext;
using protocol::Word;

constexpr std::size_t mostSpareScratch = 256;

struct LinkedWinner {
  const Winner* winner = nullptr;
  protocol::VariantEntry entry = nullptr;
  LinkedWinner* nextOfRegion = nullptr;
  dispatch::DeclineBackOff declines;
  /// Scratch that no call is using.
  std::array<std::atomic<void*>, mostSpareScratch> spare{};
};

struct LoadedWinners {
  Table table = unflatten(loopswap_winner_table);
  std::vector<LinkedWinner> linked;
};

/// Never destroyed: kernels may run in static destructors.
std::atomic<LoadedWinners*> loadedWinners = nullptr;

bool isFor(const Winner& winner, const RegionHash& region) {
  return winner.region.low == region.low && winner.region.high == region.high;
}

[[gnu::constructor(101)]] void load() {
  auto* loaded = new LoadedWinners;
  const std::vector<Winner>& winners = loaded->table.winners;
  if (lowerCase(environmentValue("LOOPSWAP_MODE")) != "off" &&
      hasAllOf(loaded->table.instructionSets, instructionSets()))
    loaded->linked = std::vector<LinkedWinner>(winners.size());
  for (std::size_t index = 0; index < loaded->linked.size(); ++index) {
    LinkedWinner& linked = loaded->linked[index];
    linked.winner = &winners[index];
    linked.entry = loopswap_winner_entries[index];
    for (std::size_t later = winners.size() - 1; later > index; --later)
      if (isFor(winners[later], winners[index].region))
        linked.nextOfRegion = &loaded->linked[later];
  }
  loadedWinners = loaded;
}

LinkedWinner* firstWinnerOf(protocol::RegionSlot& slot) {
  const std::atomic_ref state(slot.runtimeState);
  if (void* known = state.load(std::memory_order_acquire)) return static_cast<LinkedWinner*>(known);
  LoadedWinners* loaded = loadedWinners.load();
  if (!loaded) return nullptr;
  const protocol::RegionDescriptor& region = *slot.descriptor;
  for (LinkedWinner& linked : loaded->linked)
    if (protocol::isKnownRegionAbi(region.abiVersion) &&
        isFor(*linked.winner, {region.contentHash[0], region.contentHash[1]})) {
      state.store(&linked, std::memory_order_release);
      return &linked;
    }
  std::atomic_ref(slot.armed).store(0, std::memory_order_relaxed);
  return nullptr;
}

bool admits(const Winner& winner, const protocol::RegionDescriptor& region, const Word* frame) {
  for (const FoldedSize& size : winner.sizes)
    if (frame[size.input] != size.value) return false;
  const bool mayFlush = winner.fastMath || (region.flags & protocol::ToleratesFlushing);
  return dispatch::floatEnvironmentIsDefault(mayFlush) &&
         (!winner.needsFastKernel || (region.flags & protocol::FastMathRequested)) &&
         dispatch::checkGuard(winner.guard, frame) &&
         (!winner.guard.readsMemory() || dispatch::checkRows(winner.guard, frame));
}

struct SerialContext : VariantContext {
  void* threadScratch;
};

void runSerially(const VariantContext* context, std::int64_t first, std::int64_t end,
                 std::int64_t /*grain*/, protocol::ParallelBody body, void* closure) {
  if (first < end)
    body(closure, first, end, static_cast<const SerialContext*>(context)->threadScratch);
}

void* borrowScratch(LinkedWinner& linked, std::size_t bytes) {
  for (std::atomic<void*>& spare : linked.spare)
    if (spare.load(std::memory_order_relaxed))
      if (void* scratch = spare.exchange(nullptr)) return scratch;
  return bytes % hugePageBytes == 0 ? dispatch::mapHugePages(bytes) : dispatch::mapPages(bytes);
}

void returnScratch(LinkedWinner& linked, void* scratch, std::size_t bytes) {
  for (std::atomic<void*>& spare : linked.spare)
    if (void* vacant = nullptr; spare.compare_exchange_strong(vacant, scratch)) return;
  dispatch::unmapPages(scratch, bytes);
}

std::int32_t run(LinkedWinner& linked, Word* frame) {
  if (linked.declines.skipsCall()) return protocol::runOriginal;
  const Winner& winner = *linked.winner;
  constexpr std::size_t alignment = protocol::scratchAlignment;
  const std::size_t sharedBytes = (winner.scratchBytes + alignment - 1) / alignment * alignment;
  std::size_t bytes = sharedBytes + winner.threadScratchBytes;
  // As the runtime rounds it, so that the winner is as fast as when it was timed.
  if (bytes >= hugePageBytes / 2)
    bytes = (bytes + hugePageBytes - 1) / hugePageBytes * hugePageBytes;
  auto* scratch = static_cast<std::byte*>(bytes > 0 ? borrowScratch(linked, bytes) : nullptr);
  if (bytes > 0 && !scratch) return protocol::runOriginal;
  const SerialContext context{{scratch, 0, winner.stepCount, runSerially}, scratch + sharedBytes};
  const std::int32_t exit = linked.entry(frame, &context);
  linked.declines.noteAttempt(exit == protocol::declinedExit);
  if (scratch) returnScratch(linked, scratch, bytes);
  return exit;
}

} // namespace
} // namespace loopswap::winners

using namespace loopswap;

extern "C" {

std::int32_t loopswap_enter(protocol::RegionSlot* slot, protocol::Word* frame,
                            protocol::Probe* /*probe*/) noexcept {
  winners::LinkedWinner* linked = winners::firstWinnerOf(*slot);
  if (!linked) return protocol::runOriginal;
  const protocol::RegionDescriptor& region = *slot->descriptor;
  if (region.completeFrame && !region.completeFrame(frame)) return protocol::runOriginal;
  for (; linked; linked = linked->nextOfRegion)
    if (winners::admits(*linked->winner, region, frame)) return winners::run(*linked, frame);
  return protocol::runOriginal;
}

void loopswap_leave(protocol::RegionSlot* /*slot*/, protocol::Probe* /*probe*/) noexcept {}
}
