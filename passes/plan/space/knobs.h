// The search space is declared here, as knobs. A knob is one way to change a candidate, and the
// candidates that one turn of a knob gives are its neighbours. Live tuning, feedback from measured
// misses and `loopswap tune` all take their neighbours from these two tables.
//
// A knob only lists changes. The search checks that they are legal, prices them, and ranks them. So
// a new knob is one entry in nest_knobs.cpp or schedule_knobs.cpp; see docs/transformations.md.
#pragma once

#include "passes/cache/analytic/calibrate.h"
#include "passes/cost/estimate_time.h"
#include "passes/plan/space/nest_config.h"

#include <functional>

namespace loopswap {

/// What a knob of a nest may look at, and where it puts the neighbours.
struct NestVariation {
  const NestConfig& config;
  const Nest& nest;
  const Machine& machine;
  Names order = config.orderIn(nest);
  std::vector<NestConfig> neighbours;

  [[nodiscard]] const NestLoop& innermost() const { return nest.loop(order.back()); }
  /// Adds a changed copy of `config`, unless that is too large for the registers or the loops.
  void add(const std::function<void(NestConfig&)>& change);
};

/// Changes the configuration of one nest. Every search turns these.
struct NestKnob {
  /// The model errs alike on all settings of a family, so the search tries one setting of each
  /// family before a second of any.
  std::string_view family;
  std::function<void(NestVariation&)> vary;
  /// Its settings take their turn by price only, with no place kept for the family.
  bool seldomMatters = false;
  /// The model cannot see its effect. So no setting is dropped for its price, and one is the first
  /// neighbour to be timed.
  bool needsMeasuring = false;
};

/// What a knob of a schedule may look at, and where it puts the neighbours.
struct ScheduleVariation {
  /// `finished` is the tree that the schedule gives, and `misses` are predicted for that.
  ScheduleVariation(const Schedule& varied, const Tree& finished, const MissPrediction& misses);

  void append(const Schedule& commands);

  const Schedule& schedule;
  NameSupply names;
  /// The sequential loops around the busiest statement, outermost first.
  LoopHandles loops;
  /// The array whose reads miss most.
  std::optional<std::string> worstArray;
  std::vector<Schedule> neighbours;
};

/// Changes the commands of a measured schedule, wherever that came from.
struct ScheduleKnob {
  /// It is turned when measured misses show this cause. With none, an exhaustive search turns it.
  std::optional<Cause> remedyFor;
  std::function<void(ScheduleVariation&)> vary;
};

/// Of neighbours with the same price, those of an earlier knob come first.
std::vector<NestKnob> nestKnobs();
std::vector<ScheduleKnob> scheduleKnobs();

struct Knobs {
  std::vector<NestKnob> ofNests = nestKnobs();
  std::vector<ScheduleKnob> ofSchedules = scheduleKnobs();
};

} // namespace loopswap
