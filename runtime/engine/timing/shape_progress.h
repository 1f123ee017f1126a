// How far a shape has come: its phase, and the variant that runs its calls. Each change is made
// known to callers and to the trace from here.
#pragma once

#include "runtime/engine/shape/caller_gate.h"
#include "runtime/engine/timing/round_runner.h"

namespace loopswap::engine {

enum class Phase : std::uint8_t {
  Searching,
  Suspended, ///< It runs the stored winner of a search that was cut short, and may be resumed.
  Settled,
  Closed, ///< It was refused, and nothing more can be done.
};

class ShapeProgress {
public:
  ShapeProgress(Context& context, const ShapeRecord& record, VariantTable& variants,
                RoundRunner& rounds, CallerGate& gate)
      : context_(context), record_(record), variants_(variants), rounds_(rounds), gate_(gate) {}

  [[nodiscard]] Phase phase() const { return phase_; }
  [[nodiscard]] bool isSearching() const { return phase_ == Phase::Searching; }
  [[nodiscard]] bool isUnfinished() const { return isSearching() || phase_ == Phase::Suspended; }
  /// Writes the phase to the trace. Any phase but Searching also releases a waiting caller.
  void enter(Phase phase, const std::string& reason);
  /// Changes the phase and nothing else.
  void enterSilently(Phase phase) { phase_ = phase; }
  void closeIfRefused();

  /// Makes a variant the incumbent without a comparison. `reason` is for the trace.
  void install(VariantId id, const std::string& reason);
  /// The tournament has replaced `from`. Has callers run the new incumbent.
  void publishSwap(VariantId from, const std::string& reason);

  /// Grows with each swap and each end of a search, so the store and the trace can tell that what
  /// they last wrote is out of date.
  [[nodiscard]] std::uint64_t revision() const { return revision_; }

private:
  Context& context_;
  const ShapeRecord& record_;
  VariantTable& variants_;
  RoundRunner& rounds_;
  CallerGate& gate_;
  Phase phase_ = Phase::Searching;
  std::uint64_t revision_ = 0;
};

} // namespace loopswap::engine
