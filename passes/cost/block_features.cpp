#include "passes/cost/block_features.h"

#include "passes/tree/lanes.h"
#include "passes/tree/library_calls.h"
#include "passes/tree/predicates.h"
#include "passes/tree/running_extreme.h"
#include "passes/tree/vector_calls.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

namespace loopswap::cost {
namespace {

/// A hash that stands for a value, a memory cell or a stream.
using Key = std::uint64_t;

/// A value counts as invariant once two iterations have computed it, so the third iteration is the
/// first that is like all later ones.
constexpr int iterationsToSteadyState = 3;
/// Accesses within the same eight cache lines count as one stream.
constexpr Key streamBytes = 512;
/// A prime that keeps the symbolic values of counters far apart, so that different subscripts do
/// not meet by chance.
constexpr std::int64_t counterSpacing = 7919;
/// Keeps rows that are reached through pointers from overlapping or sharing a stream.
constexpr std::int64_t pointedRowSpacing = 1 << 20;

Key mix(Key seed, Key value) {
  const Key product = (seed ^ value) * 0x9E3779B97F4A7C15ULL;
  return product ^ (product >> 29) ^ (seed << 7);
}

Key storeTo(Key cell) { return mix(cell, 1); }
Key loadFrom(Key cell, bool vector) { return mix(cell, vector ? 2 : 3); }

void add(Transfers& sum, const Transfers& more) {
  sum.plain += more.plain;
  sum.vector += more.vector;
  sum.wideVector += more.wideVector;
}

/// Follows which values occupy vector registers during one iteration.
class RegisterPressure {
public:
  void define(Key value, double registers) { ranges_[value] = {clock_, clock_, registers}; }

  void use(Key value) {
    if (const auto range = ranges_.find(value); range != ranges_.end())
      range->second.end = ++clock_;
  }

  /// A cell that carries a value into the iteration keeps its registers throughout.
  void carry(Key cell, double registers) { carriedCells_[cell] = registers; }

  /// A value that is stored to a carried cell is computed in that cell's registers.
  void store(Key cell, Key value) {
    if (carriedCells_.contains(cell)) ranges_.erase(value);
  }

  void useInvariant(Key value, double registers) { invariants_[value] = registers; }

  /// The most registers that are live at once, without the invariants.
  [[nodiscard]] double peak() const {
    std::map<std::size_t, double> changes;
    for (const auto& [value, range] : ranges_) {
      changes[range.start] += range.registers;
      changes[range.end] -= range.registers;
    }
    double live = 0;
    for (const auto& [cell, registers] : carriedCells_) live += registers;
    double most = live;
    for (const auto& [time, change] : changes) most = std::max(most, live += change);
    return most;
  }

  [[nodiscard]] double invariantRegisters() const {
    double sum = 0;
    for (const auto& [value, registers] : invariants_) sum += registers;
    return sum;
  }

  void clear() {
    ranges_.clear();
    carriedCells_.clear();
    invariants_.clear();
  }

private:
  struct LiveRange {
    std::size_t start = 0;
    std::size_t end = 0;
    double registers = 1;
  };

  absl::flat_hash_map<Key, LiveRange> ranges_;
  absl::flat_hash_map<Key, double> carriedCells_;
  absl::flat_hash_map<Key, double> invariants_;
  std::size_t clock_ = 0;
};

struct SymbolicValue {
  Key key = 0;
  bool vector = false;
  /// The step of a chain that computes it; empty if it is ready at the start.
  std::optional<std::size_t> step;
};

/// What is the same for every run of an access, and costly to find.
struct AccessFacts {
  Key array = 0;
  Affine offset;
  LanePattern pattern = LanePattern::Uniform;
  bool inRegister = false;
  /// The side of the squares in which it is transposed, or 0.
  double transposedSide = 0;
  bool inApplication = false;
  Key laneStride = 0;

  [[nodiscard]] bool isVector() const { return pattern != LanePattern::Uniform; }
  [[nodiscard]] bool isConsecutive() const {
    return pattern == LanePattern::Contiguous || pattern == LanePattern::Reversed;
  }
};

class SymbolicExecutor {
public:
  SymbolicExecutor(const Cursor& cursor, const Tree& tree, const Target& target)
      : tree_(tree), target_(target) {
    std::int64_t value = 0;
    for (const Parameter& parameter : tree.parameters)
      counters_[parameter.name] = value += counterSpacing;
    for (const Loop* loop : cursor.loops)
      counters_[loop->counter] = value = (value * 3) + counterSpacing;
  }

