#include "passes/plan/search/nest_scheduler.h"

#include "passes/transform/apply_schedule.h"

#include <algorithm>

namespace loopswap {
namespace {

/// A draft leaves a nest as it is if that takes less than this share of the others' time.
constexpr double leastDraftedShare = 0.03;
/// A nest with less of the busiest one's work may change only its own loops, and is not refined.
constexpr double leastBusyShare = 0.08;
/// Beyond the first few, a nest's configurations are tried only within this factor of its best.
constexpr double plausibleChoice = 2;
constexpr std::size_t choicesAlwaysKept = 3;

/// The loops of a time tile, and fused sweeps, stay as they are; only what is inside them is free.
void dropFixedLoops(Nest& nest, const Schedule& restructuring) {
  const auto isFixed = [&](const NestLoop& loop) {
    return std::ranges::any_of(restructuring, [&](const Command& command) {
      return (std::holds_alternative<command::Slice>(command) ||
              std::holds_alternative<command::Fuse>(command)) &&
             loopOf(command)->counter == loop.counter;
    });
  };
  std::vector<NestLoop>& loops = nest.loops;
  loops.erase(loops.begin(), std::find_if(loops.rbegin() + 1, loops.rend(), isFixed).base());
}

} // namespace

NestScheduler::NestScheduler(const Tree& region, const Schedule& restructuring,
                             const Dependences& dependences, const Machine& machine,
                             RefusalLog& refusals)
    : NestScheduler(region, rewriteVariables(region, restructuring), restructuring, dependences,
                    machine, refusals) {}

NestScheduler::NestScheduler(const Tree& region, const Tree& rewritten, Schedule restructuring,
                             const Dependences& dependences, const Machine& machine,
                             RefusalLog& refusals)
    : restructuring_(std::move(restructuring)), tree_(reorderRewritten(rewritten, restructuring_)),
      names_(tree_), ownDependences_(dependencesIfChanged(rewritten, region)),
      legality_(tree_, restructuring_, ownDependences_ ? *ownDependences_ : dependences, refusals),
      machine_(machine), nests_(findNests(tree_)) {
  for (Nest& nest : nests_) {
    dropFixedLoops(nest, restructuring_);
    describeStorage(nest, tree_, machine.inputs, machine.target.vectorBytes.front());
    pricers_.emplace_back(tree_, names_, nest, legality_, machine);
    if (nest.work >= nests_.front().work * leastBusyShare) ++busyCount_;
  }
  for (std::size_t index = 0; index < nests_.size(); ++index)
    choices_.emplace_back(nests_[index], machine, pricers_[index],
                          [this, index](const NestConfig& c) { return legalized(index, c); });
}

StageInput NestScheduler::stageInput(std::size_t mostNests) {
  return {
      tree_, std::span(nests_).first(std::min(mostNests, busyCount_)), machine_,
      [this](const Schedule& commands) { return legality_.check(commands) == Legality::Legal; }};
}

std::optional<Schedule> NestScheduler::commandsOf(const std::vector<NestConfig>& configs) const {
  std::vector<ConfiguredNest> all;
  all.reserve(configs.size());
  for (std::size_t index = 0; index < configs.size(); ++index)
    all.push_back({nests_[index], configs[index]});
  return commandsFor(all, names_);
}

std::optional<Schedule> NestScheduler::scheduleFor(const FormConfig& config) const {
  const std::optional<Schedule> commands = commandsOf(config.nests);
  if (!commands) return std::nullopt;
  return followedBy(restructuring_, *commands);
}

std::optional<Schedule> NestScheduler::legalScheduleFor(FormConfig& config) {
  std::vector<NestConfig> confined = config.nests;
  for (NestConfig& nest : confined) nest.ownLoopsOnly = true;
  std::vector<NestConfig> busyOnly = confined;
  std::ranges::fill(std::span(busyOnly).subspan(busyCount_), NestConfig{});
  for (const std::vector<NestConfig>* attempt : {&config.nests, &confined, &busyOnly}) {
    const std::optional<Schedule> commands = commandsOf(*attempt);
    if (!commands || legality_.check(*commands) != Legality::Legal) continue;
    config.nests = *attempt;
    return followedBy(restructuring_, *commands);
  }
  return std::nullopt;
}

Schedule NestScheduler::demandsOn(std::size_t other, std::size_t index,
                                  const NestConfig& config) const {
  Schedule demands = pricers_[index].commandsOf(config).value_or(Schedule{});
  std::erase_if(demands, [&](const Command& command) {
    if (std::holds_alternative<command::Parallel>(command))
      return !nests_[other].has(config.parallel.counter);
    return loopOf(command) == nullptr || !nests_[other].has(loopOf(command)->counter);
  });
  // Each nest names its own loops for a tile to enter.
  for (Command& command : demands)
    if (auto* tile = std::get_if<command::Tile>(&command)) *tile = {tile->loop};
  return demands;
}

std::optional<NestConfig> NestScheduler::legalized(std::size_t index, const NestConfig& config) {
  if (index >= busyCount_)
    for (std::size_t busy = 0; busy < busyCount_; ++busy)
      if (!demandsOn(busy, index, config).empty()) return std::nullopt;
  return pricers_[index].legalized(config);
}

std::vector<NestChoices>::const_iterator NestScheduler::nextToDraft() const {
  const double negligibleNs = leastDraftedShare * leastNsSoFar();
  return std::ranges::find_if(choices_, [&](const NestChoices& nest) {
    return !nest.isFinished() && !nest.hasLanes() &&
           (!nest.isStarted() || nest.leastNs() >= negligibleNs);
  });
}

bool NestScheduler::isFinished() const {
  return std::ranges::all_of(choices_, &NestChoices::isFinished);
}

void NestScheduler::step() {
  auto next = nextToDraft();
  if (next == choices_.end()) next = std::ranges::find_if_not(choices_, &NestChoices::isFinished);
  choices_[static_cast<std::size_t>(next - choices_.cbegin())].step();
}

double NestScheduler::leastNsSoFar() const {
  double ns = 0;
  for (const NestChoices& nest : choices_) ns += nest.leastNs();
  return ns;
}

/// Whether `own` asks nothing new of the loops that it shares with a nest that has chosen. A nest
/// inside another's vector loop is in its lanes already.
bool NestScheduler::fitsBeside(std::size_t index, const NestConfig& own, std::size_t other,
                               const NestConfig& theirs) const {
  const Nest& nest = nests_[index];
  if (nest.has(theirs.vectorLoop) && !own.vectorLoop.empty() && own.vectorLoop != theirs.vectorLoop)
    return false;
  if (nest.has(theirs.parallel.counter) && !theirs.parallel.overTiles &&
      !own.parallel.counter.empty() && own.parallel != theirs.parallel)
    return false;
  // Exchanging loops cuts the shared one in two, and each part is free to go its own way.
  const bool mayInterchange = !own.order.empty() && index < busyCount_;
  const Schedule granted = demandsOn(index, other, theirs);
  return std::ranges::all_of(demandsOn(other, index, own), [&](const Command& demand) {
    return (mayInterchange && std::holds_alternative<command::Interchange>(demand)) ||
           std::ranges::count(granted, demand) != 0;
  });
}

/// Each other nest takes its cheapest configuration that fits beside those chosen before it.
FormConfig NestScheduler::around(std::size_t seed, const Choice& choice) const {
  FormConfig form{std::vector<NestConfig>(nests_.size()), choice.ns};
  form.nests[seed] = choice.config;
  std::vector<std::size_t> decided{seed};
  for (std::size_t index = 0; index < choices_.size(); ++index) {
    if (index == seed) continue;
    const std::vector<Choice>& choices = choices_[index].cheapestFirst();
    const auto best = std::ranges::find_if(choices, [&](const Choice& own) {
      return std::ranges::all_of(decided, [&](std::size_t other) {
        return fitsBeside(index, own.config, other, form.nests[other]);
      });
    });
    if (best == choices.end()) continue;
    form.nests[index] = best->config;
    form.ns += best->ns;
    decided.push_back(index);
  }
  return form;
}

std::vector<FormConfig> NestScheduler::starts() const {
  std::vector<FormConfig> all;
  for (std::size_t index = 0; index < busyCount_; ++index) {
    const std::vector<Choice>& choices = choices_[index].cheapestFirst();
    for (std::size_t place = 0; place < choices.size(); ++place) {
      if (place >= choicesAlwaysKept && choices[place].ns > choices.front().ns * plausibleChoice)
        break;
      all.push_back(around(index, choices[place]));
    }
  }
  if (all.empty()) all.push_back({std::vector<NestConfig>(nests_.size())});
  return all;
}

/// Changes nothing and returns false if the configuration has no price.
bool NestScheduler::replace(FormConfig& form, std::size_t index, const NestConfig& config) {
  const std::optional<double> after = pricers_[index].price(config);
  if (!after) return false;
  form.ns += *after - pricers_[index].price(form.nests[index]).value_or(*after);
  form.nests[index] = config;
  return true;
}

/// Nests that ran as nest `index` did under `old` change with it. If they share the loop, they
/// must.
void NestScheduler::changeTwins(FormConfig& form, std::size_t index, const NestConfig& old) {
  const NestConfig& changed = form.nests[index];
  for (std::size_t other = 0; other < nests_.size(); ++other) {
    NestConfig twin = form.nests[other];
    const bool alike = twin.jam == old.jam && twin.shape == old.shape &&
                       twin.vectorLoop.empty() == old.vectorLoop.empty() &&
                       twin.jamLoop.empty() == changed.jamLoop.empty();
    if (other == index || !alike || (twin.jam == 1 && twin.vectorLoop.empty())) continue;
    twin.takeLanesOf(changed);
    replace(form, other, twin);
  }
}

std::vector<FormConfig> NestScheduler::neighbours(const FormConfig& from,
                                                  std::span<const NestKnob> knobs) {
  std::vector<FormConfig> all;
  for (std::size_t index = 0; index < busyCount_; ++index)
    for (const NestKnob& knob : knobs) {
      NestVariation variation{from.nests[index], nests_[index], machine_};
      knob.vary(variation);
      for (const NestConfig& config : variation.neighbours) {
        FormConfig changed{from.nests, from.ns, &knob};
        if (!replace(changed, index, config)) continue;
        changeTwins(changed, index, from.nests[index]);
        all.push_back(std::move(changed));
      }
    }
  return all;
}

} // namespace loopswap
