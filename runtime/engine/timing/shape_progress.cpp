#include "runtime/engine/timing/shape_progress.h"

namespace loopswap::engine {

void ShapeProgress::enter(Phase phase, const std::string& reason) {
  phase_ = phase;
  // Stress mode runs its variants without making any of them the incumbent.
  const bool runsOriginal =
      phase == Phase::Closed || (!record_.isStressed() && variants_.incumbent() == 0);
  const char* name = isSearching() ? "searching" : runsOriginal ? "retired" : "settled";
  context_.trace.phase(record_.id(), record_.shape().calls, name, reason);
  if (isSearching()) return;
  ++revision_;
  // A trace may still need the worker to simulate the shape.
  if (!context_.trace.isOpen()) context_.compiler.forget(record_.workerId());
  gate_.openIfHolding();
}

void ShapeProgress::closeIfRefused() {
  if (const auto& refusal = record_.description()->refusal) enter(Phase::Closed, refusal->text);
}

void ShapeProgress::install(VariantId id, const std::string& reason) {
  const VariantId from = variants_.incumbent();
  if (id == from) return;
  rounds_.cancel();
  variants_.tournament().install(id);
  publishSwap(from, reason);
}

void ShapeProgress::publishSwap(VariantId from, const std::string& reason) {
  dispatch::Shape& shape = record_.shape();
  const VariantId to = variants_.incumbent();
  // A preloaded variant has been running since the first call.
  const bool preloaded = shape.incumbent.exchange(variants_[to].variant) == variants_[to].variant;
  const std::uint64_t call = preloaded ? 0 : shape.calls.load();
  shape.nextSampleCall = 0;
  ++revision_;
  context_.trace.swap(record_.id(), call, from, to, reason);
  context_.swaps.push_back({&record_.region(), call, variants_[to].schedule()});
}

} // namespace loopswap::engine
