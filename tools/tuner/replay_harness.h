#pragma once

#include "runtime/dispatch/hazard_slots.h"
#include "runtime/jit/linker.h"
#include "tools/tuner/replay.h"

namespace loopswap::tuner {

/// A variant that can run.
struct Runner {
  Runner(protocol::CompiledVariant compiled, jit::Linker& linker);

  [[nodiscard]] const std::string& schedule() const { return compiled.candidate.schedule; }

  protocol::CompiledVariant compiled;
  std::unique_ptr<jit::Code> code;
  dispatch::Variant variant;
  /// The time of a call, as best known.
  double ns = 0;
};

enum class Verdict : std::uint8_t { Right, Wrong, TooSlow };

/// Runs one captured call over and over, each time from the same data.
class ReplayHarness {
public:
  ReplayHarness(const capture::Capture& capture, protocol::Bytes data, dispatch::Host& host);

  /// Call first. Sets `original.ns`. Throws std::runtime_error if it does not return in time.
  void learnFrom(Runner& original, double limitNs);
  /// Compares one call's results with the original's, and sets `runner.ns`.
  Verdict check(Runner& runner, double limitNs);
  /// One sample of the time of a runner that was right. Short calls are repeated.
  double time(Runner& runner);
  /// What a variant must win back.
  [[nodiscard]] double dispatchNs() const { return dispatchNs_; }

private:
  struct Call;
  Call call(Runner& runner, double limitNs);
  bool overwritesUnread(Runner& original, double limitNs);

  Replay replay_;
  dispatch::Host& host_;
  std::uint32_t threads_;
  std::unique_ptr<dispatch::HazardSlots> seats_;
  std::int64_t stepCount_;
  double dispatchNs_;
  protocol::Bytes floatEnvironment_;
  /// Restoring an output leaves it in the caches, which hides what its stores cost.
  bool rewindsToTime_ = true;
};

} // namespace loopswap::tuner
