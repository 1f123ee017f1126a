// The loop tree: one region for one shape, in the form that every pass between raising and lowering
// reads and writes. It holds loops that count up by one between affine constraints (affine.h),
// guards, and assignments of expressions (expr.h) to the cells of arrays. Nodes are immutable, and
// trees share them, so a candidate costs little and no analysis sees a half-changed nest.
//
// A tree can be printed (print.h), parsed (parse.h), verified (verify.h) and interpreted
// (interpret.h). So each pass can be tested on text, with the interpreter as the reference.
// Names match [A-Za-z_][A-Za-z0-9_.]*.
#pragma once

#include "passes/tree/expr.h"

#include <optional>
#include <set>
#include <variant>

namespace loopswap {

enum class Storage : std::uint8_t {
  Memory,   ///< The application's, at the address in frame word `input`.
  Rows,     ///< The application's: subscript 0 finds a pointer in the table at frame word `input`,
            ///< and the others count from that pointer.
  Anywhere, ///< The application's, with base 0: `indirect` is the whole address.
  Outputs,  ///< The frame's output words.
  SideExit, ///< No memory: a store to it, which has no subscript, ends the call with exit 0.
  /// A variable of the region. It has one subscript for each `Loop` around its scope, so no two
  /// iterations share a cell, and expanding a scalar is free until storage is assigned. A local
  /// array has one more subscript, in bytes. Unwritten cells hold anything.
  Local,
  Register, ///< A local with its storage assigned: few cells, each named by unrolled counters.
  Scratch,  ///< A local with its storage assigned, in memory of the runtime's.
};

struct Array {
  Storage storage = Storage::Memory;
  std::uint32_t input = 0;
  /// Bytes per unit of each subscript. Raising gives {1} to Memory, Anywhere and Outputs, and
  /// {1, 1} to Rows. A Local has 0 for each loop, and then 1 if it is an array.
  std::vector<std::int64_t> strides;
  /// The size of a Register or Scratch, or of one iteration's copy of a Local.
  std::int64_t bytes = 0;
  /// Each thread of a parallel loop has its own copy of this Scratch.
  bool perThread = false;
  /// The language keeps all stores to it away from the watched cells.
  bool sparesCells = false;
  bool operator==(const Array&) const = default;
};

/// An integer input that was not folded. Affine expressions may use it.
struct Parameter {
  std::string name;
  std::uint32_t input = 0;
  std::int64_t typicalValue = 0;
  bool operator==(const Parameter&) const = default;
};

/// In place of a frame word: the first step that a call runs, and the one after its last.
inline constexpr std::uint32_t firstStepInput = 0xFFFFFFFE;
inline constexpr std::uint32_t endStepInput = 0xFFFFFFFF;

/// Memory that an input was loaded from; the region must not write it.
struct WatchedCell {
  std::uint32_t addressInput = 0;
  std::int64_t bytes = 0;
  bool provenUnwritten = false;
  bool operator==(const WatchedCell&) const = default;
};

struct Node;
using NodePtr = std::shared_ptr<const Node>;
using Body = std::vector<NodePtr>;

/// `if (predicate) target = value`. Where the predicate is false nothing else is evaluated.
struct Statement {
  /// Unique in a raised tree; the pieces that transformations cut it into keep it. Statements that
  /// only move data for a storage change have -1.
  int id = -1;
  Access target;
  Expr value;
  Expr predicate; ///< An I1, or null for always.
  /// Which instance of the raised statement this is: its counters there, outermost first.
  std::vector<Affine> instance;
  std::uint32_t line = 0;
  bool nonTemporal = false;
};

enum class LoopKind : std::uint8_t {
  Sequential,
  Unrolled, ///< Sequential, with constant bounds, and emitted once for each iteration.
  /// Constant bounds, and only statements and guards inside. Each statement in turn reads in every
  /// lane and then writes in every lane, lowest first. Only a running extreme goes lane by lane.
  Vector,
  Parallel, ///< Iterations may run on different threads.
  /// No bounds: counts from 0, and goes on while `control`, an I1, is true after the body.
  While,
  /// No bounds: one iteration, whose counter is the signed integer read from `control`. This is how
  /// data becomes an affine bound or condition.
  Let,
};

/// Counts up by 1 over the integers that satisfy `bounds`.
struct Loop {
  /// Unique in a raised tree, and always unique among the loops around a statement.
  std::string counter;
  LoopKind kind = LoopKind::Sequential;
  Constraints bounds; ///< Each uses `counter`.
  Body body;
  Access control; ///< Of a While or a Let: always a local.
  std::uint32_t line = 0;
  std::int64_t grain = 1; ///< Of a Parallel loop: the fewest iterations worth a task.
};

/// Runs its body where all its affine conditions hold.
struct Guarded {
  Constraints conditions;
  Body body;
};

/// A hint that the access will come soon. It touches nothing, and may be out of range.
struct Prefetch {
  Access access;
};

struct Node : std::variant<Statement, Loop, Guarded, Prefetch> {
  using variant::variant;
  [[nodiscard]] const Statement* statement() const { return std::get_if<Statement>(this); }
  [[nodiscard]] const Loop* loop() const { return std::get_if<Loop>(this); }
  [[nodiscard]] const Guarded* guarded() const { return std::get_if<Guarded>(this); }
  [[nodiscard]] const Prefetch* prefetch() const { return std::get_if<Prefetch>(this); }
};

template <typename Kind> NodePtr makeNode(Kind kind) {
  return std::make_shared<const Node>(std::move(kind));
}

struct Tree {
  std::uint32_t inputCount = 0;
  std::vector<Parameter> parameters;
  /// What the parameters must satisfy for the tree to mean what the region does.
  Constraints assumptions;
  std::map<std::string, Array, std::less<>> arrays;
  /// Pairs of arrays, the lesser name first, that the language says do not overlap where one is
  /// written. Used only where a range cannot be checked.
  std::set<std::pair<std::string, std::string>> distinct;
  /// Pairs of arrays, the lesser name first, that no guard keeps apart. Analysis fills it.
  std::set<std::pair<std::string, std::string>> mayAlias;
  std::vector<WatchedCell> watched;
  /// Null, or a tree with the same parameters that runs first and stores only to its variables,
  /// whose storage is assigned. If it takes a side exit, the body does not run.
  std::shared_ptr<const Tree> check;
  Body body;
  /// The I32 exit number, evaluated after the body; null for exit 1.
  Expr exit;

