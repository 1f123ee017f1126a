// The state that callers and the engine share. All of it lives in the arena and is never freed, so
// a stale pointer is always safe to follow. Any mix of old and new values gives a right result.
#pragma once

#include "protocol/guard.h"
#include "protocol/run_descriptor.h"
#include "runtime/dispatch/host.h"
#include "runtime/guard/decline_back_off.h"
#include "runtime/support/arena.h"

#include <span>

namespace loopswap::dispatch {

using protocol::Word;

struct Variant {
  /// Null for the original, and once the code is withdrawn.
  std::atomic<protocol::VariantEntry> entry = nullptr;
  std::uint32_t id = 0;
  std::uint64_t scratchBytes = 0;
  std::uint64_t threadScratchBytes = 0;
  std::atomic<std::uint64_t> calls = 0;
  /// Those that it left to the original, for a side exit. They are not among `calls`.
  std::atomic<std::uint64_t> declinedCalls = 0;
};

/// What the variants of a shape rely on. The engine owns it, and never changes it.
struct Contract {
  protocol::Guard guard;
  std::int64_t stepCount = 0;
};

/// A stored winner that was linked before its first call. One shape starts on it.
struct Preloaded {
  std::array<Word, 2> regionHash{};
  std::size_t inputCount = 0;
  bool fastMath = false;
  /// As in Sizes.
  std::span<const std::uint32_t> inputs;
  std::span<const Word> values;
  /// The functions that its code calls, as they were found by name.
  std::span<const protocol::MathFunction> imports;
  Contract contract;
  Variant variant; ///< With id 0 if the original is to run.
  std::atomic<bool> taken = false;
  Preloaded* older = nullptr;
};

class CallHook;
struct Region;
struct Sizes;

/// How much the engine knows of a shape. A shape moves down this list, and may skip states.
enum class ShapeState : std::uint8_t {
  New,       ///< No call has yet decided whether to tell the engine of it.
  Watched,   ///< Callers add up its time, to see whether it gets hot.
  Announced, ///< They still do, and the engine has been sent a call's inputs.
  Tracked,   ///< It is hot or the engine has taken it up, so callers send samples.
};

/// Calls with the same sizes that pass the same guard.
struct Shape {
  /// Never moves the state back. A preloaded shape has nothing to watch for, so it is tracked.
  void advanceTo(ShapeState reached) noexcept {
    if (preloaded) reached = ShapeState::Tracked;
    for (ShapeState seen = state.load(); seen < reached;)
      if (state.compare_exchange_weak(seen, reached)) return;
  }

  Region* region = nullptr;
  const Sizes* sizes = nullptr;
  Preloaded* preloaded = nullptr;
  /// Null until the shape is described; until then it takes the calls that no other one does.
  std::atomic<const Contract*> contract = nullptr;
  std::atomic<Shape*> next = nullptr; ///< With the same sizes.
  std::atomic<Variant*> incumbent = &original;

  /// Callers wait until this time, unless the engine opens the gate by storing 0.
  std::atomic<Nanoseconds> gate = 0;
  std::atomic<Nanoseconds> blockedNs = 0;

  /// A round of timed calls. Counting down, call c goes to the challenger if bit c / batch of
  /// `pattern` is set, and otherwise to the incumbent.
  std::atomic<std::int32_t> roundCallsLeft = 0;
  std::atomic<std::uint32_t> batch = 1;
  std::atomic<std::uint64_t> pattern = 0;
  std::atomic<Variant*> challenger = &original;
  /// If above 0, a call runs in pieces of this many steps, and each piece is timed.
  std::atomic<std::int64_t> stepsPerPiece = 0;

  DeclineBackOff declines;

  /// Null except in stress and verify mode. The engine owns it, and never replaces it.
  std::atomic<CallHook*> hook = nullptr;

  std::atomic<ShapeState> state = ShapeState::New;
  /// The total time of its calls before it was tracked.
  std::atomic<Nanoseconds> watchedNs = 0;
  /// An estimate of the time of the calls that a back-off kept from the runtime.
  std::atomic<Nanoseconds> unwatchedNs = 0;
  /// The watched time has made it worth tuning, which its next call reports.
  std::atomic<bool> hot = false;
  /// The most work that a timed call had before it was tracked, if its calls can differ.
  std::atomic<double> mostWork = 0;
  std::atomic<std::uint64_t> calls = 0;
  std::atomic<std::uint64_t> nextSampleCall = 0;
  std::atomic<std::uint64_t> samplePeriod = 1;
  /// How long a call takes, roughly, or 0 if that is unknown.
  std::atomic<Nanoseconds> typicalNs = 0;
  /// The least time that a call in a round took to find this shape and pass its guard, with one
  /// reading of the clock. It is 0 until one has been timed.
  std::atomic<Nanoseconds> matchNs = 0;
  std::atomic<std::uint32_t> timedMatches = 0;

  /// These two are only for the recorder that saves calls for `tune`: whether it has taken up the
  /// shape, and the estimated work of the calls in `watchedNs`.
  std::atomic<bool> captureDone = false;
  std::atomic<double> watchedWork = 0;

  Variant original;
};

/// The values of the inputs that one ShapeTable folds.
struct Sizes {
  std::span<const std::uint32_t> inputs;
  const Word* values = nullptr;
  Shape first;

