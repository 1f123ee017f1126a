#include "passes/plan/search/nest_pricer.h"

#include "passes/plan/generators/repairs.h"
#include "passes/transform/apply_schedule.h"

#include <algorithm>

namespace loopswap {

NestPricer::NestPricer(const Tree& tree, NameSupply names, const Nest& nest,
                       LegalityCache& legality, const Machine& machine)
    : nest_(nest), names_(std::move(names)), alone_(isolateLoop(tree, nest.loops.back().counter)),
      legality_(legality), machine_(machine) {}

std::optional<Schedule> NestPricer::commandsOf(const NestConfig& config) const {
  return commandsFor({{nest_, config}}, names_);
}

bool NestPricer::isLegalInPlace(const NestConfig& config) const {
  const std::optional<Schedule> commands = commandsOf(config);
  if (!commands) return false;
  const auto isTouched = [&](const NestLoop& loop) {
    return std::ranges::any_of(*commands, [&](const Command& command) {
      return loopOf(command) != nullptr && loopOf(command)->counter == loop.counter;
    });
  };
  const auto outermost = std::find_if(nest_.loops.begin(), nest_.loops.end() - 1, isTouched);
  return legality_.check(*commands, outermost->counter) == Legality::Legal;
}

std::optional<NestConfig> NestPricer::firstLegalRepair(const NestConfig& config) const {
  if (isLegalInPlace(config)) return config;
  for (const NestConfig& repaired : repairsOf(config, nest_))
    if (isLegalInPlace(repaired)) return repaired;
  return std::nullopt;
}

std::optional<NestConfig> NestPricer::legalized(const NestConfig& config) {
  // Moving more cannot help a move that is illegal by itself, so simpler ones are checked first.
  NestConfig bare{.order = config.orderIn(nest_)};
  const bool jams = config.jam > 1;
  const bool plain = !jams && config.vectorLoop.empty() && config.parallel.counter.empty();
  if (!plain && !legalized(bare)) return std::nullopt;
  bare.vectorLoop = config.vectorLoop;
  bare.shape = config.shape;
  if (jams && !bare.vectorLoop.empty() && !legalized(bare)) return std::nullopt;

  const NestConfig::Moves key = config.movesIn(nest_);
  auto known = legal_.find(key);
  if (known == legal_.end()) known = legal_.emplace(key, firstLegalRepair(config)).first;
  const std::optional<NestConfig>& legal = known->second;
  if (!legal) return std::nullopt;
  NestConfig repaired = config;
  repaired.enablers = legal->enablers;
  repaired.ownLoopsOnly = legal->ownLoopsOnly;
  return repaired;
}

std::optional<double> NestPricer::price(const NestConfig& config) {
  std::optional<Schedule> commands = commandsOf(config);
  if (!commands) return std::nullopt;
  const std::string text = printSchedule(*commands);
  if (const auto known = prices_.find(text); known != prices_.end()) return known->second;
  std::optional<double> ns;
  refusalOf([&] {
    const Tree finished = arrangeStorageWherePossible(reorderLoops(alone_, *commands), *commands);
    ns =
        estimateTime(finished, predictMisses(finished, machine_.caches, machine_.inputs), machine_);
  });
  return prices_[text] = ns;
}

} // namespace loopswap
