// Runs a few iterations symbolically, numbering values as the compiler's clean-up would.
#include "passes/cost/block_cost.h"

#include "passes/tree/lanes.h"
#include "passes/tree/predicates.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace loopswap {
namespace {

using Key = std::uint64_t;

// A prefetcher follows only so many rows at once. Accesses within `streamBytes` are one row.
constexpr double followedStreams = 10;
/// With a line in each load, the core itself asks for many more at once.
constexpr double followedWideStreams = 32;
constexpr double costPerExtraStream = 0.04;
/// A row that feeds a single lane is consumed slowly.
constexpr double weightOfLaneStream = 0.35;
constexpr Key streamBytes = 512;
constexpr double forwardingStallCycles = 8;
/// Of pipelined work and that of dividers and calls, this much of the lesser is not hidden.
constexpr double unhiddenShare = 0.4;
/// Counters, addresses and the branch.
constexpr double loopInstructions = 5;
constexpr double unalignedTransfers = 1.3;
constexpr double wideUnalignedTransfers = 2.4;
/// A spilled value is read back for each use, and its users wait for it.
constexpr double loadsPerSpill = 4;

Key mix(Key seed, Key value) {
  const Key product = (seed ^ value) * 0x9E3779B97F4A7C15ULL;
  return product ^ (product >> 29) ^ (seed << 7);
}

/// Demand on each kind of unit, in instructions.
struct Work {
  double arithmetic = 0;
  double simple = 0;
  double loads = 0;
  double stores = 0;
  double serialCycles = 0; ///< Dividers and calls, which do not pipeline.
  bool wide = false;

  [[nodiscard]] double instructions() const { return arithmetic + simple + loads + stores; }
  [[nodiscard]] double cycles(double streams) const {
    const double crowding =
        std::max(0.0, streams - (wide ? followedWideStreams : followedStreams)) *
        costPerExtraStream;
    const double pipelined =
        (1 + crowding) *
        std::max({arithmetic / 2, (arithmetic + simple) / (wide ? 2.2 : 3.5), loads / 2,
                  1.25 * stores, (instructions() + loopInstructions) / 5});
    return std::max(pipelined, serialCycles) + (unhiddenShare * std::min(pipelined, serialCycles));
  }
};

struct Value {
  Key key = 0;
  double ready = 0;
  bool vector = false;
};

class BlockSimulation {
public:
  BlockSimulation(const Cursor& cursor, const Tree& tree, const Target& target)
      : tree_(tree), target_(target) {
    // Far apart, so that different subscripts do not meet by chance.
    std::int64_t far = 0;
    for (const Parameter& parameter : tree.parameters) counters_[parameter.name] = far += 7919;
    for (const Loop* loop : cursor.loops) counters_[loop->counter] = far = (far * 3) + 7919;
  }

  BlockCost runOnce(const Body& block) {
    work_ = {};
    const double readyBefore = latest_;
    beforeLast_ = std::exchange(last_, {});
    for (const auto& [key, value] : computed_) last_.insert(key);
    computed_.clear();
    lives_.clear();
    streams_.clear();
    laneStreams_.clear();
    cellsInRegisters_.clear();
    invariants_.clear();
    run(block);
    const double idle = static_cast<double>(target_.vectorRegisters) - mostLive();
    const double spills = std::max(0.0, -idle);
    // What the loop never changes is read again in each iteration, unless a register is idle.
    double invariants = 0;
    for (const auto& [key, registers] : invariants_) invariants += registers;
    work_.loads += (loadsPerSpill * spills) + std::max(0.0, invariants - std::max(0.0, idle));
    work_.stores += spills;
    const double streams = static_cast<double>(streams_.size()) +
                           (weightOfLaneStream * static_cast<double>(laneStreams_.size()));
    return {work_.cycles(streams), latest_ - readyBefore, work_.instructions()};
  }

  void advance(const std::string& counter) { ++counters_[counter]; }

private:
  void run(const Body& body) {
    for (const NodePtr& node : body) {
      if (const Statement* statement = node->statement()) {
        assign(*statement);
      } else if (const Loop* loop = node->loop()) {
        runLanes(*loop);
      } else if (const Guarded* guard = node->guarded()) {
        runGuarded(*guard);
      } else {
        work_.loads += 1;
      }
    }
  }

  void runGuarded(const Guarded& guard) {
    const bool outer = masked_;
    if (!std::ranges::all_of(guard.conditions, [&](auto& c) { return holdsInEveryLane(c); })) {
      const auto usesLane = [&](const Affine& a) { return vector_ && a.uses(vector_->counter); };
      masked_ |= std::ranges::any_of(guard.conditions, usesLane);
      work_.simple += 1;
    }
    run(guard.body);
    masked_ = outer;
  }

