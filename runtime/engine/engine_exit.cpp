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
  chargeWorker();
  context_.closing = true;
  context_.trace.stopClock();
  closedAt_ = context_.host.now();
  const bool simulates = context_.trace.isOpen() && context_.config.simulates;
  exitDeadline_ = closedAt_ + (simulates ? longestTracedExitNs : longestExitNs);
  step();
  for (const auto& session : sessions_) session->endRun();
  context_.paused = true;
  bequeathBudget();
  saveChanges(true);

  // One shape for each processor, so that the exit waits for about one compile.
  const std::size_t room = std::min<std::size_t>(context_.machine.processors, maxJobs);
  for (Session* session : sessionsByHeat())
    if (lingerers_ < room && session->mayLinger() &&
        archive_.keepsObjects(store::hashText(session->shape().region->descriptor))) {
      session->linger();
      ++lingerers_;
    }
  step();
}

bool Engine::closed() const {
  if (context_.host.now() >= exitDeadline_) return true;
  return context_.trace.isOpen() ? jobs_.empty()
                                 : std::ranges::none_of(sessions_, &Session::lingers);
}

// The next run adds up the parts of the shapes that it meets.
void Engine::bequeathBudget() {
  const auto heirs = static_cast<double>(std::ranges::count_if(sessions_, &Session::relays));
  const double runNs = static_cast<double>(closedAt_ - context_.origin);
  for (const auto& session : sessions_)
    if (session->relays()) session->bequeath(context_.budget.legacyNs(runNs) / heirs);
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
  // Any longer wait was for the trace's simulations.
  const auto heldNs = static_cast<double>(std::min(context_.host.now() - closedAt_, longestExitNs));
  for (const auto& session : sessions_)
    session->stopLingering(heldNs / static_cast<double>(std::max<std::size_t>(lingerers_, 1)));
  tick();
  bequeathBudget();
  if (context_.trace.isOpen() || lingerers_ > 0) saveChanges(true); // With what the worker added.
  noteUse();
  for (const auto& session : sessions_) session->account(true);
  reportUntouched();
  if (context_.config.mode == Mode::Verify) reportVerified();
  context_.trace.end();
  flushTrace();
}

} // namespace loopswap::engine
