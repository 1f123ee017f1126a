#pragma once

#include "tools/tuner/blocking_worker_client.h"
#include "tools/tuner/captured_call.h"
#include "tools/tuner/progress.h"
#include "tools/tuner/replay_harness.h"
#include "tools/tuner/store_entry_handle.h"
#include "tools/tuner/trial_log.h"

#include <list>

namespace loopswap::tuner {

/// What the searches of all shapes share.
struct SearchContext {
  BlockingWorkerClient& worker;
  jit::Linker& linker;
  dispatch::Host& host;
  Progress& progress;
  std::filesystem::path store;
};

/// The search on replayed calls, for one shape. Each variant is checked against the original and
/// then ranked against the best so far, and the best few meet again in a final. The rules of these
/// comparisons are in runtime/tune/comparison.h. The store is kept up to date throughout.
class DeepSearch {
public:
  /// Both throw std::runtime_error.
  DeepSearch(SearchContext& context, const CapturedCall& call, double seconds);
  SearchStatus run();

private:
  struct Finalist {
    LinkedVariant* variant;
    std::vector<double> times;
  };

  [[nodiscard]] double elapsedNs() const;
  [[nodiscard]] bool mayContinue(double shareOfBudget) const;

  std::vector<std::string> claimNextSchedules();
  void measureOriginal();
  void tryAll(const std::vector<std::string>& schedules);
  void tryOne(protocol::CompiledVariant compiled);
  void rank(LinkedVariant& challenger);
  std::list<Finalist> chooseFinalists();
  void runFinal();

  [[nodiscard]] double originalNs() const;
  [[nodiscard]] const LinkedVariant& winner() const;
  [[nodiscard]] SearchStatus status() const;
  std::vector<std::string> readStore();
  void writeStore(bool finished);

  SearchContext& context_;
  const capture::Capture& capture_;
  dispatch::Nanoseconds start_;
  double budgetNs_;
  StoreEntryHandle storeEntry_;
  ReplayHarness harness_;
  TrialLog trials_;
  std::optional<LinkedVariant> original_;
  /// The fastest variants, in order. The first is the incumbent.
  std::list<LinkedVariant> fastest_;
  /// The schedules that this search has had compiled, with or without success.
  std::set<std::string> attempted_;
  /// Schedules that give the same object are timed only once.
  std::set<std::uint64_t> objectHashes_;
  std::size_t tried_ = 0;
  std::size_t inherited_ = 0;
  bool wasSettled_ = false;
  /// How long earlier runs searched, once the store has been read.
  std::optional<double> earlierNs_;
};

} // namespace loopswap::tuner
