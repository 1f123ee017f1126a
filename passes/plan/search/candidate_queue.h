#pragma once

#include "passes/plan/search/search_space.h"

#include <deque>

namespace loopswap {

/// The order in which candidates are offered, whoever suggested them. Each source of points ranks
/// its own. Their prices cannot be compared, as some rest on measurements and some on the model
/// alone, so the sources take turns. A source is not asked for its points, and no point is checked
/// or priced as a whole, before its turn comes.
class CandidateQueue {
public:
  using Source = std::function<SearchPoints()>;

  /// No schedule in `tried` will be offered. The space must outlive it.
  CandidateQueue(SearchSpace& space, std::set<std::string> tried)
      : space_(space), seen_(std::move(tried)) {}

  /// Its turn comes after those of the sources that were added before.
  void add(Source source) { turns_.push_back({std::move(source)}); }
  /// Puts a point right behind the first candidate, ahead of those put there before.
  void addRunnerUp(SearchPoint& point) { runnersUp_.points.push_front(&point); }

  /// The next legal candidate that has been neither tried nor offered; null if there is none.
  const protocol::Candidate* pop();

private:
  struct Pending {
    Source source; ///< Empty once it has been asked.
    std::deque<SearchPoint*> points;
  };

  const protocol::Candidate* takeFrom(Pending& pending);

  SearchSpace& space_;
  std::set<std::string> seen_;
  std::deque<Pending> turns_;
  Pending runnersUp_;
  bool offeredAny_ = false;
};

} // namespace loopswap
