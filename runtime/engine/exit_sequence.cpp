#include "runtime/engine/exit_sequence.h"

#include "runtime/engine/storage/preload.h"

namespace loopswap::engine {

ExitSequence::ExitSequence(Context& context, SessionTable& sessions, StoreCache& store,
                           const JobScheduler& scheduler)
    : context_(context), sessions_(sessions), store_(store), scheduler_(scheduler) {
  context.exiting = true;
  context.trace.stopClock();
  start_ = context.host.now();
  const bool simulates = context.trace.isOpen() && context.config.simulates;
  deadline_ = start_ + (simulates ? longestTracedExitNs : longestExitNs);
}

void ExitSequence::handOverSearches() {
  for (const auto& session : sessions_.all()) session->endRun();
  context_.paused = true;
  divideCarryOver();
  sessions_.saveChanges(StoreSynchronizer::Occasion::Exit);

  // One shape for each processor, so that the exit waits for about one compile.
  const std::size_t room = std::min<std::size_t>(context_.node.processors, JobScheduler::maxJobs);
  for (Session* session : sessions_.hottestFirst())
    if (compilingShapes_ < room && session->crossRun().wantsCompileAtExit() &&
        store_.keepsObjects(store::hashText(session->record().region()))) {
      session->crossRun().beginCompileAtExit();
      ++compilingShapes_;
    }
}

bool ExitSequence::mayExit() const {
  if (remainingNs() == 0) return true;
  if (context_.trace.isOpen()) return scheduler_.idle();
  return std::ranges::none_of(sessions_.all(),
                              [](const auto& session) { return session->crossRun().delaysExit(); });
}

void ExitSequence::endCompiles() {
  // Any longer wait was for the trace's simulations.
  const auto delayNs = static_cast<double>(std::min(context_.host.now() - start_, longestExitNs));
  for (const auto& session : sessions_.all())
    if (session->crossRun().concludeCompileAtExit())
      session->account().setExitDelay(delayNs / static_cast<double>(compilingShapes_));
}

void ExitSequence::saveResults() {
  divideCarryOver();
  if (context_.trace.isOpen() || compilingShapes_ > 0)
    sessions_.saveChanges(StoreSynchronizer::Occasion::Exit);
  listWinnersToPreload();
}

// The store has no entry for a whole program. So each shape that is handed over stores an equal
// part of the budget, and the next run adds up the parts of the shapes that it calls.
void ExitSequence::divideCarryOver() {
  const auto handsOver = [](const auto& session) { return session->crossRun().handsOver(); };
  const auto shapes = static_cast<double>(std::ranges::count_if(sessions_.all(), handsOver));
  const double ns = context_.budget.carryOverNs(static_cast<double>(start_ - context_.origin));
  for (const auto& session : sessions_.all())
    if (handsOver(session)) session->crossRun().setCredit(ns / shapes);
}

void ExitSequence::listWinnersToPreload() {
  if (context_.config.mode != Mode::Adapt || !context_.node.isFirstRank() ||
      sessions_.all().empty())
    return;
  std::vector<store::Address> addresses;
  for (Session* session : sessions_.hottestFirst()) {
    if (addresses.size() == maxPreloadedWinners) break;
    if (auto address = session->synchronizer().preloadAddress())
      addresses.push_back(std::move(*address));
  }
  std::ranges::sort(addresses);
  store_.noteUse(addresses);
}

} // namespace loopswap::engine
