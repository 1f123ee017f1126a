#pragma once

#include "passes/plan/generators/stages.h"
#include "passes/plan/search/nest_choices.h"
#include "passes/plan/space/knobs.h"

namespace loopswap {

/// A configuration for each nest of a form.
struct FormConfig {
  std::vector<NestConfig> nests;
  /// The sum of what the nests cost alone.
  double ns = 0;
  /// The knob whose turn gave it; null for a start.
  const NestKnob* knob = nullptr;
};

/// Chooses configurations that go together for the nests of one form of a region.
class NestScheduler {
public:
  /// The form is what `restructuring` makes of `region`. The last three must outlive it.
  NestScheduler(const Tree& region, const Schedule& restructuring, const Dependences& dependences,
                const Machine& machine, RefusalLog& refusals);

  NestScheduler(const NestScheduler&) = delete;
  NestScheduler& operator=(const NestScheduler&) = delete;

  [[nodiscard]] const Schedule& restructuring() const { return restructuring_; }
  /// After the restructuring.
  [[nodiscard]] const Tree& tree() const { return tree_; }
  /// For a stage that restructures this form further, in up to `mostNests` of its busy nests.
  StageInput stageInput(std::size_t mostNests);

  /// Whether each nest that matters has one configuration with lanes, or is known to have none.
  [[nodiscard]] bool isDrafted() const { return nextToDraft() == choices_.end(); }
  [[nodiscard]] bool isFinished() const;
  /// Generates or prices a starting configuration: for the draft first, and then for the busiest
  /// nest that has any left. If this throws, that nest keeps the choices that it has.
  void step();
  /// The sum of the lowest prices of the nests that have been priced.
  [[nodiscard]] double leastNsSoFar() const;
  /// For each way to run a busy nest, the best way to run the others around it. Nests that have not
  /// been priced stay as they are.
  [[nodiscard]] std::vector<FormConfig> starts() const;
  /// What one turn of a knob in a busy nest gives.
  std::vector<FormConfig> neighbours(const FormConfig& from, std::span<const NestKnob> knobs);

  /// With the restructuring. Empty if the configurations do not go together.
  [[nodiscard]] std::optional<Schedule> scheduleFor(const FormConfig& config) const;
  /// The same, but legal in the whole tree. The configurations are changed if that helps.
  std::optional<Schedule> legalScheduleFor(FormConfig& config);

private:
  using Choice = NestChoices::Choice;

  NestScheduler(const Tree& region, const Tree& rewritten, Schedule restructuring,
                const Dependences& dependences, const Machine& machine, RefusalLog& refusals);

  [[nodiscard]] std::vector<NestChoices>::const_iterator nextToDraft() const;
  std::optional<NestConfig> legalized(std::size_t index, const NestConfig& config);
  [[nodiscard]] std::optional<Schedule> commandsOf(const std::vector<NestConfig>& configs) const;
  /// What a configuration of nest `index` does to the loops that it shares with nest `other`.
  [[nodiscard]] Schedule demandsOn(std::size_t other, std::size_t index,
                                   const NestConfig& config) const;
  [[nodiscard]] bool fitsBeside(std::size_t index, const NestConfig& own, std::size_t other,
                                const NestConfig& theirs) const;
  [[nodiscard]] FormConfig around(std::size_t seed, const Choice& choice) const;
  bool replace(FormConfig& form, std::size_t index, const NestConfig& config);
  void changeTwins(FormConfig& form, std::size_t index, const NestConfig& old);

  Schedule restructuring_;
  Tree tree_;
  NameSupply names_;
  /// If the restructuring changes them.
  std::optional<Dependences> ownDependences_;
  LegalityCache legality_;
  const Machine& machine_;
  /// Busiest first. The first `busyCount_` are worth searching for.
  std::vector<Nest> nests_;
  std::size_t busyCount_ = 0;
  std::vector<NestPricer> pricers_;
  std::vector<NestChoices> choices_;
};

} // namespace loopswap
