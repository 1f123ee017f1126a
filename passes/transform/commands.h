// The commands of the schedule language, as types. Each lists its arguments once, in `visit`. That
// one list serves parsing, printing, checking, and the searches that change a command's numbers.
// Schedules are stored as text, so a released command's name, arguments and meaning never change.
#pragma once

#include "passes/transform/filter.h"
#include "passes/transform/primitives.h"
#include "passes/transform/storage.h"
#include "passes/transform/variables.h"

namespace loopswap {

/// A loop, as a command refers to it. A loop of the tree is known by its counter. The handle of a
/// loop that an earlier command makes comes from `ScheduleBuilder`.
struct LoopHandle {
  LoopHandle() = default;
  LoopHandle(std::string name) : counter(std::move(name)) {} // NOLINT(google-explicit-constructor)
  bool operator==(const LoopHandle&) const = default;

  std::string counter;
};

using LoopHandles = std::vector<LoopHandle>;

inline LoopHandles handlesOf(const Names& counters) { return {counters.begin(), counters.end()}; }
Names countersOf(const LoopHandles& loops);

/// Commands are applied phase by phase, and within a phase in the schedule's order.
enum class Phase : std::uint8_t { Variables, Order, Filtering, Packing, Hints };

struct CommandKind {
  std::string_view name;
  Phase phase;
  /// It only cuts a loop where it stands, so it cannot break a dependence.
  bool onlyCuts = false;
};

/// Both ends are allowed.
struct NumberRange {
  std::int64_t least = 0;
  std::int64_t most = 0;
};

/// Throws a BadInput error unless the value is a constant in the range.
std::int64_t numberIn(NumberRange range, const Affine& value);

/// Sees a command's arguments from left to right, and may change them.
class ArgumentVisitor {
public:
  virtual ~ArgumentVisitor() = default;

  virtual void array(std::string& /*name*/) {}
  virtual void loop(LoopHandle& /*handle*/) {}
  virtual void expression(Affine& /*value*/) {}
  virtual void number(std::int64_t& /*value*/, NumberRange /*range*/) {}
  virtual void flag(bool& /*given*/, const char* /*word*/) {}

  /// Unless overridden, these three visit the arguments that are present.
  virtual void optionalLoop(std::optional<LoopHandle>& handle);
  virtual void optionalNumber(std::optional<std::int64_t>& value, NumberRange range);
  virtual void loops(LoopHandles& handles);
};

/// Each is described with its transformation, in primitives.h, filter.h, storage.h or variables.h.
namespace command {

inline constexpr std::int64_t maxLanes = 64;
inline constexpr std::int64_t maxNumber = std::int64_t{1} << 30;

struct Privatize {
  static constexpr CommandKind kind{"privatize", Phase::Variables};
  std::string array;

  void visit(ArgumentVisitor& visitor) { visitor.array(array); }
  [[nodiscard]] Tree apply(const Tree& tree) const { return privatize(tree, array); }
  bool operator==(const Privatize&) const = default;
};

struct InPlace {
  static constexpr CommandKind kind{"inplace", Phase::Variables};
  std::string array;

  void visit(ArgumentVisitor& visitor) { visitor.array(array); }
  [[nodiscard]] Tree apply(const Tree& tree) const { return keepInPlace(tree, array); }
  bool operator==(const InPlace&) const = default;
};

struct FullUnroll {
  static constexpr CommandKind kind{"fullunroll", Phase::Variables};
  LoopHandles loops;

  void visit(ArgumentVisitor& visitor) { visitor.loops(loops); }
  [[nodiscard]] Tree apply(const Tree& tree) const { return unrollFully(tree, countersOf(loops)); }
  bool operator==(const FullUnroll&) const = default;
};

struct IfConvert {
  static constexpr CommandKind kind{"ifconvert", Phase::Variables};
  LoopHandles flags;