  void run(const Body& body) {
    for (const NodePtr& node : body) {
      if (const Statement* statement = node->statement()) {
        runStatement(*statement);
      } else if (const Loop* loop = node->loop()) {
        runLanes(*loop);
      } else if (const Guarded* guard = node->guarded()) {
        runGuarded(*guard);
      } else {
        features_.loads.plain += 1; // A prefetch takes the place of a load.
      }
    }
  }

  /// Forgets the counts so far, but keeps the values and the chains.
  void startNextIteration(const std::string& counter) {
    ++counters_[counter];
    features_ = {};
    computedBeforeLast_ = std::exchange(computedLast_, std::exchange(computed_, {}));
    vectorStreams_.clear();
    laneStreams_.clear();
    registers_.clear();
    chains_.startIteration();
  }

  /// The features of the current iteration, without its chains.
  [[nodiscard]] BlockFeatures features() const {
    BlockFeatures features = features_;
    const double idle = static_cast<double>(target_.vectorRegisters) - registers_.peak();
    features.spills = std::max(0.0, -idle);
    features.reloadedInvariants =
        std::max(0.0, registers_.invariantRegisters() - std::max(0.0, idle));
    features.vectorStreams = static_cast<double>(vectorStreams_.size());
    features.laneStreams = static_cast<double>(laneStreams_.size());
    return features;
  }

  [[nodiscard]] Chains chains() const { return chains_.chains(); }

private:
  void count(OperationKind kind, double times = 1) { features_.operations[kind] += times; }

  void runGuarded(const Guarded& guard) {
    const bool outer = masked_;
    if (!std::ranges::all_of(guard.conditions, [&](auto& c) { return holdsInEveryLane(c); })) {
      const auto usesLane = [&](const Affine& a) { return vector_ && a.uses(vector_->counter); };
      masked_ |= std::ranges::any_of(guard.conditions, usesLane);
      count(OperationKind::Guard);
    }
    run(guard.body);
    masked_ = outer;
  }

  /// True only if that follows from the numbers of the lanes alone.
  [[nodiscard]] bool holdsInEveryLane(const Affine& condition) const {
    if (vector_ == nullptr || unrolled_ == nullptr ||
        !condition.without(vector_->counter).without(unrolled_->counter).isConstant())
      return false;
    const std::int64_t first = condition.evaluate(counters_);
    return first >= 0 && first + ((width_ - 1) * condition.factorOf(vector_->counter)) >= 0;
  }

  void runLanes(const Loop& loop) {
    const Span span = iterationsOf(loop, {});
    const bool isVector = loop.kind == LoopKind::Vector;
    const Loop*& current = isVector ? vector_ : unrolled_;
    const Loop* outer = std::exchange(current, &loop);
    if (isVector) width_ = span.count();
    for (std::int64_t lane = span.first; lane <= (isVector ? span.first : span.last); ++lane) {
      counters_[loop.counter] = lane;
      run(loop.body);
    }
    current = outer;
  }

  [[nodiscard]] double lanes() const { return static_cast<double>(width_); }

  [[nodiscard]] double registersFor(Type type, bool vector) const {
    if (!vector) return 1;
    return static_cast<double>(ceilDivide(width_ * bytesOf(type), target_.vectorBytes.front()));
  }

  /// How much of each of its registers a value fills.
  [[nodiscard]] std::int64_t registerBytesFor(Type type, bool vector) const {
    return vector ? std::min(width_ * bytesOf(type), target_.vectorBytes.front()) : bytesOf(type);
  }

  [[nodiscard]] bool isWide(Type type, bool vector) const {
    return registerBytesFor(type, vector) > Target::widestPlainBytes;
  }

