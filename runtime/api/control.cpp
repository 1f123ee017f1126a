#include "runtime/api/lifetime.h"
#include "runtime/api/status.h"
#include "runtime/text.h"

#include <algorithm>

namespace loopswap::api {
namespace {

/// Small, since a library that is loaded late must fit its thread-local data in the loader's
/// reserve.
thread_local std::array<char, 256> lastError;

/// Changed only while the engine is held.
int pauses = 0;
bool frozen = false;

void require(bool holds, const char* what) {
  if (!holds) throw Failure(LOOPSWAP_BAD_ARGUMENT, what);
}

/// A copy that stays valid while the engine goes on.
struct Listed {
  const protocol::RegionDescriptor* region;
  trace::ShapeId id;
  protocol::Candidate candidate;
  trace::Result result;
};

std::vector<loopswap_misses> missesOf(const Listed& listed) {
  std::vector<loopswap_misses> levels;
  levels.reserve(listed.candidate.predictedMisses.size());
  for (const auto& [level, misses] : listed.candidate.predictedMisses)
    levels.push_back({level.c_str(), misses, -1});
  for (const protocol::LevelMisses& measured : listed.result.measured.misses) {
    const auto known =
        std::ranges::find_if(levels, [&](auto& each) { return measured.level == each.level; });
    if (known == levels.end())
      levels.push_back({measured.level.c_str(), -1, measured.misses});
    else
      known->measured = measured.misses;
  }
  return levels;
}

loopswap_variant_info infoOf(const Listed& listed, const std::vector<loopswap_misses>& misses) {
  return {.kernel = listed.region->kernel,
          .file = listed.region->file,
          .line = listed.region->line,
          .region = listed.id.region,
          .shape = listed.id.shape,
          .variant = listed.result.variant,
          .schedule = listed.candidate.schedule.c_str(),
          .vector_width = listed.candidate.vectorWidth,
          .is_winner = listed.result.state == "winner",
          .calls = listed.result.calls,
          .predicted_ns = listed.candidate.predictedNs,
          .median_ns = listed.result.medianNs,
          .miss_source = listed.result.source.c_str(),
          .misses = misses.data(),
          .level_count = misses.size()};
}

} // namespace

loopswap_status attempt(const std::function<void()>& body) noexcept {
  const dispatch::KeepErrno keep;
  try {
    body();
    return LOOPSWAP_OK;
  } catch (const std::exception& error) {
    std::snprintf(lastError.data(), lastError.size(), "%s", error.what());
    const auto* failure = dynamic_cast<const Failure*>(&error);
    return failure ? failure->status : LOOPSWAP_FAILED;
  }
}

void withEngine(const std::function<void(engine::Engine&)>& action) {
  if (engine::Service* running = service(); running && !running->withEngine(action))
    throw Failure(LOOPSWAP_STOPPED, "tuning has stopped in this process");
}

} // namespace loopswap::api

using namespace loopswap;
using namespace loopswap::api;
using engine::Engine;

const char* loopswap_last_error() { return lastError.data(); }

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
      if (pauses == 0) throw Failure(LOOPSWAP_WRONG_ORDER, "there is no pause to resume from");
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
    for (const auto start = std::chrono::steady_clock::now();;) {
      bool settled = true;
      withEngine([&](Engine& engine) { settled = engine.settled(); });
      if (settled) return;
      if (std::chrono::steady_clock::now() - start >= std::chrono::duration<double>(seconds))
        throw Failure(LOOPSWAP_TIMED_OUT, "a search is still going on");
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  });
}

loopswap_status loopswap_pin(const char* kernel, uint32_t line, const char* schedule) {
  return attempt([=] {
    require(kernel && !trimmed(kernel).empty(), "the kernel's name is null or empty");
    require(schedule && !trimmed(schedule).empty(), "the schedule is null or empty");
    withEngine([=](Engine& engine) { engine.pin({trimmed(kernel), line, trimmed(schedule)}); });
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

loopswap_status loopswap_on_swap(void (*callback)(const loopswap_swap*, void*), void* user) {
  return attempt([=] {
    withEngine([=](Engine&) {
      service()->onSwap([=](const engine::Swap& swap) {
        const loopswap_swap info{swap.region->kernel, swap.region->file, swap.region->line,
                                 swap.call, swap.schedule.c_str()};
        if (callback) callback(&info, user);
      });
    });
  });
}

loopswap_status loopswap_list_variants(void (*callback)(const loopswap_variant_info*, void*),
                                       void* user) {
  return attempt([=] {
    require(callback != nullptr, "the callback is null");
    std::vector<Listed> all;
    withEngine([&](Engine& engine) {
      for (const auto& session : engine.sessions())
        for (engine::VariantId id = 0; id < session->roster().size(); ++id)
          all.push_back({&session->shape().region->descriptor, session->id(),
                         session->roster()[id].compiled.candidate, session->roster().result(id)});
    });
    for (const Listed& listed : all) {
      const std::vector<loopswap_misses> misses = missesOf(listed);
      const loopswap_variant_info info = infoOf(listed, misses);
      callback(&info, user);
    }
  });
}
