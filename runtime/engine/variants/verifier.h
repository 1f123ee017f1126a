// The engine's side of verify mode. New variants queue here, and callers give them a shadow run one
// at a time, as soon as the reference is linked. Until it is enabled, nothing is ever queued.
#pragma once

#include "runtime/dispatch/verify_hook.h"
#include "runtime/engine/variants/variant_table.h"

#include <deque>

namespace loopswap::engine {

class Verifier {
public:
  Verifier(Context& context, ShapeRecord& record, VariantTable& variants)
      : context_(context), record_(record), variants_(variants) {}

  void enable();

  /// The reference is the region compiled in its own order. It is needed once there is a variant.
  [[nodiscard]] bool wantsReference() const {
    return reference_ == Reference::NotRequested && variants_.hasVariants();
  }
  void noteReferenceRequested() { reference_ = Reference::Requested; }
  /// Throws std::runtime_error.
  void linkReference(const protocol::CompiledVariant& compiled);
  /// Whether variants are queued that cannot be verified yet.
  [[nodiscard]] bool awaitsReference() const {
    return !queue_.empty() && reference_ != Reference::Linked;
  }

  void enqueue(VariantId id);
  [[nodiscard]] bool isQueued(VariantId id) const { return std::ranges::count(queue_, id) > 0; }
  [[nodiscard]] std::size_t queuedCount() const { return queue_.size(); }
  /// The variant was verified or banned, so it is the next one's turn.
  void remove(VariantId id);
  /// Warns the user, and writes the files that reproduce the mismatch.
  void reportMismatch(VariantId id);

private:
  enum class Reference : std::uint8_t { NotNeeded, NotRequested, Requested, Linked };

  void offerFirst();

  Context& context_;
  ShapeRecord& record_;
  VariantTable& variants_;
  dispatch::VerifyHook* hook_ = nullptr;
  Reference reference_ = Reference::NotNeeded;
  std::deque<VariantId> queue_;
};

} // namespace loopswap::engine
