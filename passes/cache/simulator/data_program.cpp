#include "passes/cache/simulator/data_program.h"

#include "passes/cache/counter_scope.h"
#include "passes/cache/index_data.h"
#include "passes/cache/simulator/address_program.h"
#include "passes/tree/walk.h"

namespace loopswap::model {
namespace {

using Actions = std::vector<Action>;
using Kind = Action::Kind;

/// The values of a larger variable are not followed, which bounds the memory of a simulation.
constexpr std::int64_t mostScratchBytes = 16 << 20;

void addTo(Sum& sum, const Sum& other, std::uint64_t scale = 1) {
  sum.constant += other.constant * scale;
  for (const Sum::Term& term : other.terms)
    if (scale != 0) sum.terms.push_back({term.slot, term.factor * scale});
}

Sum valueOf(Slot slot) { return {.terms = {{slot, 1}}}; }

/// The accesses of one run of the actions. Until `divideShares`, a loop's share is its own.
double weigh(Actions& actions, double before = 0) {
  double total = 0;
  for (Action& action : actions) {
    action.before = before + total;
    if (action.kind == Kind::Touch) total += 1;
    total += action.kind == Kind::If ? weigh(action.body, action.before) : action.share;
  }
  return total;
}

void divideShares(Actions& actions, double total) {
  for (Action& action : actions) {
    action.before /= total;
    action.share /= total;
    if (action.kind == Kind::If) divideShares(action.body, total);
  }
}

/// Returns the accesses of one iteration.
double assignShares(Actions& body) {
  const double total = weigh(body);
  divideShares(body, std::max(total, 1.0));
  return total;
}

class DataProgramBuilder {
public:
  DataProgramBuilder(const Tree& tree, std::span<const protocol::Word> inputs,
                     std::span<const protocol::DataCopy> copies)
      : tree_(tree), inputs_(inputs), copies_(copies), steering_(steeringArrays(tree)),
        parameters_(parametersOf(tree, inputs)), scope_(parameters_),
        bases_(baseAddresses(tree, inputs)) {
    for (const protocol::DataCopy& copy : copies) program_.memories.push_back(copy.bytes);
  }

  DataProgram build() && {
    addBody(tree_.body, program_.actions);
    assignShares(program_.actions);
    return std::move(program_);
  }

private:
  Slot newSlot() { return static_cast<Slot>(program_.slots++); }

  void addBody(const Body& body, Actions& actions) {
    for (const NodePtr& node : body) {
      if (const Statement* statement = node->statement()) addStatement(*statement, actions);
      if (const Loop* loop = node->loop()) addLoop(*loop, actions);
      if (const Guarded* guarded = node->guarded()) {
        Action guard{.kind = Kind::If};
        for (const Affine& condition : guarded->conditions)
          guard.bounds.push_back({0, sumOf(condition)});
        addBody(guarded->body, guard.body);
        actions.push_back(std::move(guard));
      }
    }
  }

  void addLoop(const Loop& loop, Actions& actions) {
    const CounterScope::Mark outside = scope_.mark();
    scope_.enter(loop);
    if (loop.kind == LoopKind::Let) {
      counters_[loop.counter] = read(loop.control, Kind::ReadSigned, actions);
      addBody(loop.body, actions);
    } else {
      Action action{.kind = isCounted(loop) ? Kind::For : Kind::While, .slot = newSlot()};
      counters_[loop.counter] = action.slot;
      for (const Affine& bound : loop.bounds)
        action.bounds.push_back({bound.factorOf(loop.counter), sumOf(bound.without(loop.counter))});
      addBody(loop.body, action.body);
      if (!isCounted(loop)) action.sum = valueOf(read(loop.control, Kind::Read, action.body));
      action.share = scope_.hulls().back().count() * assignShares(action.body);
      if (!action.body.empty()) actions.push_back(std::move(action));
    }
    scope_.restore(outside);
  }

  /// A predicate is taken to hold, unless the statement's result steers.
  void addStatement(const Statement& statement, Actions& actions) {
    const bool steers = steering_.contains(statement.target.array);
    Action guard{.kind = Kind::If};
    if (steers && statement.predicate) {
      guard.bounds = {{0, valueOf(slotOf(statement.predicate, actions))}};
      guard.bounds[0].rest.constant = ~std::uint64_t{0};
    }
    Actions& inside = guard.bounds.empty() ? actions : guard.body;
    bool targetWasRead = false;
    for (const Access* access : readsOf(statement)) {
      touch(*access, statement.line, inside);
      targetWasRead = targetWasRead || sameAccess(*access, statement.target);
    }
    if (!statement.nonTemporal && !targetWasRead) touch(statement.target, statement.line, inside);
    if (steers) {
      const Slot value = slotOf(statement.value, inside);
      inside.push_back(transfer(Kind::Write, statement.target, value, inside));
    }
    if (!guard.bounds.empty()) actions.push_back(std::move(guard));
    computed_.clear();
  }

