// The planner decides which schedules of a region are worth compiling and timing. The model prunes,
// measured misses check the model, and measured time picks the winner.
//
// - space/ says what can be decided: a nest's configuration, and the knobs that change it.
// - generators/ suggest where to start: stages that restructure the region into other forms, and
//   configurations for each nest of a form.
// - search/ checks and prices those suggestions (Explorer, NestScheduler, NestPricer), turns knobs
//   around the fastest measured schedules (LocalSearch), reacts to measured misses (Feedback), and
//   puts all that they find in one order (CandidateQueue). VisitedPoints makes the candidates.
//
// Live tuning and `loopswap tune` use the same planner, and differ only in when the search ends.
// Work is done when a proposal needs it, in steps, so the planner can stop at any time.
#pragma once

#include "passes/plan/search/candidate_queue.h"
#include "passes/plan/search/explorer.h"
#include "passes/plan/search/feedback.h"
#include "passes/plan/search/local_search.h"

#include <limits>

namespace loopswap {

struct PlannerOptions {
  Knobs knobs;
  /// The processor time that one step may spend on analysis. Its result is then unknown.
  double stepSeconds = EffortLimit::defaultSeconds;
  /// The tree is a run of nests, which are also tuned one by one. Only what they gain from running
  /// together is worth proposing.
  bool isRun = false;
};

struct PlanRequest {
  /// A proposal of under three candidates is wanted soon, so it does without the second sweep, and
  /// the model turns no knobs by itself.
  std::size_t limit = 1;
  protocol::SearchDepth depth = protocol::SearchDepth::Live;
  /// The processor time for finding starts. Unless the proposal is wanted soon, as much again may
  /// go to the candidates after the first. The next proposal goes on from there.
  double seconds = 4;
  /// Until the first sweep has ended, a candidate is offered only if it is predicted to take less.
  /// Compiling a poor one would cost more than finding a better one does.
  double draftLimitNs = std::numeric_limits<double>::infinity();
};

/// Proposes schedules for one tree: first different ways to run it, best predicted first, and then
/// small changes to whichever was measured fastest. Unless time runs out, the order depends on
/// nothing else.
class Planner {
public:
  /// The tree and its dependences must outlive it.
  Planner(const Tree& tree, const Dependences& dependences, Machine machine,
          PlannerOptions options = {});
  Planner(const Planner&) = delete;
  Planner& operator=(const Planner&) = delete;

  /// Schedules that are not among the measured ones. A measurement with no time stands for a
  /// schedule that was tried in vain.
  protocol::Proposal propose(const std::vector<protocol::Measurement>& measurements,
                             const PlanRequest& request);

  [[nodiscard]] bool hasEndedFirstSweep() const {
    return explorer_->hasEnded(Explorer::Sweep::First);
  }
  /// As measurements have corrected it.
  [[nodiscard]] const Machine& machine() const { return visited_.machine(); }

private:
  using Measurements = std::vector<protocol::Measurement>;

  bool adoptCaches(const CacheGeometry& caches);
  [[nodiscard]] std::multimap<double, SearchPoint*> measuredPoints(const Measurements& all) const;
  void addLiveSources(CandidateQueue& queue, const Measurements& measurements, bool mayClimb);
  protocol::Proposal nextCandidates(const Measurements& measurements, const PlanRequest& request,
                                    const Deadline& deadline, const Deadline& lastMoment);

  bool isRun_;
  RefusalLog refusals_;
  VisitedPoints visited_;
  /// It starts anew when the caches prove to be other than assumed.
  std::unique_ptr<Explorer> explorer_;
  LocalSearch localSearch_;
  Feedback feedback_;
};

} // namespace loopswap
