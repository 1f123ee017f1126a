// The one place where a checking mode enters the path of a call.
//
// In `stress` and `verify` mode the engine gives each shape a hook, which holds all of that mode's
// state. In the other modes a shape has none, and a call only tests a null pointer. A hook runs on
// the application's threads, so like the dispatcher it may neither lock nor allocate.
#pragma once

#include "runtime/dispatch/hazard_slots.h"

namespace loopswap::dispatch {

class CallHook {
public:
  virtual ~CallHook() = default;

  /// Runs once for each call, which then waits if this has closed the shape's gate.
  virtual void beforeGate(Shape& /*shape*/) noexcept {}

  /// Whether the next call that passes the guard should go to `beforeOriginal`.
  [[nodiscard]] virtual bool wantsCall() const noexcept { return false; }
  /// The call will run the original, untimed. Unless the result is null, `afterOriginal` gets it
  /// once the original has returned.
  virtual void* beforeOriginal(Shape& /*shape*/, const Word* /*frame*/) noexcept { return nullptr; }
  virtual void afterOriginal(Shape& /*shape*/, void* /*pending*/) noexcept {}

  /// A call outside a round is about to run `variant`, which may be the original.
  virtual void noteChoice(Shape& /*shape*/, const Variant& /*variant*/) noexcept {}
  /// Runs call number `call` in a variant, and returns the number of its exit.
  virtual std::int32_t run(const Shape& shape, const ProtectedVariant& variant,
                           std::uint64_t /*call*/, Word* frame, Host& host) noexcept {
    return variant.run(frame, 0, shape.contract.load()->stepCount, host);
  }
};

} // namespace loopswap::dispatch