  const AccessFacts& factsOf(const Access& access) {
    auto [entry, added] = facts_.try_emplace({&access, vector_});
    AccessFacts& facts = entry->second;
    if (!added) return facts;
    const Array& array = tree_.array(access.array);
    facts.array = std::hash<std::string>()(access.array);
    facts.offset = byteOffsetOf(access, array);
    if (array.storage == Storage::Rows)
      facts.offset = facts.offset + access.subscripts[0] * pointedRowSpacing;
    facts.inRegister = array.storage == Storage::Register;
    facts.inApplication = belongsToApplication(array);
    if (vector_ == nullptr) return facts;
    facts.pattern = patternOf(access, array, vector_->counter);
    if (copying_ && unrolled_ != nullptr)
      facts.transposedSide =
          static_cast<double>(transposedSideOf(access, array, *unrolled_, *vector_));
    facts.laneStride = static_cast<Key>(facts.offset.factorOf(vector_->counter));
    return facts;
  }

  /// Notes the streams that the access belongs to, and returns its cell.
  Key touch(const Access& access, const AccessFacts& facts) {
    const auto offset = static_cast<Key>(facts.offset.evaluate(counters_));
    const Key cell = mix(facts.array, offset);
    if (facts.pattern == LanePattern::Contiguous && facts.inApplication)
      vectorStreams_.insert(mix(facts.array, offset / streamBytes));
    if (facts.pattern == LanePattern::Strided && facts.inApplication)
      for (Key lane = 0; lane < static_cast<Key>(width_); ++lane)
        laneStreams_.insert(mix(facts.array, (offset + (lane * facts.laneStride)) / streamBytes));
    return access.indirect ? mix(cell, evaluate(access.indirect).key) : cell;
  }

  /// Counts what it takes to bring an access's elements into or out of their lanes.
  void countShuffles(const AccessFacts& facts, Type type) {
    if (const double side = facts.transposedSide; side > 0)
      count(OperationKind::TransposeStage,
            (registersFor(type, true) * std::log2(side)) + (lanes() / side) - 1);
    else if (facts.pattern == LanePattern::Reversed)
      count(OperationKind::Reversal, registersFor(type, true));
    else if (facts.pattern == LanePattern::Gathered)
      count(OperationKind::GatheredLane, lanes());
    else if (facts.pattern == LanePattern::Interleaved || facts.pattern == LanePattern::Strided)
      count(OperationKind::StridedLane, lanes());
  }

  [[nodiscard]] Transfers transfersFor(const AccessFacts& facts, Type type) const {
    if (facts.inRegister) return {};
    const double registers = registersFor(type, facts.isVector());
    if (facts.transposedSide > 0)
      return {.plain = std::max(registers, lanes() / facts.transposedSide)};
    if (!facts.isVector()) return {.plain = registers};
    if (!facts.isConsecutive()) return {.plain = lanes()};
    if (facts.inApplication && isWide(type, true)) return {.wideVector = registers};
    return {.vector = registers};
  }

  /// Follows the choice that lowering makes for a store.
  Transfers& storesFor(const Statement& statement, bool masked) {
    if (!masked || target_.cheapMasks) return features_.stores;
    const bool blends = !masked_ && isTestedBySource(statement.target, statement);
    return blends ? features_.blendedStores : features_.maskedStores;
  }

  void runStatement(const Statement& statement) {
    copying_ = statement.id < 0;
    inStatement_.clear();
    const bool masked = masked_ || (statement.predicate && evaluate(statement.predicate).vector);
    SymbolicValue value = evaluate(statement.value);
    registers_.use(value.key);
    const Access& target = statement.target;
    const AccessFacts& facts = factsOf(target);
    const Key cell = touch(target, facts);
    countShuffles(facts, target.type);
    // Where the predicate fails the old value stays, so it is read.
    if (statement.predicate && facts.inRegister) load(target);
    // Of several stores to one cell, the compiler keeps only one.
    if (computed_.insert(storeTo(cell)).second)
      add(storesFor(statement, masked), transfersFor(facts, target.type));
    if (facts.isConsecutive()) vectorStores_.emplace(facts.array, facts.offset.evaluate(counters_));
    if (masked || statement.predicate)
      count(masked ? OperationKind::MaskedStatement : OperationKind::PredicatedStatement);
    if (value.vector && !facts.isVector()) value.step = reduceHorizontally(value, statement);
    if (value.step) chains_.addResult(*value.step);
    cells_[cell] = {value.key, facts.isVector(), value.step};
    if (facts.inRegister) registers_.store(cell, value.key);
  }

