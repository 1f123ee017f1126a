#include "passes/plan/search/make_candidate.h"

#include "passes/plan/space/nests.h"

#include <algorithm>

namespace loopswap {
namespace {

bool restsOnGuesses(const Tree& tree, const MissPrediction& misses) {
  bool guesses = std::ranges::any_of(misses.references, &ReferencePrediction::indirect);
  forEachNode(tree.body, [&](const NodePtr& node) {
    guesses |= node->loop() != nullptr && !isCounted(*node->loop());
  });
  return guesses;
}

} // namespace

protocol::Candidate makeCandidate(const Tree& finished, const Schedule& schedule,
                                  const Machine& machine) {
  return makeCandidate(finished, schedule, machine,
                       predictMisses(finished, machine.caches, machine.inputs));
}

protocol::Candidate makeCandidate(const Tree& finished, const Schedule& schedule,
                                  const Machine& machine, const MissPrediction& misses) {
  protocol::Candidate candidate{.schedule = printSchedule(schedule),
                                .predictedNs = estimateTime(finished, misses, machine),
                                .predictedMisses = misses.byLevel(),
                                .predictedMissesByLine = misses.byLine(),
                                .isGuessed = restsOnGuesses(finished, misses),
                                .correction = machine.correction};
  for (const Loop* loop : busiestLoops(finished)) {
    if (loop->kind == LoopKind::Vector)
      candidate.vectorWidth = static_cast<std::uint32_t>(iterationsOf(*loop, {}).count());
    if (!isLaneLoop(*loop))
      candidate.loopOrder += (candidate.loopOrder.empty() ? "" : " ") + loop->counter;
  }
  return candidate;
}

} // namespace loopswap
