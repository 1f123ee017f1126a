#pragma once

#include "tools/tuner/blocking_worker_client.h"
#include "tools/tuner/captured_call.h"
#include "tools/tuner/frontier.h"
#include "tools/tuner/progress.h"
#include "tools/tuner/replay_harness.h"
#include "tools/tuner/store_entry_handle.h"

#include <list>

namespace loopswap::tuner {

struct Equipment {
  BlockingWorkerClient& workshop;
  jit::Linker& linker;
  dispatch::Host& host;
  Progress& progress;
  std::filesystem::path store;
};

/// Tunes one shape. Each variant is checked against the original and then duels the champion, and
/// the best few meet again in a final. The store is kept up to date throughout.
class DeepSearch {
public:
  /// All of these throw std::runtime_error.
  DeepSearch(Equipment& equipment, const CapturedCall& subject, double seconds);
  Standing run();

private:
  struct Finalist {
    Runner* runner;
    std::vector<double> times;
  };

  [[nodiscard]] double elapsedNs() const;
  [[nodiscard]] bool mayContinue(double share) const;
  void measureOriginal();
  std::vector<std::string> readLedger();
  std::vector<std::string> claimNext();
  void tryAll(const std::vector<std::string>& schedules);
  void tryOne(protocol::CompiledVariant compiled);
  void duel(Runner& challenger);
  std::list<Finalist> chooseFinalists();
  void holdFinal();
  [[nodiscard]] double originalNs() const;
  [[nodiscard]] const Runner& winner() const;
  [[nodiscard]] Standing standing() const;
  void save(bool finished);

  Equipment& equipment_;
  const capture::Capture& capture_;
  dispatch::Nanoseconds start_;
  double budgetNs_;
  StoreEntryHandle ledger_;
  ReplayHarness stage_;
  Frontier frontier_;
  std::optional<Runner> original_;
  /// The fastest variants, in order; the first is the champion.
  std::list<Runner> leaders_;
  std::set<std::string> attempted_;
  std::set<std::uint64_t> objects_;
  std::size_t tried_ = 0;
  std::size_t inherited_ = 0;
  bool wasSettled_ = false;
  double earlierNs_ = -1;
};

} // namespace loopswap::tuner
