#pragma once

#include "runtime/dispatch/hazard_slots.h"
#include "runtime/jit/linker.h"
#include "tools/tuner/replay_data.h"

namespace loopswap::tuner {

/// A variant, or the original, linked into this process.
struct LinkedVariant {
  LinkedVariant(protocol::CompiledVariant compiled, jit::Linker& linker);

  [[nodiscard]] const std::string& schedule() const { return compiled.candidate.schedule; }

  protocol::CompiledVariant compiled;
  std::unique_ptr<jit::Code> code;
  dispatch::Variant dispatchable;
  /// The best estimate so far of a call's time.
  double ns = 0;
};

enum class CheckResult : std::uint8_t { Right, Wrong, TooSlow };

/// Runs one captured call over and over, each time from the same data, to check variants and to
/// sample their times.
class ReplayHarness {
public:
  /// `bytes` holds the contents of the capture's extents. Throws std::runtime_error.
  ReplayHarness(const capture::Capture& capture, const protocol::Bytes& bytes,
                dispatch::Host& host);

  /// Runs the original to learn the right results, and sets its `ns`. Call this first. If that
  /// takes over `limitNs`, it returns false, and the harness is of no more use. Throws
  /// std::runtime_error if the original faults.
  [[nodiscard]] bool learnFrom(LinkedVariant& original, double limitNs);
  /// Compares the results of one call with the original's, and sets the variant's `ns`.
  CheckResult check(LinkedVariant& variant, double limitNs);
  /// Takes one sample of the time of a variant that was right. Short calls are repeated.
  double time(LinkedVariant& variant);
  /// What a variant must win back in each call, since the original runs without it.
  [[nodiscard]] double dispatchNs() const { return dispatchNs_; }

private:
  struct Call;
  Call call(LinkedVariant& variant, double limitNs);
  bool overwritesUnread(LinkedVariant& original, double limitNs);

  ReplayData data_;
  dispatch::Host& host_;
  std::uint32_t threads_;
  std::unique_ptr<dispatch::HazardSlots> hazardSlots_;
  std::int64_t stepCount_;
  double dispatchNs_;
  protocol::Bytes floatEnvironment_;
  /// Restoring an output leaves it in the caches, which hides what its stores cost. So data is not
  /// restored between timings if the call overwrites all that it changes without reading it.
  bool restoresBeforeTiming_ = true;
};

} // namespace loopswap::tuner