  [[nodiscard]] bool isBeingTuned() const noexcept {
    return first.state.load() == ShapeState::Tracked || first.preloaded;
  }
  [[nodiscard]] bool match(const Word* frame) const noexcept {
    for (std::size_t i = 0; i < inputs.size(); ++i)
      if (frame[inputs[i]] != values[i]) return false;
    return true;
  }
};

/// A lock-free hash set of Sizes that only grows. A region starts with a table that folds all its
/// sizes. Further calls go to a wider one, which leaves the inputs that kept changing as
/// parameters, once the table is full or has several entries that one variant would serve nearly as
/// well.
class ShapeTable {
public:
  static constexpr std::size_t maxCapacity = 32;

  /// Finds or adds the sizes of `frame`, in this table or a wider one. Null if memory ran out.
  Sizes* intern(const Word* frame, Region& region, Arena& arena, std::size_t capacity) noexcept;

  std::span<const std::uint32_t> folded;

private:
  /// These two give null if the call belongs in a wider table, or if memory ran out.
  Sizes* internHere(const Word* frame, Region& region, Arena& arena, std::size_t capacity) noexcept;
  Sizes* makeSizes(const Word* frame, Region& region, Arena& arena) const noexcept;
  /// Whether this table or a wider one has an entry for the call.
  [[nodiscard]] bool serves(const Word* frame) const noexcept;
  [[nodiscard]] std::size_t firstBucketOf(const Word* frame) const noexcept;
  bool widenIfAlike(const Word* frame, const Region& region, Arena& arena) noexcept;
  void widenBecauseFull(Arena& arena) noexcept;
  template <typename Keeps> void widen(Arena& arena, bool takesOver, const Keeps& keeps) noexcept;
  [[nodiscard]] std::size_t distinctValues(std::size_t position) const noexcept;

  std::array<std::atomic<Sizes*>, 2 * maxCapacity> buckets_{};
  std::atomic<std::size_t> count_ = 0;
  std::atomic<ShapeTable*> wider_ = nullptr;
  /// Its entries take the calls of the narrower table's, unless those are being tuned.
  bool takesOver_ = false;
};

/// The run of calls over which BackOff is observing a region.
struct CallWindow {
  std::atomic<std::int32_t> calls = 0;
  std::atomic<std::int32_t> callsLeft = 0;
  std::atomic<Nanoseconds> start = 0;
  /// When the back-off before it began and ended. The latter is 0 if none came before.
  std::atomic<Nanoseconds> backedOffAt = 0;
  std::atomic<Nanoseconds> armedAt = 0;
  /// `RegionSlot::armed` during that back-off.
  std::atomic<std::uint32_t> backOffMask = 0;
  /// The time of its calls that this mask would have kept away.
  std::atomic<Nanoseconds> sampledNs = 0;
  /// The tested sizes of its calls, or-ed together.
  std::atomic<std::uint32_t> sizes = 0;
  /// How much longer its timed calls took than a call must take to gain from a variant.
  std::atomic<Nanoseconds> surplusNs = 0;
};

struct Region {
  /// Null if memory ran out.
  static Region* make(protocol::RegionSlot& slot, Arena& arena) noexcept;
  /// Call before telling the engine of a shape. False if memory ran out.
  bool copyBitcode(Arena& arena) noexcept;
  /// If the region has backed off, arms its slot again, unless its library has been unloaded. This
  /// takes the loader's lock, so it is not for callers.
  void endBackOff();
  [[nodiscard]] std::span<const protocol::MathFunction> mathFunctions() const {
    return {descriptor.mathFunctions, descriptor.mathFunctionCount};
  }

  /// The library that holds the slot can be unloaded at any time, so only callers may use it.
  protocol::RegionSlot* slot = nullptr;
  /// A copy, with its own strings and roles but without the bitcode.
  protocol::RegionDescriptor descriptor{};
  protocol::RunLines runLines;
  std::atomic<const std::uint8_t*> bitcode = nullptr;
  bool hasBounds = false;
  bool fastMath = false;
  bool toleratesFlushing = false;
  std::atomic<bool> sawOtherFloatMode = false;
  /// Its last call was part of a round, so the time to match the next one is measured.
  std::atomic<bool> inRound = false;
  /// The head of the list through `Preloaded::older`, or null.
  const std::atomic<Preloaded*>* preloaded = nullptr;
  std::atomic<StoreHint> storeHint = StoreHint{Stored::NotLookedUp};
  static_assert(std::atomic<StoreHint>::is_always_lock_free);
  std::atomic<bool> hasHotShape = false;
  /// The application has unloaded it with loopswap_release, so no call will come again.
  std::atomic<bool> released = false;
  Region* older = nullptr;
  /// The nearest region whose original holds this one. It has then been called before this one.
  const Region* outer = nullptr;

  ShapeTable table;
  std::atomic<Sizes*> lastSizes = nullptr;

  /// The number of shapes that run, or are about to try, a variant. Only a region without any may
  /// back off.
  std::atomic<std::int32_t> activeShapes = 0;
  std::atomic<bool> backedOff = false;
  CallWindow window;
  /// The sums of its shapes' watched times, of their calls, and of those that ran the original.
  std::atomic<Nanoseconds> watchedNs = 0;
  std::atomic<std::uint64_t> calls = 0;
  std::atomic<std::uint64_t> originalCalls = 0;
};

/// Adds an undescribed shape after `last`, and returns whichever shape now follows it. Null if
/// memory ran out.
Shape* appendShape(Shape& last, Arena& arena) noexcept;

} // namespace loopswap::dispatch
