#pragma once

#include "passes/plan/search/visited_points.h"

#include <deque>

namespace loopswap {

/// The order in which candidates are offered, whoever suggested them. Each source of points ranks
/// its own. Their prices cannot be compared, as some rest on measurements and some on the model
/// alone, so the sources take turns. A source is not asked for its points, and no point is checked
/// or priced as a whole, before its turn comes.
class CandidateQueue {
public:
  using Source = std::function<SearchPoints()>;

  /// No schedule in `tried` will be offered. `visited` must outlive it.
  CandidateQueue(VisitedPoints& visited, std::set<std::string> tried)
      : visited_(visited), seen_(std::move(tried)) {}

  /// Its turn comes after those of the sources that were added before.
  void add(Source source) { turns_.push_back({std::move(source)}); }
  /// Puts a point right behind the first candidate, ahead of those put there before.
  void addRunnerUp(SearchPoint& point) { runnersUp_.points.push_front(&point); }

  /// The next legal candidate that has been neither tried nor offered. Null if there is none, or if
  /// the deadline passes before one is found.
  const protocol::Candidate* pop(const Deadline& deadline);

private:
  struct Pending {
    Source source; ///< Empty once it has been asked.
    std::deque<SearchPoint*> points;
  };

  const protocol::Candidate* takeFrom(Pending& pending, const Deadline& deadline);

  VisitedPoints& visited_;
  std::set<std::string> seen_;
  std::deque<Pending> turns_;
  Pending runnersUp_;
  bool offeredAny_ = false;
};

} // namespace loopswap
