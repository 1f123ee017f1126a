// What all parts of the engine share within one process: the services that the engine is given, the
// settings, the trace and the budget. The engine reaches the clock, the worker and the linker only
// through the interfaces here, so tests can run it in a simulated process. Nothing about a single
// shape belongs here.
#pragma once

#include "runtime/dispatch/dispatcher.h"
#include "runtime/engine/config/config.h"
#include "runtime/jit/compiler.h"
#include "runtime/jit/loaded_code.h"
#include "runtime/trace/trace.h"
#include "runtime/tune/budget.h"
#include "runtime/tune/estimate_correction.h"

#include <set>

namespace loopswap::engine {

using dispatch::Nanoseconds;

/// The computer that the process runs on, and the process's place in its job.
struct NodeInfo {
  std::string cpu;
  std::uint32_t processors = 1;
  std::optional<std::uint32_t> rank; ///< Set if an MPI launcher started the process.
  /// For each hardware counter, its name and its cache level, which may be empty.
  std::vector<std::string> counterNames;
  std::vector<std::string> counterLevels;
  /// The levels whose counters are known to count prefetched lines too.
  std::vector<std::string> levelsWithPrefetches;
  std::string counterProblem;
  std::string program; ///< The path of the executable.
  std::uint32_t rankCount = 1;
  /// See `ProcessorLoad::hasIdleProcessor`.
  std::function<bool(std::size_t workerThreads, double workerNs)> hasIdleProcessor =
      [](std::size_t, double) { return true; };

  /// A process outside an MPI job counts as the first rank.
  [[nodiscard]] bool isFirstRank() const { return rank.value_or(0) == 0; }
};

struct Parts {
  dispatch::Host& host;
  dispatch::Dispatcher& dispatcher;
  jit::Compiler& compiler;
  jit::Linker& linker;
  /// Shows a message to the user.
  std::function<void(const std::string&)> complain;
};

struct Swap {
  const protocol::RegionDescriptor* region;
  std::uint64_t call;
  std::string schedule;
};

/// A stored object is used only if it was made under the same identity.
inline std::string identityOf(const jit::Compiler& compiler) {
  return std::string(LOOPSWAP_RELEASE) + "/" + std::to_string(protocol::variantAbiVersion) + "/" +
         compiler.identity();
}

class Context : public Parts {
public:
  /// `origin` is when the application started.
  Context(const Parts& parts, Config config, NodeInfo node, Nanoseconds origin);

  [[nodiscard]] double runNs() const { return static_cast<double>(host.now() - origin); }

  /// Whether the variants' threads leave the worker no processor. Rounds and jobs then take turns.
  [[nodiscard]] bool threadsFillProcessors() const {
    return config.threads > 1 && config.threads >= node.processors;
  }
  /// Whether the worker has competed with those threads since `time`.
  [[nodiscard]] bool workerCompetedSince(Nanoseconds time) const {
    return threadsFillProcessors() && (!workerIdleSince || time < *workerIdleSince);
  }

  /// The user sees only the first warning of each topic. The trace gets each different one.
  void warn(const std::string& topic, const std::string& text,
            std::optional<trace::ShapeId> shape = {});
  [[nodiscard]] bool hasWarned(const std::string& topic) const { return topics_.contains(topic); }

  Config config;
  const NodeInfo node;
  const Nanoseconds origin;
  /// The least time between two readings of the clock.
  const Nanoseconds clockNs;
  const std::string compilerIdentity = identityOf(compiler);
  jit::LoadedCode code;
  trace::Trace trace;
  tune::Budget budget;
  tune::EstimateCorrection correction;
  /// There is no search and there are no rounds, so every shape keeps its incumbent.
  bool paused = false;
  /// The application is exiting. Jobs only complete the trace, or compile for the next run.
  bool exiting = false;
  /// How many variants have given the original's results in verify mode.
  std::size_t verifiedCount = 0;
  /// Empty while the worker runs.
  std::optional<Nanoseconds> workerIdleSince = 0;
  /// How long jobs have waited because no processor was idle.
  double heldBackNs = 0;
  /// The swaps that the application has not yet been told of.
  std::vector<Swap> swaps;

private:
  std::set<std::string> topics_;
  std::string lastWarning_;
};

} // namespace loopswap::engine