  /// Throws a Bug error if there is none of that name.
  [[nodiscard]] const Array& array(std::string_view name) const;
  [[nodiscard]] Valuation typicalValues() const;
  /// In its body, where raising leaves them.
  [[nodiscard]] bool hasSideExits() const;
  /// Whether the two are one array, or may share memory.
  [[nodiscard]] bool mayOverlap(const std::string& a, const std::string& b) const;
  /// Whether subscripts alone tell which accesses touch the array.
  [[nodiscard]] bool isApartFromAll(const std::string& name) const;
};

/// Whether the bounds say which iterations run, as they do not in a While or a Let.
inline bool isCounted(const Loop& loop) {
  return loop.kind != LoopKind::While && loop.kind != LoopKind::Let;
}

inline bool isLaneLoop(const Loop& loop) {
  return loop.kind == LoopKind::Unrolled || loop.kind == LoopKind::Vector;
}

inline bool belongsToApplication(const Array& array) {
  return array.storage == Storage::Memory || array.storage == Storage::Rows ||
         array.storage == Storage::Anywhere;
}

/// The inclusive interval [first, last].
struct Span {
  std::int64_t first = 0;
  std::int64_t last = -1;
  [[nodiscard]] std::int64_t count() const {
    return last < first ? 0 : checkedAdd(checkedAdd(last, -first), 1);
  }
  bool operator==(const Span&) const = default;
};

/// The iterations of a counted loop, given the counters outside it and the parameters.
Span iterationsOf(const Loop& loop, const Valuation& outer);
/// The iterations of a counted loop whose bounds use nothing but its counter.
std::optional<Span> constantIterationsOf(const Loop& loop);
/// first <= counter <= last
Constraints boundsBetween(const std::string& counter, const Affine& first, const Affine& last);

/// The affine part of an access's distance in bytes from its array's base, or from its row's.
Affine byteOffsetOf(const Access& access, const Array& array);

} // namespace loopswap