  /// Returns the step after which a vector has become the scalar that the statement stores.
  std::optional<std::size_t> reduceHorizontally(const SymbolicValue& vector,
                                                const Statement& statement) {
    // A running extreme is only tested for a change, and nothing waits for that branch.
    if (vector_ != nullptr && matchRunningExtreme(statement, vector_->counter)) {
      count(OperationKind::Simple, registersFor(statement.target.type, true));
      count(OperationKind::Guard);
      return std::nullopt;
    }
    if (!statement.predicate) count(OperationKind::HorizontalReduction, std::log2(lanes()));
    return addStep(OperationKind::HorizontalReduction, {&vector, 1});
  }

  std::size_t addStep(OperationKind kind, std::span<const SymbolicValue> operands) {
    step_.kind = kind;
    step_.after.clear();
    for (const SymbolicValue& operand : operands)
      if (operand.step) step_.waitFor(*operand.step);
    return chains_.addStep(step_);
  }

  [[nodiscard]] bool isInvariant(const SymbolicValue& value) const {
    return computedLast_.contains(value.key) && computedBeforeLast_.contains(value.key);
  }

  /// Returns false for a value that is at hand already, from this iteration or before the loop.
  bool define(const SymbolicValue& value, Type type) {
    if (!computed_.insert(value.key).second || isInvariant(value)) return false;
    if (value.vector || isFloat(type))
      registers_.define(value.key, registersFor(type, value.vector));
    return true;
  }

  [[nodiscard]] bool overlapsAVectorStore(const AccessFacts& facts, Type type) const {
    if (!facts.isConsecutive()) return false;
    const std::int64_t offset = facts.offset.evaluate(counters_);
    const std::int64_t bytes = width_ * bytesOf(type);
    const auto next = vectorStores_.upper_bound({facts.array, offset - bytes});
    return next != vectorStores_.end() && *next < std::pair(facts.array, offset + bytes);
  }

  SymbolicValue load(const Access& access) {
    const AccessFacts& facts = factsOf(access);
    const Key cell = touch(access, facts);
    const bool vector = facts.isVector();
    const auto stored = cells_.find(cell);
    if (stored != cells_.end() && stored->second.vector == vector) {
      if (facts.inRegister && !computed_.contains(storeTo(cell)))
        registers_.carry(cell, registersFor(access.type, vector));
      return stored->second;
    }
    const SymbolicValue value{loadFrom(cell, vector), vector};
    if (!define(value, access.type)) return value;
    countShuffles(facts, access.type);
    add(features_.loads, transfersFor(facts, access.type));
    if (overlapsAVectorStore(facts, access.type)) count(OperationKind::ForwardingStall);
    return value;
  }

  [[nodiscard]] OperationKind kindOf(const ExprNode& node, bool vector) const {
    const std::int64_t bytes = registerBytesFor(node.type, vector);
    if (isSquareRootCall(node)) return kindOfInstruction(Op::Sqrt, node.type, bytes);
    if (isGuardedCall(node)) return OperationKind::Simple;
    if (node.op == Op::Call || node.op == Op::FRem) {
      const bool vectorized =
          vector && vectorCallOf(node, width_, target_) != VectorCall::LaneByLane;
      return vectorized ? OperationKind::VectorCall : OperationKind::ScalarCall;
    }
    const bool byConstant = node.operands.size() == 2 && node.operands[1]->op == Op::Constant;
    if (byConstant && isIntegerDivision(node.op)) return OperationKind::DivideByConstant;
    // The compiler multiplies by the reciprocal.
    if (byConstant && node.op == Op::FDiv && node.relaxed) return OperationKind::FloatMultiply;
    return kindOfInstruction(node.op, node.type, bytes);
  }

  void noteInvariantOperands(const ExprNode& node, std::span<const SymbolicValue> operands,
                             bool vector) {
    for (std::size_t index = 0; index < operands.size(); ++index) {
      const Type type = node.operands[index]->type;
      if (isInvariant(operands[index]) && (vector || isFloat(type)))
        registers_.useInvariant(operands[index].key, registersFor(type, operands[index].vector));
    }
  }

