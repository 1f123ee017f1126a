#include "runtime/engine/storage/preload.h"

#include "runtime/engine/timing/call_steering.h"
#include "runtime/guard/check_guard.h"
#include "runtime/store/store.h"
#include "runtime/tune/cross_run_search.h"

namespace loopswap::engine {
namespace {

/// Throws std::runtime_error.
void prepare(PreloadedWinner& winner, Mode mode, jit::Linker& linker) {
  const store::Entry& entry = winner.entry;
  const protocol::CompiledVariant& runner = tune::runnerOf(entry, mode == Mode::Adapt);
  winner.regionHash = {std::stoull(entry.key.region.substr(0, 16), nullptr, 16),
                       std::stoull(entry.key.region.substr(16), nullptr, 16)};
  winner.inputCount = entry.request.inputs.size();
  winner.fastMath = entry.key.fastMath;
  winner.inputs = entry.key.inputs;
  winner.values = entry.key.sizes;
  winner.contract = {entry.description.guard, entry.description.stepCount};
  if (runner.object.empty()) return;
  winner.code = linker.link(runner.object, entry.kernel, {});
  winner.imports = winner.code->imports;
  winner.variant.id = 1;
  winner.variant.entry = winner.code->entry;
  winner.variant.scratchBytes = runner.scratchBytes;
  winner.variant.threadScratchBytes = runner.threadScratchBytes;
}

bool isReady(const store::Entry& entry, Mode mode) {
  // A call that is tuned while it runs needs the engine first, and is too long to miss the wait.
  const bool inPieces = mode == Mode::Adapt && !entry.settled && entry.winnerNs > longCallNs;
  return entry.described && !entry.description.refusal && !inPieces &&
         dispatch::fitsFrame(entry.description.guard, entry.request.inputs.size());
}

} // namespace

// Threads must be there before a parallel variant runs, and symbols need the engine's names.
bool allowsPreloading(const Config& config) {
  return !config.store.empty() && (config.mode == Mode::Adapt || config.mode == Mode::Frozen) &&
         config.pins.empty() && config.threads <= 1 && config.symbols == jit::Symbols::Off;
}

std::list<PreloadedWinner> preloadWinners(const Parts& parts, const Config& config,
                                          const std::string& program,
                                          const std::function<std::string()>& cpu,
                                          const std::atomic<bool>& stopping) {
  std::list<PreloadedWinner> winners;
  if (!allowsPreloading(config)) return winners;
  const store::Store source(config.store);
  const std::vector<store::Address> addresses = source.usedBy(program);
  if (addresses.empty()) return winners;
  const std::string processor = cpu();
  const std::string compiler = identityOf(parts.compiler);
  for (const store::Address& address : addresses) {
    if (stopping || winners.size() == maxPreloadedWinners) break;
    try {
      std::list<PreloadedWinner> one(1);
      const store::Entry& entry = one.front().entry = source.load(address);
      if (entry.compiler != compiler || entry.key.cpu != processor || entry.key.threads != 1 ||
          !isReady(entry, config.mode))
        continue;
      prepare(one.front(), config.mode, parts.linker);
      winners.splice(winners.end(), one);
      parts.dispatcher.regions().offer(winners.back());
    } catch (const std::runtime_error&) { // NOLINT(bugprone-empty-catch): see the header.
    }
  }
  return winners;
}

} // namespace loopswap::engine