  void touch(const Access& access, std::uint32_t line, Actions& actions) {
    const Array& array = tree_.array(access.array);
    if (!isInMemory(array)) return;
    const auto touchAt = [&](Sum address, Type type) {
      actions.push_back({Kind::Touch, type, sizeOf(type), 0, std::move(address)});
      actions.back().array = placeAmong(program_.arrays, line, access.array);
    };
    Sum address = offsetOf(access, actions);
    const auto base = static_cast<std::uint64_t>(bases_.at(access.array));
    if (array.storage == Storage::Rows) {
      Sum cell;
      addTo(cell, sumOf(access.subscripts[0]), array.strides[0]);
      const Slot row = newSlot();
      actions.push_back(inCopy({Kind::Read, Type::I64, 8, row, cell}, array.input));
      cell.constant += inputOf(array.input);
      touchAt(cell, Type::I64);
      addTo(address, valueOf(row));
    } else if (array.storage != Storage::Anywhere) {
      address.constant += base;
    }
    touchAt(address, access.type);
  }

  Sum offsetOf(const Access& access, Actions& actions) {
    Sum offset = sumOf(byteOffsetOf(access, tree_.array(access.array)));
    if (access.indirect) addTo(offset, sumOf(access.indirect, actions));
    return offset;
  }

  Slot read(const Access& access, Kind kind, Actions& actions) {
    const Slot slot = newSlot();
    actions.push_back(transfer(kind, access, slot, actions));
    return slot;
  }

  Action transfer(Kind kind, const Access& access, Slot slot, Actions& actions) {
    const Array& array = tree_.array(access.array);
    Action action{kind, access.type, sizeOf(access.type), slot, offsetOf(access, actions)};
    if (array.storage == Storage::Memory) return inCopy(std::move(action), array.input);
    const bool held = !belongsToApplication(array) && array.bytes <= mostScratchBytes;
    action.memory = ownMemory(access.array, held ? array.bytes : 0);
    return action;
  }

  Action inCopy(Action action, std::uint32_t input) {
    const auto copy = std::ranges::find(copies_, input, &protocol::DataCopy::input);
    action.memory = copy == copies_.end() ? ownMemory("", 0) : copy - copies_.begin();
    if (copy != copies_.end()) action.sum.constant -= copy->offset;
    return action;
  }

  std::size_t ownMemory(const std::string& name, std::int64_t bytes) {
    const auto [entry, isNew] = ownMemories_.try_emplace(name, program_.memories.size());
    if (isNew) program_.memories.emplace_back(bytes);
    return entry->second;
  }

  [[nodiscard]] Sum sumOf(const Affine& affine) const {
    Sum sum{static_cast<std::uint64_t>(affine.constant())};
    for (const Affine::Term& term : affine.terms()) {
      const auto counter = counters_.find(term.variable());
      addTo(sum,
            counter != counters_.end()
                ? valueOf(counter->second)
                : Sum{static_cast<std::uint64_t>(parameters_.at(term.variable()))},
            term.factor);
    }
    return sum;
  }

  /// An index is mostly scaled and shifted, which then costs no action of its own.
  Sum sumOf(const Expr& expr, Actions& actions) {
    if (expr->op == Op::Constant) return {expr->bits};
    if (expr->op != Op::Mul || expr->type != Type::I64 || expr->operands[1]->op != Op::Constant)
      return valueOf(slotOf(expr, actions));
    Sum scaled;
    addTo(scaled, sumOf(expr->operands[0], actions), expr->operands[1]->bits);
    return scaled;
  }

  Slot slotOf(const Expr& expr, Actions& actions) {
    if (const auto known = computed_.find(expr.get()); known != computed_.end())
      return known->second;
    if (expr->op == Op::Load)
      return computed_[expr.get()] = read(expr->access, Kind::Read, actions);
    if (expr->op == Op::SExt && expr->type == Type::I64 && expr->operands[0]->op == Op::Load)
      return computed_[expr.get()] = read(expr->operands[0]->access, Kind::ReadSigned, actions);
    Action action{.kind = Kind::Assign, .type = expr->type, .slot = newSlot()};
    if (expr->op == Op::Constant) action.sum = {expr->bits};
    if (expr->op == Op::Input) action.sum = {inputOf(expr->bits)};
    if (expr->op == Op::Index) action.sum = sumOf(expr->index);
    for (const Expr& operand : expr->operands) action.operands.push_back(slotOf(operand, actions));
    if (!action.operands.empty()) action.kind = Kind::Compute;
    action.operation = expr.get();
    return computed_[expr.get()] = actions.emplace_back(std::move(action)).slot;
  }

  [[nodiscard]] protocol::Word inputOf(std::uint64_t word) const {
    return word < inputs_.size() ? inputs_[word] : 0;
  }
  static std::uint8_t sizeOf(Type type) { return static_cast<std::uint8_t>(bytesOf(type)); }

  const Tree& tree_;
  std::span<const protocol::Word> inputs_;
  std::span<const protocol::DataCopy> copies_;
  std::set<std::string> steering_;
  Valuation parameters_;
  CounterScope scope_;
  std::map<std::string_view, double> bases_;
  std::map<std::string, Slot> counters_;
  std::map<std::string, std::size_t> ownMemories_;
  /// In the statement at hand.
  std::map<const ExprNode*, Slot> computed_;
  DataProgram program_;
};

} // namespace

DataProgram dataProgram(const Tree& tree, std::span<const protocol::Word> inputs,
                        std::span<const protocol::DataCopy> copies) {
  return DataProgramBuilder(tree, inputs, copies).build();
}

} // namespace loopswap::model
