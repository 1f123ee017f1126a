#pragma once

#include "tools/tuner/blocking_worker_client.h"
#include "tools/tuner/captured_call.h"
#include "tools/tuner/progress.h"
#include "tools/tuner/replay_ranking.h"
#include "tools/tuner/search_scheduler.h"
#include "tools/tuner/store_entry_handle.h"
#include "tools/tuner/trial_log.h"

#include <deque>

namespace loopswap::tuner {

/// What the searches of all shapes share.
struct SearchContext {
  std::filesystem::path worker;
  /// A client of `serveOriginals` (region_code.h).
  BlockingWorkerClient& originalCompiler;
  jit::Linker& linker;
  dispatch::Host& host;
  Progress& progress;
  std::filesystem::path store;
};

/// The search on replayed calls, for one shape. In each turn it has a batch of schedules planned
/// and compiled, checks each variant against the original, ranks it, and brings the store up to
/// date. Each shape has a worker of its own, which can be suspended or ended without harm to the
/// others.
class DeepSearch {
public:
  DeepSearch(SearchContext& context, const CapturedCall& call);

  /// Leaves the report's `tookNs` to the caller. Throws std::runtime_error.
  TurnReport take(const ShapeTurn& turn);
  /// Call this before the turns of other shapes. See BlockingWorkerClient::keepSuspended.
  void keepSuspended();
  /// Frees the data and the worker. A later turn opens them again.
  void close();
  /// Stores the outcome and gives it, or none if time ran out before there was one.
  std::optional<SearchStatus> finish();
  /// What was under way when a turn last ran out of time.
  [[nodiscard]] const std::string& whyUnfinished() const { return whyUnfinished_; }

private:
  void search(const ShapeTurn& turn, const TimeLimit& limit, TurnReport& report);
  void loadData(const TimeLimit& limit);
  bool openHarness(const ShapeTurn& turn, const TimeLimit& limit);
  void compileBatch(const TimeLimit& limit);
  void claimNextSchedules(const TimeLimit& limit);
  void tryCompiled(const ShapeTurn& turn, const TimeLimit& limit);
  bool tryOne(const protocol::CompiledVariant& compiled, const ShapeTurn& turn,
              const TimeLimit& limit);

  [[nodiscard]] double originalNs() const;
  [[nodiscard]] const LinkedVariant& winner() const;
  [[nodiscard]] SearchStatus status() const;
  std::optional<store::Entry> readStore();
  void writeStore(bool finished);

  SearchContext& context_;
  const CapturedCall& call_;
  const capture::Capture& capture_;
  StoreEntryHandle storeEntry_;
  std::optional<BlockingWorkerClient> worker_;
  protocol::Bytes originalObject_;
  std::optional<ReplayHarness> harness_;
  bool harnessHasLearned_ = false;
  double dispatchNs_ = 0;
  std::optional<ReplayRanking> ranking_;
  TrialLog trials_;
  /// What a turn had no time for waits here for the next one.
  std::vector<std::string> toCompile_;
  std::deque<protocol::CompiledVariant> toTry_;
  /// The schedules that this search has queued to be compiled, and those that it is done with.
  std::set<std::string> queued_;
  std::set<std::string> attempted_;
  /// Schedules that give the same object are timed only once.
  std::set<std::uint64_t> objectHashes_;
  std::size_t tried_ = 0;
  std::size_t inherited_ = 0;
  bool exhausted_ = false;
  bool wasSettled_ = false;
  /// How long earlier runs searched, once the store has been read.
  std::optional<double> earlierNs_;
  double spentNs_ = 0;
  std::string whyUnfinished_;
};

} // namespace loopswap::tuner
