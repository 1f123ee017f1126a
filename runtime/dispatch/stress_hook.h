// Stress mode on the path of a call: each call runs another variant, under conditions that make a
// wrong one show.
#pragma once

#include "runtime/dispatch/call_hook.h"
#include "runtime/dispatch/engine_channel.h"

#include <vector>

namespace loopswap::dispatch {

/// Fills the memory that a variant must write before it reads.
inline constexpr int spoiledByte = 0x5A;

/// Like `ProtectedVariant::run`, but the scratch starts spoiled, and if there is only one thread it
/// takes the tasks of a parallel loop last first.
std::int32_t runUnderStress(const ProtectedVariant& variant, Word* frame, std::int64_t firstStep,
                            std::int64_t endStep, std::uint32_t threads, Host& host) noexcept;

class StressHook final : public CallHook {
public:
  StressHook(const Shape& shape, Host& host, EngineChannel& channel, std::uint32_t threads)
      : shape_(shape), host_(host), channel_(channel), threads_(threads) {}

  /// While this is set, a call waits for a new variant if the newest one has run.
  void setWantsMore(bool wantsMore) { wantsMore_ = wantsMore; }
  /// Later calls run these in turn. They must be variants 1, 2 and so on. Only the first cycle that
  /// is given counts, since callers may be reading it.
  void startCycle(std::vector<Variant*> variants);

  void beforeGate(Shape& shape) noexcept override;
  /// A region with inner regions leaves every third call to its original, so that those run too.
  [[nodiscard]] bool wantsCall() const noexcept override;
  void noteChoice(Shape& shape, const Variant& variant) noexcept override;
  std::int32_t run(const Shape& shape, const ProtectedVariant& variant, std::uint64_t call,
                   Word* frame, Host& host) noexcept override;

private:
  const Shape& shape_;
  Host& host_;
  EngineChannel& channel_;
  std::uint32_t threads_;
  std::atomic<bool> wantsMore_ = false;
  std::vector<Variant*> cycle_;
  /// Callers read `cycle_` only once this is above 0.
  std::atomic<std::size_t> cycleLength_ = 0;
};

} // namespace loopswap::dispatch
