#include "runtime/dispatch/engine_channel.h"

namespace loopswap::dispatch {

bool EngineChannel::send(EventKind kind, Shape& shape, std::uint32_t variant) noexcept {
  if (stopped() || !events_.push({.kind = kind, .variant = variant, .shape = &shape})) return false;
  host_.wakeEngine();
  return true;
}

bool EngineChannel::announce(EventKind kind, Shape& shape, const Word* frame,
                             double work) noexcept {
  if (stopped() || !shape.region->copyBitcode(arena_)) return false;
  const Word* inputs = arena_.copy(frame, shape.region->descriptor.inputCount);
  if (!inputs || !events_.push({.kind = kind,
                                .shape = &shape,
                                .inputs = inputs,
                                .sample = {.start = host_.now(), .work = work}}))
    return false;
  shape.advanceTo(ShapeState::Announced);
  return true;
}

void EngineChannel::awaitGate(Shape& shape) noexcept {
  const Nanoseconds start = host_.now();
  Nanoseconds now = start;
  for (;; now = host_.now()) {
    const std::uint32_t epoch = host_.engineEpoch();
    Nanoseconds until = shape.gate.load();
    if (until == 0) break;
    if (until > now && !stopped() && host_.ensureEngine())
      host_.awaitEngine(epoch, until - now);
    else
      shape.gate.compare_exchange_strong(until, 0);
  }
  shape.blockedNs += now - start;
}

} // namespace loopswap::dispatch
