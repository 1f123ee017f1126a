#pragma once

#include "passes/plan/nest_search.h"
#include "protocol/messages.h"

#include <list>

namespace loopswap {

/// What the model says of a finished tree.
protocol::Candidate describeCandidate(const Tree& finished, const Schedule& schedule,
                                      const Machine& machine);

/// Proposes schedules for one tree: first different ways to run it, best predicted first, and then
/// small changes to whichever was measured fastest. The order depends on nothing else.
class Planner {
public:
  /// The tree and its dependences must outlive it.
  Planner(const Tree& tree, const Dependences& dependences, Machine machine);
  Planner(const Planner&) = delete;
  Planner& operator=(const Planner&) = delete;

  /// At most `limit` schedules that are not among the measured ones.
  std::vector<protocol::Candidate> propose(const std::vector<protocol::Measurement>& measurements,
                                           std::size_t limit);

  /// Plans again for other caches. Earlier schedules can still be refined.
  void recalibrate(const CacheGeometry& caches);
  /// Conflict misses were measured: from now on candidates that pack are offered first, whatever
  /// the model thinks of them.
  void preferPacking() { prefersPacking_ = true; }
  [[nodiscard]] const Machine& machine() const { return machine_; }

private:
  struct Option {
    NestSearch* search = nullptr;
    PricedRecipes priced;
    /// Filled when it is first about to be proposed; with no schedule if it proves unusable.
    std::optional<protocol::Candidate> candidate;
    double cachedNs = 0; ///< With `candidate`: its time if only the first level missed.
    std::optional<std::vector<Option*>> neighbours;
  };

  void explore();
  void addStarts(const Schedule& restructuring);
  void correctLeaders(std::span<Option* const> starts);
  bool waitsForMemory();
  std::vector<Option*> adopt(NestSearch& search, std::vector<PricedRecipes> found);
  const protocol::Candidate& candidateOf(Option& option);
  const std::vector<Option*>& neighboursOf(Option& option);
  std::vector<Option*> refinementsOf(Option& measured);
  std::vector<Option*> climbFrom(Option& start);

  const Tree& tree_;
  const Dependences& dependences_;
  Machine machine_;
  std::list<NestSearch> searches_;
  std::list<Option> options_;
  std::vector<Option*> starts_;
  std::map<std::string, Option*> bySchedule_;
  const Option* widthProbed_ = nullptr;
  bool prefersPacking_ = false;
};

} // namespace loopswap