  /// Only if that shows from the lanes' numbers alone.
  [[nodiscard]] bool holdsInEveryLane(const Affine& condition) const {
    if (vector_ == nullptr || unrolled_ == nullptr ||
        !condition.without(vector_->counter).without(unrolled_->counter).isConstant())
      return false;
    const std::int64_t first = condition.evaluate(counters_);
    const auto lastLane = static_cast<std::int64_t>(width_) - 1;
    return first >= 0 && first + (lastLane * condition.factorOf(vector_->counter)) >= 0;
  }

  void runLanes(const Loop& loop) {
    const Span span = iterationsOf(loop, {});
    const bool isVector = loop.kind == LoopKind::Vector;
    const Loop*& current = isVector ? vector_ : unrolled_;
    const Loop* outer = std::exchange(current, &loop);
    if (isVector) width_ = static_cast<double>(span.count());
    for (std::int64_t lane = span.first; lane <= (isVector ? span.first : span.last); ++lane) {
      counters_[loop.counter] = lane;
      run(loop.body);
    }
    current = outer;
  }

  [[nodiscard]] double registersFor(Type type, bool vector) const {
    const double bytes = width_ * static_cast<double>(bytesOf(type));
    return vector ? std::ceil(bytes / static_cast<double>(target_.vectorBytes.front())) : 1;
  }

  [[nodiscard]] bool isWide(Type type, bool vector) const {
    return vector &&
           std::min(width_ * static_cast<double>(bytesOf(type)),
                    static_cast<double>(target_.vectorBytes.front())) > Target::widestPlainBytes;
  }

  /// The same for every run of an access, and costly to find.
  struct AccessFacts {
    Key array = 0;
    Affine offset;
    LanePattern pattern = LanePattern::Uniform;
    bool inRegister = false;
    bool transposed = false;
    bool inApplication = false;
    Key laneStride = 0;
  };

  const AccessFacts& factsOf(const Access& access) {
    auto [entry, added] = facts_.try_emplace({&access, vector_});
    if (!added) return entry->second;
    const Array& array = tree_.array(access.array);
    Affine offset = byteOffsetOf(access, array);
    if (array.storage == Storage::Rows) offset = offset + access.subscripts[0] * (1 << 20);
    return entry->second = {std::hash<std::string>()(access.array),
                            offset,
                            vector_ != nullptr ? patternOf(access, array, vector_->counter)
                                               : LanePattern::Uniform,
                            array.storage == Storage::Register,
                            copying_ && vector_ != nullptr && unrolled_ != nullptr &&
                                formsTransposedBlock(access, array, *unrolled_, *vector_),
                            belongsToApplication(array),
                            vector_ != nullptr ? static_cast<Key>(offset.factorOf(vector_->counter))
                                               : 0};
  }

  Key cellOf(const Access& access, const AccessFacts& facts) {
    const auto offset = static_cast<Key>(facts.offset.evaluate(counters_));
    const Key cell = mix(facts.array, offset);
    if (facts.pattern == LanePattern::Contiguous && facts.inApplication)
      streams_.insert(mix(facts.array, offset / streamBytes));
    // Each lane then walks along a row of its own.
    if (facts.pattern == LanePattern::Strided && facts.inApplication)
      for (Key lane = 0; lane < static_cast<Key>(width_); ++lane)
        laneStreams_.insert(mix(facts.array, (offset + (lane * facts.laneStride)) / streamBytes));
    return access.indirect ? mix(cell, evaluate(access.indirect).key) : cell;
  }

  /// Loads or stores for one access; shuffles are charged here.
  double transfersFor(const AccessFacts& facts, Type type) {
    const double registers = registersFor(type, facts.pattern != LanePattern::Uniform);
    if (facts.transposed) {
      work_.simple += 2.2 * registers * std::log2(width_);
      return facts.inRegister ? 0 : registers;
    }
    switch (facts.pattern) {
    case LanePattern::Uniform: return facts.inRegister ? 0 : 1;
    case LanePattern::Reversed: work_.simple += 2 * registers; [[fallthrough]];
    case LanePattern::Contiguous:
      if (facts.inRegister) return 0;
      return registers * (facts.inApplication && isWide(type, true) ? wideUnalignedTransfers
                                                                    : unalignedTransfers);
    case LanePattern::Gathered: work_.simple += 2 * width_; [[fallthrough]];
    default: work_.simple += 1.5 * width_; return facts.inRegister ? 0 : width_;
    }
  }

