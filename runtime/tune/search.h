// Which schedule of one shape to compile next, and when to ask the planner again.
#pragma once

#include "protocol/messages.h"

#include <deque>
#include <set>

namespace loopswap::tune {

class Search {
public:
  /// The search ends after `limit` schedules, or after `patience` results in a row without a better
  /// one.
  Search(std::size_t limit, std::size_t patience) : limit_(limit), patience_(patience) {}

  /// Puts a schedule ahead of the planner's.
  void suggest(const std::string& schedule);
  /// Leaves out a schedule that was tried in another run or on another rank.
  void exclude(const std::string& schedule);
  /// Takes only the schedules at every `count`th place of a ranking, from `index`.
  void divide(std::size_t index, std::size_t count);
  [[nodiscard]] std::size_t shareCount() const { return count_; }

  [[nodiscard]] bool wantsProposal() const;
  void proposalAsked();
  /// After an `incomplete` proposal, the planner is asked again if no candidate of it is taken.
  void proposed(const std::vector<protocol::Candidate>& candidates, bool incomplete = false);
  /// Whether the planner has given a candidate, or said that there is none.
  [[nodiscard]] bool everProposed() const { return everProposed_; }
  /// Passes over the candidates that are predicted to take longer, until the next proposal.
  void dropSlowerThan(double ns);

  [[nodiscard]] bool hasNext() const;
  [[nodiscard]] bool nextIsSuggested() const { return hasNext() && !suggested_.empty(); }
  /// Call only if there is a next.
  std::string takeNext();
  void noteResult(bool improved);
  /// A schedule was refused, or gave the same code as another.
  void noteDropped();

  /// There is nothing to compile or ask until another result comes in.
  [[nodiscard]] bool over() const { return !asking_ && !hasNext() && !wantsProposal(); }
  /// How many results in a row have brought nothing better.
  [[nodiscard]] std::size_t fruitlessResults() const { return fruitless_; }
  void renewPatience();

private:
  [[nodiscard]] bool spent() const;

  std::size_t limit_;
  std::size_t patience_;
  std::deque<std::string> suggested_;
  std::deque<protocol::Candidate> ranking_;
  std::set<std::string> tried_{protocol::originalSchedule};
  std::size_t taken_ = 0;
  std::size_t fruitless_ = 0;
  std::size_t unusedProposals_ = 0; ///< Incomplete ones, since a schedule was last taken.
  std::size_t index_ = 0;
  std::size_t count_ = 1;
  bool asking_ = false;
  bool everAsked_ = false; ///< Since the share changed or the patience was renewed.
  bool everProposed_ = false;
  bool incomplete_ = false;
  std::size_t resultsSinceAsking_ = 0;
};

} // namespace loopswap::tune
