// The functions that steer the search.
#include "runtime/api/lifetime.h"
#include "runtime/api/loaded_regions.h"
#include "runtime/api/status.h"
#include "runtime/support/text.h"

#include <algorithm>
#include <thread>

namespace loopswap::api {
namespace {

/// Changed only while the engine is held.
int pauses = 0;
bool frozen = false;

/// Held while the callback runs, which may itself set another.
std::recursive_mutex listening;
loopswap_swap_callback swapCallback = nullptr;
void* swapUser = nullptr;
thread_local bool inSwapCallback = false;

void reportSwap(const engine::Swap& swap) {
  const loopswap_swap_info info{sizeof info,       swap.region->kernel, swap.region->file,
                                swap.region->line, swap.call,           swap.schedule.c_str()};
  const std::scoped_lock lock(listening);
  inSwapCallback = true;
  if (swapCallback) swapCallback(&info, swapUser);
  inSwapCallback = false;
}

void requireRegion(const engine::Pin& pin, dispatch::Dispatcher& dispatcher) {
  std::set<LoadedRegion> regions = loadedRegions();
  // A linker script may have discarded the notes.
  for (const auto* called = dispatcher.regions().newest(); called; called = called->older)
    if (!called->released)
      regions.insert({.kernel = called->descriptor.kernel, .line = called->descriptor.line});
  std::set<std::string> places;
  for (const LoadedRegion& region : regions) {
    if (engine::findPin({pin}, region.kernel, region.line) != nullptr) return;
    places.insert(region.kernel + ":" + std::to_string(region.line));
  }
  throw StatusError(LOOPSWAP_BAD_ARGUMENT,
                    "there is no region " + pin.kernel +
                        (pin.line > 0 ? ":" + std::to_string(pin.line) : "") +
                        "; the program has " + listed({places.begin(), places.end()}));
}

} // namespace
} // namespace loopswap::api

using namespace loopswap;
using namespace loopswap::api;
using engine::Engine;

loopswap_status loopswap_configure(const char* name, const char* value) {
  return attempt([=] {
    require(name && value, "the name or the value is null");
    reconfigure(name, value);
  });
}

loopswap_status loopswap_pause() {
  return attempt([] { withEngine([](Engine& engine) { engine.setPaused(++pauses > 0); }); });
}

loopswap_status loopswap_resume() {
  return attempt([] {
    withEngine([](Engine& engine) {
      if (pauses == 0) throw StatusError(LOOPSWAP_WRONG_ORDER, "there is no pause to resume from");
      engine.setPaused(--pauses > 0 || frozen);
    });
  });
}

loopswap_status loopswap_freeze() {
  return attempt([] { withEngine([](Engine& engine) { engine.setPaused(frozen = true); }); });
}

loopswap_status loopswap_wait_settled(double seconds) {
  return attempt([=] {
    require(seconds >= 0, "the time limit is negative or not a number");
    if (inSwapCallback && seconds > 0)
      throw StatusError(LOOPSWAP_WRONG_ORDER,
                        "a swap callback cannot wait, since tuning waits for it");
    for (const auto start = std::chrono::steady_clock::now();;) {
      bool settled = true;
      withEngine([&](Engine& engine) { settled = engine.settled(); });
      if (settled) return;
      if (std::chrono::steady_clock::now() - start >= std::chrono::duration<double>(seconds))
        throw StatusError(LOOPSWAP_TIMED_OUT, "a search is still going on");
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  });
}

loopswap_status loopswap_pin(const char* kernel, uint32_t line, const char* schedule) {
  return attempt([=] {
    require(kernel && !trimmed(kernel).empty(), "the kernel's name is null or empty");
    require(schedule && !trimmed(schedule).empty(), "the schedule is null or empty");
    const engine::Pin pin{trimmed(kernel), line, trimmed(schedule)};
    if (engine::Service* running = service()) requireRegion(pin, running->dispatcher());
    withEngine([&](Engine& engine) { engine.pin(pin); });
  });
}

loopswap_status loopswap_mark_phase(const char* name) {
  return attempt([=] {
    require(name != nullptr, "the name is null");
    withEngine([=](Engine& engine) { engine.markPhase(name); });
  });
}

loopswap_status loopswap_flush_trace() {
  return attempt([] { withEngine([](Engine& engine) { engine.flushResults(); }); });
}

loopswap_status loopswap_on_swap(loopswap_swap_callback callback, void* user) {
  return attempt([=] {
    // First, since it fails in a forked child, where the lock might never be released.
    withEngine([](Engine&) { service()->onSwap(reportSwap); });
    const std::scoped_lock lock(listening);
    swapCallback = callback;
    swapUser = user;
  });
}