  void visit(ArgumentVisitor& visitor) { visitor.loops(flags); }
  [[nodiscard]] Tree apply(const Tree& tree) const { return ifConvert(tree, countersOf(flags)); }
  bool operator==(const IfConvert&) const = default;
};

struct CommitLast {
  static constexpr CommandKind kind{"commitlast", Phase::Variables};
  LoopHandle loop;

  void visit(ArgumentVisitor& visitor) { visitor.loop(loop); }
  [[nodiscard]] Tree apply(const Tree& tree) const { return commitLast(tree, loop.counter).tree; }
  bool operator==(const CommitLast&) const = default;
};

struct Reorder {
  static constexpr CommandKind kind{"reorder", Phase::Variables};
  LoopHandle loop;

  void visit(ArgumentVisitor& visitor) { visitor.loop(loop); }
  [[nodiscard]] Tree apply(const Tree& tree) const { return reorderStatements(tree, loop.counter); }
  bool operator==(const Reorder&) const = default;
};

struct Interchange {
  static constexpr CommandKind kind{"interchange", Phase::Order};
  LoopHandle loop;
  LoopHandle inner;

  void visit(ArgumentVisitor& visitor) {
    visitor.loop(loop);
    visitor.loop(inner);
  }
  [[nodiscard]] Tree apply(const Tree& tree) const {
    return interchange(tree, loop.counter, inner.counter);
  }
  bool operator==(const Interchange&) const = default;
};

struct Distribute {
  static constexpr CommandKind kind{"distribute", Phase::Order};
  LoopHandle loop;
  std::optional<std::int64_t> cut;

  void visit(ArgumentVisitor& visitor) {
    visitor.loop(loop);
    visitor.optionalNumber(cut, {1, maxNumber});
  }
  [[nodiscard]] Tree apply(const Tree& tree) const {
    return distribute(tree, loop.counter, static_cast<std::size_t>(cut.value_or(0)));
  }
  bool operator==(const Distribute&) const = default;
};

struct Fuse {
  static constexpr CommandKind kind{"fuse", Phase::Order};
  LoopHandle loop;
  LoopHandle next;

  void visit(ArgumentVisitor& visitor) {
    visitor.loop(loop);
    visitor.loop(next);
  }
  [[nodiscard]] Tree apply(const Tree& tree) const {
    return fuse(tree, loop.counter, next.counter);
  }
  bool operator==(const Fuse&) const = default;
};

struct Sink {
  static constexpr CommandKind kind{"sink", Phase::Order};
  LoopHandle loop;
  LoopHandle into;
  Affine iteration;

  void visit(ArgumentVisitor& visitor) {
    visitor.loop(loop);
    visitor.loop(into);
    visitor.expression(iteration);
  }
  [[nodiscard]] Tree apply(const Tree& tree) const {
    return sink(tree, loop.counter, into.counter, iteration);
  }
  bool operator==(const Sink&) const = default;
};

struct Enclose {
  static constexpr CommandKind kind{"enclose", Phase::Order};
  LoopHandle loop;

  void visit(ArgumentVisitor& visitor) { visitor.loop(loop); }
  [[nodiscard]] Tree apply(const Tree& tree) const { return enclose(tree, loop.counter); }
  bool operator==(const Enclose&) const = default;
};

struct Lift {
  static constexpr CommandKind kind{"lift", Phase::Order};
  LoopHandle loop;

  void visit(ArgumentVisitor& visitor) { visitor.loop(loop); }
  [[nodiscard]] Tree apply(const Tree& tree) const { return lift(tree, loop.counter); }
  bool operator==(const Lift&) const = default;
};

struct Skew {
  static constexpr CommandKind kind{"skew", Phase::Order};
  LoopHandle loop;
  Affine offset;

  void visit(ArgumentVisitor& visitor) {
    visitor.loop(loop);
    visitor.expression(offset);
  }
  [[nodiscard]] Tree apply(const Tree& tree) const { return skew(tree, loop.counter, offset); }
  bool operator==(const Skew&) const = default;
};

struct Reverse {
  static constexpr CommandKind kind{"reverse", Phase::Order};
  LoopHandle loop;

