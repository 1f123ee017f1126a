#include "runtime/dispatch/verify_hook.h"

#include "runtime/dispatch/shadow_run.h"

namespace loopswap::dispatch {

void* VerifyHook::beforeOriginal(Shape& shape, const Word* frame) noexcept {
  if (shape.declines.skipsCall()) return nullptr;
  Variant* next = next_.exchange(nullptr);
  if (!next) return nullptr;
  const ProtectedVariant variant = hazardSlots_.protect(*next);
  const ProtectedVariant reference = hazardSlots_.protect(*reference_.load());
  const bool fastMath =
      shape.region->fastMath || (shape.region->descriptor.flags & protocol::RoundsFreely) != 0;
  ShadowRun* run = variant && reference
                       ? ShadowRun::perform(shape, frame, variant, reference, fastMath, host_)
                       : nullptr;
  if (!run) channel_.send(EventKind::Unrunnable, shape, next->id);
  if (run) shape.declines.noteAttempt(run->wasDeclined());
  if (!run || !run->wasDeclined()) return run;
  // The variant waits for a call that it can run.
  run->conclude();
  Variant* vacant = nullptr;
  next_.compare_exchange_strong(vacant, next);
  return nullptr;
}

void VerifyHook::afterOriginal(Shape& shape, void* pending) noexcept {
  auto* run = static_cast<ShadowRun*>(pending);
  const std::uint32_t variant = run->variant();
  channel_.send(run->conclude() ? EventKind::Verified : EventKind::Mismatched, shape, variant);
}

} // namespace loopswap::dispatch
