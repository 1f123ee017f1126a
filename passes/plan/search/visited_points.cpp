#include "passes/plan/search/visited_points.h"

#include "passes/plan/search/make_candidate.h"
#include "passes/transform/apply_schedule.h"

#include <algorithm>
#include <utility>

namespace loopswap {

VisitedPoints::VisitedPoints(const Tree& tree, const Dependences& dependences, Machine machine,
                             Knobs knobs, RefusalLog& refusals)
    : tree_(tree), dependences_(dependences), machine_(std::move(machine)),
      knobs_(std::move(knobs)), refusals_(refusals) {}

NestScheduler& VisitedPoints::addForm(const Schedule& restructuring) {
  return forms_.emplace_back(tree_, restructuring, dependences_, machine_, refusals_);
}

SearchPoints VisitedPoints::addPoints(NestScheduler& form, std::vector<FormConfig> configs) {
  SearchPoints added;
  for (FormConfig& config : configs) {
    SearchPoint& point = points_.emplace_back(SearchPoint{&form, std::move(config)});
    added.insert(
        std::ranges::upper_bound(added, point.config.ns, {},
                                 [](const SearchPoint* other) { return other->config.ns; }),
        &point);
  }
  return added;
}

SearchPoints VisitedPoints::nestNeighboursOf(const SearchPoint& point) {
  NestScheduler& form = *point.form;
  std::vector<FormConfig> configs;
  refusals_.attempt(form.restructuring(),
                    [&] { configs = form.neighbours(point.config, knobs_.ofNests); });
  return addPoints(form, std::move(configs));
}

SearchPoints VisitedPoints::scheduleNeighboursOf(const std::string& schedule,
                                                 std::optional<Cause> cause) {
  const auto [entry, isNew] = scheduleNeighbours_.try_emplace({schedule, cause});
  SearchPoints& neighbours = entry->second;
  if (!isNew) return neighbours;
  Schedule commands;
  refusals_.attempt(commands, [&] {
    commands = parseSchedule(schedule);
    const Tree& finished = finishedTree(schedule);
    ScheduleVariation variation(commands, finished,
                                predictMisses(finished, machine_.caches, machine_.inputs));
    for (const ScheduleKnob& knob : knobs_.ofSchedules)
      if (knob.remedyFor == cause) knob.vary(variation);
    for (Schedule& neighbour : variation.neighbours)
      neighbours.push_back(&points_.emplace_back(SearchPoint{.schedule = std::move(neighbour)}));
  });
  return neighbours;
}

/// Sets the point's schedule, and gives its finished tree if it is legal.
std::optional<Tree> VisitedPoints::finish(SearchPoint& point) {
  if (point.form == nullptr) return applySchedule(tree_, dependences_, point.schedule);
  point.schedule = point.form->restructuring();
  std::optional<Schedule> legal = point.form->legalScheduleFor(point.config);
  if (!legal) return std::nullopt;
  point.schedule = *legal;
  const Schedule commands(legal->begin() + std::ssize(point.form->restructuring()), legal->end());
  std::vector<Error> dropped;
  Tree finished = arrangeStorageWherePossible(reorderLoops(point.form->tree(), commands),
                                              point.schedule, &dropped);
  for (const Error& error : dropped) refusals_.note(*legal, error);
  return finished;
}

/// A form's draft and its finished starts often share a schedule.
bool VisitedPoints::takeOverFromTwin(SearchPoint& point) const {
  const std::optional<Schedule> schedule =
      point.form != nullptr ? point.form->scheduleFor(point.config) : std::nullopt;
  const SearchPoint* twin = schedule ? find(printSchedule(*schedule)) : nullptr;
  if (twin == nullptr) return false;
  point.schedule = twin->schedule;
  point.candidate = twin->candidate;
  point.nsIfCached = twin->nsIfCached;
  return true;
}

const protocol::Candidate* VisitedPoints::candidateAt(SearchPoint& point) {
  if (!std::exchange(point.examined, true) && !takeOverFromTwin(point))
    refusals_.attempt(point.schedule, [&] {
      const std::optional<Tree> finished = finish(point);
      if (!finished) return;
      MissPrediction misses = predictMisses(*finished, machine_.caches, machine_.inputs);
      point.candidate = makeCandidate(*finished, point.schedule, machine_, misses);
      std::fill(misses.levels.begin() + 1, misses.levels.end(), LevelPrediction{});
      misses.tlb = {};
      point.nsIfCached = estimateTime(*finished, misses, machine_);
      if (point.form != nullptr) bySchedule_.try_emplace(point.candidate->schedule, &point);
    });
  return point.candidate ? &*point.candidate : nullptr;
}

SearchPoint* VisitedPoints::find(const std::string& schedule) const {
  const auto known = bySchedule_.find(schedule);
  return known != bySchedule_.end() ? known->second : nullptr;
}

const Tree& VisitedPoints::finishedTree(const std::string& schedule) {
  if (const auto known = finishedTrees_.find(schedule); known != finishedTrees_.end())
    return known->second;
  const Schedule commands = parseSchedule(schedule);
  Tree finished = arrangeStorage(reorderLoops(tree_, commands), commands);
  return finishedTrees_[schedule] = std::move(finished);
}

} // namespace loopswap