  void assign(const Statement& statement) {
    copying_ = statement.id < 0;
    inStatement_.clear();
    const bool masked = masked_ || (statement.predicate && evaluate(statement.predicate).vector);
    const Value value = evaluate(statement.value);
    use(value);
    const AccessFacts& facts = factsOf(statement.target);
    const Key cell = cellOf(statement.target, facts);
    const double stores = transfersFor(facts, statement.target.type);
    // Where the predicate fails the old value stays, so it is read.
    if (statement.predicate && facts.inRegister) load(statement.target);
    // A later store to the same cell makes this one dead.
    if (computed_.try_emplace(mix(cell, 1), value).second)
      work_.stores += stores * (!masked || target_.cheapMasks                               ? 1
                                : !masked_ && isTestedBySource(statement.target, statement) ? 2
                                                                                            : 5);
    if (facts.pattern == LanePattern::Contiguous || facts.pattern == LanePattern::Reversed)
      vectorStores_.emplace(facts.array, facts.offset.evaluate(counters_));
    if (masked || statement.predicate) work_.simple += masked ? 1.5 : 2.5;
    const bool horizontal = value.vector && facts.pattern == LanePattern::Uniform;
    if (horizontal && !statement.predicate) work_.simple += 2 * std::log2(width_);
    cells_[cell] = {value.key, value.ready + (horizontal ? 6 : 0),
                    facts.pattern != LanePattern::Uniform};
    latest_ = std::max(latest_, cells_[cell].ready);
    if (facts.inRegister && cellsInRegisters_.contains(cell)) lives_.erase(value.key);
  }

  [[nodiscard]] bool isInvariant(const Value& value) const {
    return last_.contains(value.key) && beforeLast_.contains(value.key);
  }

  /// False for a value that is at hand, from this iteration or from before the loop.
  bool isNew(const Value& value, Type type) {
    if (!computed_.try_emplace(value.key, value).second) return false;
    if (isInvariant(value)) return false;
    if (value.vector || isFloat(type))
      lives_[value.key] = {clock_, clock_, registersFor(type, value.vector)};
    return true;
  }

  void use(const Value& value) {
    if (const auto life = lives_.find(value.key); life != lives_.end()) life->second.end = ++clock_;
  }

  /// A vector cannot be forwarded from parts of recent stores, and waits until they are written.
  [[nodiscard]] bool straddlesAStore(const AccessFacts& facts, Type type) const {
    if (facts.pattern != LanePattern::Contiguous && facts.pattern != LanePattern::Reversed)
      return false;
    const std::int64_t offset = facts.offset.evaluate(counters_);
    const std::int64_t bytes = static_cast<std::int64_t>(width_) * bytesOf(type);
    const auto next = vectorStores_.upper_bound({facts.array, offset - bytes});
    return next != vectorStores_.end() && *next < std::pair(facts.array, offset + bytes);
  }

  Value load(const Access& access) {
    const AccessFacts& facts = factsOf(access);
    const Key cell = cellOf(access, facts);
    const bool vector = facts.pattern != LanePattern::Uniform;
    const auto stored = cells_.find(cell);
    if (stored != cells_.end() && stored->second.vector == vector) {
      if (facts.inRegister && !computed_.contains(mix(cell, 1)))
        cellsInRegisters_[cell] = registersFor(access.type, vector);
      return stored->second;
    }
    const Value value{mix(cell, vector ? 2 : 3), 0, vector};
    if (!isNew(value, access.type)) return value;
    work_.loads += transfersFor(facts, access.type);
    if (straddlesAStore(facts, access.type)) work_.serialCycles += forwardingStallCycles;
    return value;
  }

