#include "runtime/engine/storage/rank_sharing.h"

namespace loopswap::engine {
namespace {

/// With more ranks than this, several try the same candidates.
constexpr std::size_t maxShares = 16;

} // namespace

void RankSharing::divide(std::size_t index, std::size_t count) {
  count = std::min(count, maxShares);
  peersAreSearching_ = count > 1;
  // A share that grows has candidates that nobody has tried.
  const bool grew = count < jobs_.candidates().shareCount();
  jobs_.candidates().divide(index % count, count);
  if (grew && jobs_.workerUsed()) liveSearch_.reopen("fewer ranks share the search");
}

bool RankSharing::learn(const store::Entry& pooled, std::uint32_t rank) {
  // Without an idle processor a search may never settle, and this rank may never afford the worker.
  const bool isUseful = pooled.settled || !pooled.winner.object.empty();
  if (jobs_.untouched() && isUseful && record_.passes(pooled.description.guard))
    store_.restore(pooled, Origin::Peer);
  const std::optional<store::Entry> own = store_.toEntry();
  if (!own || store::nameOf(*own) != store::nameOf(pooled)) return false;
  if (const auto place = std::ranges::find(pooled.ranks, rank); place != pooled.ranks.end())
    divide(place - pooled.ranks.begin(), pooled.ranks.size());
  if (pooled.settled) peersAreSearching_ = false;

  tune::Search& candidates = jobs_.candidates();
  // What others have measured may lead the planner to new candidates for this rank.
  if (jobs_.workerUsed() && pooled.measurements.size() > timings_.measurements().size()) {
    candidates.noteDropped();
    if (progress_.phase() == Phase::Settled && !candidates.over())
      progress_.enter(Phase::Searching, "other ranks have results");
  }
  timings_.inherit(pooled.measurements);
  for (const protocol::Measurement& measurement : pooled.measurements)
    candidates.exclude(measurement.schedule);
  if (pooled.originalNs > 0) liveSearch_.skipRecallOfOriginal();
  if (pooled.winnerNs > 0) adoptWinner(pooled.winner);
  return true;
}

void RankSharing::adoptWinner(const protocol::CompiledVariant& winner) {
  try {
    const VariantId id = variants_.addCompared(winner, Origin::Peer);
    if (id != variants_.incumbent()) jobs_.candidates().noteResult(true);
    crossRun_.cancelComparison();
    progress_.install(id, nameOf(Origin::Peer));
  } catch (const std::runtime_error& error) {
    context_.trace.note("warning", std::string("cannot link a peer's winner: ") + error.what(),
                        record_.id());
  }
}

} // namespace loopswap::engine
