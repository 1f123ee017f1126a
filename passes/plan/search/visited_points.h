// The search. Explorer finds where to start, LocalSearch and Feedback find where to go on, and
// CandidateQueue puts what they find in one order. All of them work on the points that are kept
// here. A point is cheap, since NestScheduler and NestPricer price it nest by nest. It becomes a
// candidate, checked and priced as a whole, only in `VisitedPoints::candidateAt`.
#pragma once

#include "passes/plan/search/nest_scheduler.h"

#include <list>

namespace loopswap {

/// A schedule that the search has come across. Most are never offered, so the legality and the
/// price of the whole are found only when `VisitedPoints::candidateAt` is asked.
struct SearchPoint {
  /// Null if a knob of a schedule made it. Then `schedule` stands in place of `config`.
  NestScheduler* form = nullptr;
  FormConfig config;
  Schedule schedule;

  bool examined = false;
  /// Empty if it proved illegal, or its legality unknown.
  std::optional<protocol::Candidate> candidate;
  /// The candidate's time if only the first level missed.
  double nsIfCached = 0;
};

using SearchPoints = std::vector<SearchPoint*>;

/// The part of one region's search space that has been visited. It owns the forms and the points,
/// turns the knobs, and makes candidates of points. Which points to visit is up to its users.
class VisitedPoints {
public:
  /// The tree, its dependences and the log must outlive it.
  VisitedPoints(const Tree& tree, const Dependences& dependences, Machine machine, Knobs knobs,
                RefusalLog& refusals);
  VisitedPoints(const VisitedPoints&) = delete;
  VisitedPoints& operator=(const VisitedPoints&) = delete;

  [[nodiscard]] const Machine& machine() const { return machine_; }
  /// Prices that are known stay as they are.
  void setCaches(const CacheGeometry& caches) { machine_.caches = caches; }

  /// Throws if the restructuring does not apply.
  NestScheduler& addForm(const Schedule& restructuring);
  /// Cheapest first, and in the given order among equals.
  SearchPoints addPoints(NestScheduler& form, std::vector<FormConfig> configs);

  /// Along the knobs of nests, cheapest first.
  SearchPoints nestNeighboursOf(const SearchPoint& point);
  /// Along the knobs of schedules that are a remedy for `cause`, or for none. They have no price.
  SearchPoints scheduleNeighboursOf(const std::string& schedule, std::optional<Cause> cause);

  /// Null if it cannot be offered. The reason then goes to the log.
  const protocol::Candidate* candidateAt(SearchPoint& point);
  /// The point of a form that gave a candidate with this text, or null.
  [[nodiscard]] SearchPoint* find(const std::string& schedule) const;

  /// How many schedules `find` knows.
  [[nodiscard]] std::size_t knownCount() const { return bySchedule_.size(); }

  /// Its legality is not checked, so it is only for predictions. Throws if it does not apply.
  const Tree& finishedTree(const std::string& schedule);

private:
  bool takeOverFromTwin(SearchPoint& point) const;
  std::optional<Tree> finish(SearchPoint& point);

  const Tree& tree_;
  const Dependences& dependences_;
  Machine machine_;
  Knobs knobs_;
  RefusalLog& refusals_;
  std::list<NestScheduler> forms_;
  std::list<SearchPoint> points_;
  std::map<std::string, SearchPoint*> bySchedule_;
  std::map<std::pair<std::string, std::optional<Cause>>, SearchPoints> scheduleNeighbours_;
  std::map<std::string, Tree> finishedTrees_;
};

} // namespace loopswap
