// What the engine does as the application exits.
#include "runtime/engine/engine.h"
#include "runtime/engine/preload.h"

#include <algorithm>

namespace loopswap::engine {

void Engine::reportUntouched() {
  for (const auto& [region, record] : regions_) {
    const std::string place = std::string(region->descriptor.kernel) + ", line " +
                              std::to_string(region->descriptor.line);
    if (region->sawOtherFloatMode)
      context_.trace.note("warning", place +
                                         ": the original ran the calls that were made with "
                                         "another rounding mode, with floating-point traps, or in "
                                         "exact mode with denormals flushed to zero");
    else if (record.shapeCount == 0 && policyFor(context_.config).tunes)
      context_.trace.note("info", place + ": its calls were too few or too short to tune");
  }
  for (const Pin& pin : context_.config.pins) {
    const bool matched = std::ranges::any_of(regions_, [&](const auto& known) {
      return findPin({pin}, known.first->descriptor.kernel, known.first->descriptor.line) !=
             nullptr;
    });
    const std::string text = "the schedule pinned for " + pin.kernel +
                             (pin.line > 0 ? ":" + std::to_string(pin.line) : "") +
                             " matches no region that ran";
    if (!matched && !regions_.empty()) context_.warn(text, text);
  }
}

void Engine::reportVerified() {
  const std::string text =
      "variants that were verified against the original: " + std::to_string(context_.verifiedCount);
  if (context_.verifiedCount == 0)
    context_.warn(text, text);
  else
    context_.trace.note("info", text);
}

void Engine::close() {
  context_.dispatcher.stop();
  context_.host.wakeCallers();
  context_.closing = true;
  context_.trace.stopClock();
  step();
  for (const auto& session : sessions_) session->endRun();
  context_.paused = true;
  saveChanges(true);

  // One shape for each processor, so that the exit waits for about one compile.
  std::size_t room = std::min<std::size_t>(context_.machine.processors, maxJobs);
  for (Session* session : sessionsByHeat())
    if (room > 0 && session->mayLinger() &&
        archive_.keepsObjects(store::hashText(session->shape().region->descriptor))) {
      session->linger();
      lingered_ = true;
      --room;
    }
  step();
}

bool Engine::closed() const {
  return context_.trace.isOpen() ? jobs_.empty()
                                 : std::ranges::none_of(sessions_, &Session::lingers);
}

std::vector<Session*> Engine::sessionsByHeat() const {
  std::vector<Session*> sorted;
  sorted.reserve(sessions_.size());
  for (const auto& session : sessions_) sorted.push_back(session.get());
  std::ranges::sort(sorted, std::greater(), &Session::heat);
  return sorted;
}

void Engine::noteUse() {
  if (context_.config.mode != Mode::Adapt || context_.machine.rank.value_or(0) != 0) return;
  std::vector<store::Address> addresses;
  for (const Session* session : sessionsByHeat())
    if (auto address = addresses.size() < maxPreloadedWinners ? session->address() : std::nullopt)
      addresses.push_back(std::move(*address));
  std::ranges::sort(addresses);
  if (!sessions_.empty()) archive_.noteUse(addresses);
}

void Engine::finish() {
  tick();
  for (const auto& session : sessions_) session->stopLingering();
  if (context_.trace.isOpen() || lingered_) saveChanges(true); // With what the worker just added.
  noteUse();
  for (const auto& session : sessions_) session->account(true);
  reportUntouched();
  if (context_.config.mode == Mode::Verify) reportVerified();
  context_.trace.end();
  flushTrace();
}

} // namespace loopswap::engine