  void visit(ArgumentVisitor& visitor) { visitor.loop(loop); }
  [[nodiscard]] Tree apply(const Tree& tree) const { return reverse(tree, loop.counter); }
  bool operator==(const Reverse&) const = default;
};

struct Split {
  static constexpr CommandKind kind{"split", Phase::Order};
  LoopHandle loop;
  Affine first;

  void visit(ArgumentVisitor& visitor) {
    visitor.loop(loop);
    visitor.expression(first);
  }
  [[nodiscard]] Tree apply(const Tree& tree) const { return split(tree, loop.counter, first); }
  bool operator==(const Split&) const = default;
};

struct Peel {
  static constexpr CommandKind kind{"peel", Phase::Order, /*onlyCuts=*/true};
  LoopHandle loop;
  std::int64_t count = 0;

  void visit(ArgumentVisitor& visitor) {
    visitor.loop(loop);
    visitor.number(count, {-maxNumber, maxNumber});
  }
  [[nodiscard]] Tree apply(const Tree& tree) const { return peel(tree, loop.counter, count); }
  bool operator==(const Peel&) const = default;
};

struct Tile {
  static constexpr CommandKind kind{"tile", Phase::Order};
  LoopHandle loop;
  std::int64_t size = 0;
  LoopHandles past;

  void visit(ArgumentVisitor& visitor) {
    visitor.loop(loop);
    visitor.number(size, {2, maxNumber});
    visitor.loops(past);
  }
  [[nodiscard]] Tree apply(const Tree& tree) const {
    return tile(tree, loop.counter, size, countersOf(past));
  }
  bool operator==(const Tile&) const = default;
};

struct Slice {
  static constexpr CommandKind kind{"slice", Phase::Order};
  LoopHandle loop;
  std::int64_t size = 0;
  LoopHandles cut;

  void visit(ArgumentVisitor& visitor) {
    visitor.loop(loop);
    visitor.number(size, {1, maxNumber});
    visitor.loops(cut);
  }
  [[nodiscard]] Tree apply(const Tree& tree) const {
    return slice(tree, loop.counter, size, countersOf(cut));
  }
  bool operator==(const Slice&) const = default;
};

struct Jam {
  static constexpr CommandKind kind{"jam", Phase::Order};
  LoopHandle loop;
  std::int64_t factor = 0;
  LoopHandles past;

  void visit(ArgumentVisitor& visitor) {
    visitor.loop(loop);
    visitor.number(factor, {2, maxLanes});
    visitor.loops(past);
  }
  [[nodiscard]] Tree apply(const Tree& tree) const {
    return jam(tree, loop.counter, factor, countersOf(past));
  }
  bool operator==(const Jam&) const = default;
};

struct Unroll {
  static constexpr CommandKind kind{"unroll", Phase::Order, /*onlyCuts=*/true};
  LoopHandle loop;
  std::int64_t factor = 0;

  void visit(ArgumentVisitor& visitor) {
    visitor.loop(loop);
    visitor.number(factor, {2, maxLanes});
  }
  [[nodiscard]] Tree apply(const Tree& tree) const { return unroll(tree, loop.counter, factor); }
  bool operator==(const Unroll&) const = default;
};

struct Vectorize {
  static constexpr CommandKind kind{"vectorize", Phase::Order};
  LoopHandle loop;
  std::int64_t width = 0;
  std::optional<std::int64_t> vectors;
  bool masked = false;
  LoopHandles past;

