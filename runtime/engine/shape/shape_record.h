// The engine's view of one shape, apart from its variants. A ShapeRecord holds the call that the
// shape was announced with and the worker's description of it, and derives from them the shape's
// key in the store and its request to the worker. A CallerGate holds up a caller that waits for the
// shape's first variant. All other parts of a session build on these two.
#pragma once

#include "runtime/dispatch/call_hook.h"
#include "runtime/engine/context/context.h"
#include "runtime/store/entry.h"

namespace loopswap::engine {

store::Key keyOf(const Context& context, const dispatch::Shape& shape);

class ShapeRecord {
public:
  /// `call` announced the shape, or another one with the same sizes. From now on, callers send
  /// samples of the shape.
  ShapeRecord(Context& context, dispatch::Shape& shape, trace::ShapeId id,
              const dispatch::Event& call);

  /// The state that is shared with callers.
  [[nodiscard]] dispatch::Shape& shape() const { return shape_; }
  [[nodiscard]] const protocol::RegionDescriptor& region() const {
    return shape_.region->descriptor;
  }
  [[nodiscard]] trace::ShapeId id() const { return id_; }
  /// The number by which the worker knows the shape.
  [[nodiscard]] std::uint64_t workerId() const {
    return std::uint64_t{id_.region} << 32 | id_.shape;
  }
  [[nodiscard]] store::Key key() const { return keyOf(context_, shape_); }
  /// "FILE:LINE: KERNEL", for messages.
  [[nodiscard]] std::string place() const;
  /// When the announcing call began, and how long ago that is.
  [[nodiscard]] Nanoseconds start() const { return start_; }
  [[nodiscard]] Nanoseconds ageNs() const { return context_.host.now() - start_; }
  /// The estimated work of that call, to which the times of other calls are scaled.
  [[nodiscard]] double work() const { return work_; }
  [[nodiscard]] std::size_t inputCount() const { return inputs_.size(); }

  /// Whether the guard admits the announcing call.
  [[nodiscard]] bool passes(const protocol::Guard& guard) const;
  /// Compiles for a stored call from now on. This run's call may alias in another way than the one
  /// that the stored guard was made for, or be of another size class. New estimates get the stored
  /// ones' correction, so that the two can be compared.
  void useStoredCall(const protocol::ShapeRequest& stored);
  /// Gives callers the description's guard. A description that is not safe to use becomes a
  /// refusal. `checksMappings` asks for the slow test for files that are mapped twice.
  void describe(protocol::ShapeDescription description, bool checksMappings);
  /// Empty until `describe`.
  [[nodiscard]] const std::optional<protocol::ShapeDescription>& description() const {
    return description_;
  }
  [[nodiscard]] const dispatch::Contract& contract() const { return contract_; }
  /// The original, in the form of a variant without an object.
  [[nodiscard]] protocol::CompiledVariant original() const;
  /// What dispatch should add to a call, by the size of the guard.
  [[nodiscard]] double estimatedDispatchNs() const { return estimatedDispatchNs_; }

  [[nodiscard]] protocol::ShapeRequest request() const;
  /// The original's time, to set against the candidates' estimates. Call only once it is described.
  [[nodiscard]] double comparableOriginalNs() const;
  /// Whether requests ask for stress mode's variants, which are meant to differ and not to be fast.
  [[nodiscard]] bool isStressed() const { return stressed_; }
  void setStressed(bool stressed) { stressed_ = stressed; }
  /// See `protocol::ShapeOptions`.
  void setLimitsTripCounts(bool limits) { limitsTripCounts_ = limits; }
  /// Copies the index arrays that a simulation needs. Call only once the shape is described.
  [[nodiscard]] std::vector<protocol::DataCopy> copyIndexData() const;

  /// Puts a hook into the shape's calls for good. Call at most once.
  template <class Hook, class... Arguments> Hook& installHook(Arguments&&... arguments) {
    auto hook = std::make_unique<Hook>(std::forward<Arguments>(arguments)...);
    Hook& installed = *hook;
    hook_ = std::move(hook);
    shape_.hook = &installed;
    return installed;
  }

private:
  void refuseIfUnsafe(protocol::ShapeDescription& description, bool checksMappings);
  void writeToTrace();

  Context& context_;
  dispatch::Shape& shape_;
  trace::ShapeId id_;
  /// The worker compiles for these, so the guard must be the one that they lead to.
  std::vector<dispatch::Word> inputs_;
  /// The inputs of a call in this process, which `inputs_` are not once a stored call is used.
  const dispatch::Word* liveInputs_;
  /// Unpacked by the first request.
  mutable std::vector<std::uint8_t> bitcode_;
  double work_;
  Nanoseconds start_;
  double correction_;
  bool stressed_ = false;
  bool limitsTripCounts_ = false;
  std::optional<protocol::ShapeDescription> description_;
  dispatch::Contract contract_;
  double estimatedDispatchNs_ = 0;
  std::unique_ptr<dispatch::CallHook> hook_;
};

} // namespace loopswap::engine
