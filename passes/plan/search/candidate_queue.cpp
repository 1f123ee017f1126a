#include "passes/plan/search/candidate_queue.h"

#include <utility>

namespace loopswap {

const protocol::Candidate* CandidateQueue::takeFrom(Pending& pending, const Deadline& deadline) {
  if (deadline.hasPassed()) return nullptr;
  if (pending.source)
    for (SearchPoint* point : std::exchange(pending.source, {})()) pending.points.push_back(point);
  while (!pending.points.empty() && !deadline.hasPassed()) {
    SearchPoint& point = *pending.points.front();
    pending.points.pop_front();
    if (point.form == nullptr && seen_.contains(printSchedule(point.schedule))) continue;
    const protocol::Candidate* candidate = visited_.candidateAt(point);
    if (candidate != nullptr && seen_.insert(candidate->schedule).second) return candidate;
  }
  return nullptr;
}

const protocol::Candidate* CandidateQueue::pop(const Deadline& deadline) {
  const protocol::Candidate* next = offeredAny_ ? takeFrom(runnersUp_, deadline) : nullptr;
  while (next == nullptr && !turns_.empty()) {
    next = takeFrom(turns_.front(), deadline);
    if (next != nullptr) turns_.push_back(std::move(turns_.front()));
    turns_.pop_front();
  }
  if (next == nullptr) next = takeFrom(runnersUp_, deadline);
  offeredAny_ |= next != nullptr;
  return next;
}

} // namespace loopswap