  SymbolicValue evaluate(const Expr& expr) {
    if (expr->op == Op::Constant || expr->op == Op::Input) return {keyOf(*expr)};
    if (const auto known = inStatement_.find(expr.get()); known != inStatement_.end())
      return known->second;
    const SymbolicValue value = expr->op == Op::Load ? load(expr->access) : operate(*expr);
    return inStatement_[expr.get()] = value;
  }

  SymbolicValue operate(const ExprNode& node) {
    const std::size_t first = operandStack_.size();
    for (const Expr& operand : node.operands) operandStack_.push_back(evaluate(operand));
    const SymbolicValue value = compute(node, std::span(operandStack_).subspan(first));
    operandStack_.resize(first);
    return value;
  }

  static Key keyOf(const ExprNode& node) { return mix(static_cast<Key>(node.op) + 1, node.bits); }

  SymbolicValue compute(const ExprNode& node, std::span<const SymbolicValue> operands) {
    SymbolicValue value{keyOf(node)};
    if (node.op == Op::Index) {
      value.key = mix(value.key, static_cast<Key>(node.index.evaluate(counters_)));
      value.vector = vector_ != nullptr && node.index.uses(vector_->counter);
    }
    for (const SymbolicValue& operand : operands) {
      value.key = mix(value.key, operand.key);
      value.vector |= operand.vector;
      registers_.use(operand.key);
    }
    const bool isNew = define(value, node.type);
    if (isNew) noteInvariantOperands(node, operands, value.vector);
    features_.hasWideOperations |= isWide(node.type, value.vector);
    // A negation becomes part of the operation that uses it.
    if (node.op == Op::FNeg) return {value.key, value.vector, operands.front().step};

    const OperationKind kind = kindOf(node, value.vector);
    const bool laneByLane =
        value.vector && (kind == OperationKind::ScalarCall || kind == OperationKind::IntegerDivide);
    if (isNew) count(kind, registersFor(node.type, value.vector) * (laneByLane ? lanes() : 1));
    // Entering an exact routine and waiting for its doubtful lanes cost as much as one register.
    if (isNew && value.vector && vectorCallOf(node, width_, target_) == VectorCall::Exact)
      count(kind);
    value.step = addStep(kind, operands);
    return value;
  }

  const Tree& tree_;
  const Target& target_;
  absl::node_hash_map<std::pair<const Access*, const Loop*>, AccessFacts> facts_;

  // Where execution stands.
  Valuation counters_;
  const Loop* vector_ = nullptr;
  const Loop* unrolled_ = nullptr;
  std::int64_t width_ = 1;
  bool masked_ = false;  ///< Under a guard that differs between lanes.
  bool copying_ = false; ///< In a statement that only moves data for a storage change.
  absl::flat_hash_map<const ExprNode*, SymbolicValue> inStatement_;

  // What the current iteration has done.
  BlockFeatures features_;
  RegisterPressure registers_;
  absl::flat_hash_set<Key> computed_;
  absl::flat_hash_set<Key> vectorStreams_;
  absl::flat_hash_set<Key> laneStreams_;

  // What lasts from one iteration to the next.
  absl::flat_hash_map<Key, SymbolicValue> cells_;
  std::set<std::pair<Key, std::int64_t>> vectorStores_; ///< By array and byte offset.
  absl::flat_hash_set<Key> computedLast_;
  absl::flat_hash_set<Key> computedBeforeLast_;
  ChainRecorder chains_;

  // These are members only so that an operation need not allocate them.
  std::vector<SymbolicValue> operandStack_;
  ChainStep step_;
};

} // namespace

BlockFeatures blockFeatures(const Body& block, const Cursor& cursor, bool repeats, const Tree& tree,
                            const Target& target) {
  SymbolicExecutor executor(cursor, tree, target);
  executor.run(block);
  if (!repeats) return executor.features();
  for (int iteration = 1; iteration < iterationsToSteadyState; ++iteration) {
    executor.startNextIteration(cursor.loops.back()->counter);
    executor.run(block);
  }
  BlockFeatures features = executor.features();
  features.chains = executor.chains();
  return features;
}

} // namespace loopswap::cost
