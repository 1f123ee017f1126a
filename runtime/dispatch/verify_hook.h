// Verify mode on the path of a call: a new variant gets a shadow run before it may take any call.
#pragma once

#include "runtime/dispatch/call_hook.h"
#include "runtime/dispatch/engine_channel.h"

namespace loopswap::dispatch {

class VerifyHook final : public CallHook {
public:
  VerifyHook(Host& host, EngineChannel& channel, HazardSlots& hazardSlots)
      : host_(host), channel_(channel), hazardSlots_(hazardSlots) {}

  /// `reference` is the region compiled in its own order. Call this before `verifyNext`.
  void setReference(Variant& reference) { reference_ = &reference; }
  /// The engine gets one event about it: Verified, Mismatched or Unrunnable.
  void verifyNext(Variant& variant) { next_ = &variant; }

  [[nodiscard]] bool wantsCall() const noexcept override { return next_.load() != nullptr; }
  void* beforeOriginal(Shape& shape, const Word* frame) noexcept override;
  void afterOriginal(Shape& shape, void* pending) noexcept override;

private:
  Host& host_;
  EngineChannel& channel_;
  HazardSlots& hazardSlots_;
  std::atomic<Variant*> next_ = nullptr;
  std::atomic<Variant*> reference_ = nullptr;
};

} // namespace loopswap::dispatch