  void visit(ArgumentVisitor& visitor) {
    visitor.loop(loop);
    visitor.number(width, {2, maxLanes});
    visitor.optionalNumber(vectors, {1, maxLanes});
    visitor.flag(masked, "masked");
    visitor.loops(past);
  }
  [[nodiscard]] Tree apply(const Tree& tree) const {
    return vectorize(tree, loop.counter, {width, vectors.value_or(1), masked}, countersOf(past));
  }
  bool operator==(const Vectorize&) const = default;
};

struct Parallel {
  static constexpr CommandKind kind{"parallel", Phase::Order};
  LoopHandle loop;
  std::optional<std::int64_t> grain;

  void visit(ArgumentVisitor& visitor) {
    visitor.loop(loop);
    visitor.optionalNumber(grain, {1, maxNumber});
  }
  [[nodiscard]] Tree apply(const Tree& tree) const {
    return parallelize(tree, loop.counter, grain.value_or(1));
  }
  bool operator==(const Parallel&) const = default;
};

struct Filter {
  static constexpr CommandKind kind{"filter", Phase::Filtering};
  LoopHandle loop;
  std::int64_t lanes = 0;

  void visit(ArgumentVisitor& visitor) {
    visitor.loop(loop);
    visitor.number(lanes, {2, maxLanes});
  }
  [[nodiscard]] Tree apply(const Tree& tree) const { return filter(tree, loop.counter, lanes); }
  bool operator==(const Filter&) const = default;
};

struct Pack {
  static constexpr CommandKind kind{"pack", Phase::Packing};
  std::string array;
  std::optional<LoopHandle> within;
  std::optional<LoopHandle> lanes;

  void visit(ArgumentVisitor& visitor) {
    visitor.array(array);
    visitor.optionalLoop(within);
    visitor.optionalLoop(lanes);
  }
  [[nodiscard]] Tree apply(const Tree& tree) const {
    return pack(tree, array, within ? within->counter : "", lanes ? lanes->counter : "");
  }
  bool operator==(const Pack&) const = default;
};

struct Prefetch {
  static constexpr CommandKind kind{"prefetch", Phase::Hints};
  std::string array;
  LoopHandle along;
  std::int64_t distance = 0;

  void visit(ArgumentVisitor& visitor) {
    visitor.array(array);
    visitor.loop(along);
    visitor.number(distance, {1, maxNumber});
  }
  [[nodiscard]] Tree apply(const Tree& tree) const {
    return prefetch(tree, array, along.counter, distance);
  }
  bool operator==(const Prefetch&) const = default;
};

struct Stream {
  static constexpr CommandKind kind{"stream", Phase::Hints};
  std::string array;

  void visit(ArgumentVisitor& visitor) { visitor.array(array); }
  [[nodiscard]] Tree apply(const Tree& tree) const { return stream(tree, array); }
  bool operator==(const Stream&) const = default;
};

} // namespace command

/// One transformation, as in `vectorize(j, 4, 3)`.
using Command =
    std::variant<command::Privatize, command::InPlace, command::FullUnroll, command::IfConvert,
                 command::CommitLast, command::Reorder, command::Interchange, command::Distribute,
                 command::Fuse, command::Sink, command::Enclose, command::Lift, command::Skew,
                 command::Reverse, command::Split, command::Peel, command::Tile, command::Slice,
                 command::Jam, command::Unroll, command::Vectorize, command::Parallel,
                 command::Filter, command::Pack, command::Prefetch, command::Stream>;

const CommandKind& kindOf(const Command& command);
void visitArguments(Command& command, ArgumentVisitor& visitor);
/// The loop that a command of the Order phase acts on; null for the other commands.
const LoopHandle* loopOf(const Command& command);
/// False for commands that only cut a loop where it stands, and for those that move data.
bool changesOrder(const Command& command);

/// The command of that name, with its arguments still to be filled in. Throws a BadInput error that
/// lists the names if there is none.
Command commandNamed(std::string_view name);

/// Throws a BadInput error if the command names what the tree lacks or has a number out of range,
/// and a Refused error if its transformation does not apply.
Tree applyCommand(const Tree& tree, Command command);

} // namespace loopswap