  /// Charges the operation if `count` is not 0, and returns its latency.
  double charge(const ExprNode& node, bool vector, double count) {
    const bool single = node.type == Type::F32;
    const double lanes = vector ? width_ : 1;
    const double dividerPasses = count * (isWide(node.type, vector) ? 2 : 1);
    work_.wide |= isWide(node.type, vector);
    if (node.op == Op::Sqrt || isSquareRootCall(node)) {
      work_.serialCycles += dividerPasses * (single ? 5.5 : 8.5);
      return single ? 15 : 20;
    }
    if (node.op == Op::Call || node.op == Op::FRem) {
      const bool vectorized = vector && node.relaxed && target_.vectorMath.contains(node.name);
      work_.serialCycles += count * (vectorized ? 60 : 50 * lanes);
      return 60;
    }
    if (isIntegerDivision(node.op) && node.operands[1]->op != Op::Constant) {
      work_.serialCycles += count * 8 * lanes;
      return 14;
    }
    const bool byReciprocal =
        node.op == Op::FDiv && node.relaxed && node.operands[1]->op == Op::Constant;
    switch (byReciprocal ? Op::FMul : node.op) {
    case Op::FDiv:
      work_.serialCycles += dividerPasses * (single ? 3.5 : 4.5);
      return single ? 11 : 13;
    case Op::Fma:
    case Op::FMul: work_.arithmetic += count; return 4;
    case Op::FAdd:
    case Op::FSub: work_.arithmetic += count; return 3.5;
    case Op::Mul: work_.arithmetic += count * (vector && node.type == Type::I64 ? 4 : 1); return 3;
    case Op::FNeg: return 0;
    default: work_.simple += count * (isIntegerDivision(node.op) ? 5 : 1); return 1;
    }
  }

  Value evaluate(const Expr& expr) {
    if (const auto known = inStatement_.find(expr.get()); known != inStatement_.end())
      return known->second;
    if (expr->op == Op::Load) return inStatement_[expr.get()] = load(expr->access);
    Value value{mix(static_cast<Key>(expr->op) + 1, expr->bits)};
    if (expr->op == Op::Index) {
      value.key = mix(value.key, static_cast<Key>(expr->index.evaluate(counters_)));
      value.vector = vector_ != nullptr && expr->index.uses(vector_->counter);
    }
    std::vector<Value> operands;
    for (const Expr& operand : expr->operands) {
      operands.push_back(evaluate(operand));
      value = {mix(value.key, operands.back().key), std::max(value.ready, operands.back().ready),
               value.vector || operands.back().vector};
    }
    if (expr->op == Op::Constant || expr->op == Op::Input) return value;
    for (const Value& operand : operands) use(operand);
    const double count = isNew(value, expr->type) ? registersFor(expr->type, value.vector) : 0;
    for (std::size_t index = 0; count > 0 && index < operands.size(); ++index) {
      const Type type = expr->operands[index]->type;
      if (isInvariant(operands[index]) && (value.vector || isFloat(type)))
        invariants_[operands[index].key] = registersFor(type, operands[index].vector);
    }
    value.ready += charge(*expr, value.vector, count);
    return inStatement_[expr.get()] = value;
  }

  [[nodiscard]] double mostLive() const {
    std::map<std::size_t, double> changes;
    for (const auto& [key, life] : lives_) {
      changes[life.start] += life.registers;
      changes[life.end] -= life.registers;
    }
    double live = 0;
    for (const auto& [cell, registers] : cellsInRegisters_) live += registers;
    double most = live;
    for (const auto& [time, change] : changes) most = std::max(most, live += change);
    return most;
  }

  struct Life {
    std::size_t start = 0;
    std::size_t end = 0;
    double registers = 1;
  };

  const Tree& tree_;
  const Target& target_;
  Valuation counters_;
  const Loop* vector_ = nullptr;
  const Loop* unrolled_ = nullptr;
  double width_ = 1;
  bool masked_ = false;
  bool copying_ = false;
  std::map<std::pair<const Access*, const Loop*>, AccessFacts> facts_;
  std::unordered_map<const ExprNode*, Value> inStatement_;
  std::unordered_map<Key, Value> cells_;
  std::unordered_map<Key, Value> computed_;
  std::unordered_set<Key> streams_;
  std::unordered_set<Key> laneStreams_;
  std::set<std::pair<Key, std::int64_t>> vectorStores_; ///< By array and byte offset.
  std::unordered_set<Key> last_;
  std::unordered_set<Key> beforeLast_;
  std::unordered_map<Key, Life> lives_;
  /// Register cells that carry a value into this iteration.
  std::unordered_map<Key, double> cellsInRegisters_;
  /// The registers that would hold each value that is computed before the loop and used in it.
  std::unordered_map<Key, double> invariants_;
  std::size_t clock_ = 0;
  double latest_ = 0;
  Work work_;
};

} // namespace

BlockCost costOfBlock(const Body& block, const Cursor& cursor, bool repeats, const Tree& tree,
                      const Target& target) {
  BlockSimulation simulation(cursor, tree, target);
  BlockCost cost = simulation.runOnce(block);
  if (!repeats) return {cost.issueCycles, 0, cost.instructions};
  for (int iteration = 1; iteration < 3; ++iteration) {
    simulation.advance(cursor.loops.back()->counter);
    cost = simulation.runOnce(block);
  }
  return cost;
}

} // namespace loopswap
