// What the engine is given, and what its sessions share.
#pragma once

#include "runtime/dispatch/dispatcher.h"
#include "runtime/engine/calling_threads.h"
#include "runtime/engine/code_keeper.h"
#include "runtime/engine/config.h"
#include "runtime/jit/compiler.h"
#include "runtime/trace/trace.h"
#include "runtime/tune/budget.h"

#include <limits>
#include <set>

namespace loopswap::engine {

using dispatch::Nanoseconds;

struct NodeInfo {
  std::string cpu;
  std::uint32_t processors = 1;
  std::optional<std::uint32_t> rank; ///< If an MPI launcher started the process.
  /// For each hardware counter, its name and its cache level, which may be empty.
  std::vector<std::string> counterNames;
  std::vector<std::string> counterLevels;
  /// The levels whose counters are known to count prefetched lines too.
  std::vector<std::string> levelsWithPrefetches;
  std::string counterProblem;
  std::string program; ///< The path of the executable.
  std::uint32_t rankCount = 1;
  /// As in ProcessorLoad.
  std::function<bool(std::size_t workerThreads, double workerNs)> hasIdleProcessor =
      [](std::size_t, double) { return true; };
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

inline std::string identityOf(const jit::Compiler& compiler) {
  return std::string(LOOPSWAP_RELEASE) + "/" + std::to_string(protocol::variantAbiVersion) + "/" +
         compiler.identity();
}

/// The least time between two readings of the clock.
inline Nanoseconds clockCostNs(dispatch::Host& host) {
  Nanoseconds least = std::numeric_limits<Nanoseconds>::max();
  for (int trial = 0; trial < 16; ++trial) {
    const Nanoseconds start = host.now();
    least = std::min(least, host.now() - start);
  }
  return least;
}

struct Context : Parts {
  Context(const Parts& parts, Config config, NodeInfo machine, Nanoseconds origin)
      : Parts(parts), config(std::move(config)), machine(std::move(machine)), origin(origin),
        code(linker, dispatcher.seats()), trace([this] { return host.now(); }, origin),
        budget(this->config.budgetShare) {}

  [[nodiscard]] double runNs() const { return static_cast<double>(host.now() - origin); }

  /// The variants' threads leave the worker no processor, so that trials and jobs must take turns.
  [[nodiscard]] bool crowded() const {
    return config.threads > 1 && config.threads >= machine.processors;
  }
  /// Whether the worker has competed with those threads since then.
  [[nodiscard]] bool competedSince(Nanoseconds time) const {
    return crowded() && (!workerIdleSince || time < *workerIdleSince);
  }

  /// The user sees only the first warning of each topic. The trace has each different one.
  void warn(const std::string& topic, const std::string& text,
            std::optional<trace::ShapeId> shape = {}) {
    if (std::exchange(lastWarning, text) != text) trace.note("warning", text, shape);
    if (warned.insert(topic).second) complain(text);
  }

  Config config;
  NodeInfo machine;
  Nanoseconds origin;
  Nanoseconds clockNs = clockCostNs(host);
  std::size_t verifiedCount = 0; ///< Of variants that gave the original's results in verify mode.
  /// Stored objects are used only if they were made under the same one.
  std::string compilerIdentity = identityOf(compiler);
  CodeKeeper code;
  trace::Trace trace;
  tune::Budget budget;
  /// No search and no trials; every shape keeps its incumbent.
  bool paused = false;
  /// The application is exiting, and only the trace is being completed.
  bool closing = false;
  std::optional<Nanoseconds> workerIdleSince = 0;
  std::vector<Swap> swaps; ///< Not yet reported to the application.
  std::map<const dispatch::Region*, CallingThreads> callingThreads;
  std::set<std::string> warned;
  std::string lastWarning;
};

} // namespace loopswap::engine
