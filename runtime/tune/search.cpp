#include "runtime/tune/search.h"

#include <algorithm>

namespace loopswap::tune {
namespace {

constexpr std::size_t resultsPerProposal = 3;

} // namespace

void Search::suggest(const std::string& schedule) {
  if (!tried_.contains(schedule) && std::ranges::count(suggested_, schedule) == 0)
    suggested_.push_back(schedule);
}

void Search::exclude(const std::string& schedule) {
  tried_.insert(schedule);
  std::erase(suggested_, schedule);
  std::erase_if(ranking_, [&](const auto& each) { return each.schedule == schedule; });
}

void Search::divide(std::size_t index, std::size_t count) {
  if (index == index_ && count == count_) return;
  index_ = index;
  count_ = count;
  ranking_.clear();
  everAsked_ = false;
}

bool Search::wantsProposal() const {
  if (asking_ || spent()) return false;
  if (incomplete_ && ranking_.empty()) return true;
  return !everAsked_ || resultsSinceAsking_ >= (ranking_.empty() ? 1 : resultsPerProposal);
}

void Search::proposalAsked() {
  asking_ = everAsked_ = true;
  resultsSinceAsking_ = 0;
}

void Search::proposed(const std::vector<protocol::Candidate>& candidates, bool incomplete) {
  asking_ = false;
  // A planner whose answers keep bringing nothing must not be asked for ever.
  if (incomplete_) ++unusedProposals_;
  incomplete_ = incomplete;
  everProposed_ |= !candidates.empty() || !incomplete;
  ranking_.clear();
  for (std::size_t place = index_; place < candidates.size(); place += count_)
    if (!tried_.contains(candidates[place].schedule)) ranking_.push_back(candidates[place]);
}

void Search::dropSlowerThan(double ns) {
  std::erase_if(ranking_, [&](const auto& each) { return each.predictedNs > ns; });
}

bool Search::hasNext() const { return !spent() && (!suggested_.empty() || !ranking_.empty()); }

std::string Search::takeNext() {
  std::string schedule = suggested_.empty() ? ranking_.front().schedule : suggested_.front();
  exclude(schedule);
  ++taken_;
  unusedProposals_ = 0;
  incomplete_ = false; // Its result will lead to the next proposal.
  return schedule;
}

void Search::noteResult(bool improved) {
  ++resultsSinceAsking_;
  fruitless_ = improved ? 0 : fruitless_ + 1;
}

void Search::noteDropped() { resultsSinceAsking_ = std::max<std::size_t>(resultsSinceAsking_, 1); }

// The shares divide the variants among them, but each repeats all of the planning.
bool Search::spent() const {
  return taken_ * count_ >= limit_ || fruitless_ * count_ >= patience_ ||
         unusedProposals_ >= patience_;
}

void Search::renewPatience() {
  fruitless_ = unusedProposals_ = 0;
  everAsked_ = false;
}

} // namespace loopswap::tune
