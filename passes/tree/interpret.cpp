#include "passes/tree/interpret.h"

#include "passes/tree/error.h"
#include "passes/tree/evaluate.h"
#include "passes/tree/running_extreme.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <unordered_map>

namespace loopswap {
namespace {

using Bits = std::uint64_t;

/// Not zero, so that a read of an unwritten cell shows in the result.
constexpr std::uint8_t unwrittenByte = 0xA5;
/// Those of a guarded complex product.
constexpr std::size_t mostOperands = 6;

Bits readAt(Bits address, Type type) {
  Bits bits = 0;
  std::memcpy(&bits, std::bit_cast<const void*>(address), bytesOf(type));
  return zeroExtended(bits, type);
}

struct Write {
  Bits address = 0;
  Bits bits = 0;
  Type type = Type::I8;
  void commit() const { std::memcpy(std::bit_cast<void*>(address), &bits, bytesOf(type)); }
};

struct SideExitTaken : std::exception {};

class Interpreter {
public:
  Interpreter(const Tree& tree, Bits* frame) : tree_(tree), frame_(frame) {}

  std::int32_t run() {
    for (const Parameter& parameter : tree_.parameters)
      values_[parameter.name] = static_cast<std::int64_t>(frame_[parameter.input]);
    if (!hold(tree_.assumptions))
      throw Error(Error::Kind::Bug, "the inputs break an assumption of the tree");
    if (tree_.check && interpretTree(*tree_.check, frame_) == 0) return 0;
    try {
      run(tree_.body);
    } catch (const SideExitTaken&) {
      return 0;
    }
    evaluated_.clear();
    return tree_.exit ? static_cast<std::int32_t>(evaluate(tree_.exit)) : 1;
  }

private:
  [[nodiscard]] bool hold(const Constraints& constraints) const {
    return std::ranges::all_of(constraints,
                               [this](const Affine& c) { return c.evaluate(values_) >= 0; });
  }

  Bits privateAddress(const Access& access, const Array& array, Bits offset) {
    if (offset > static_cast<Bits>(array.bytes - bytesOf(access.type)))
      throw Error(Error::Kind::Bug, "an access is outside " + access.array);
    std::vector<std::int64_t> iteration;
    for (std::size_t d = 0; array.storage == Storage::Local && d < array.strides.size(); ++d)
      if (array.strides[d] == 0) iteration.push_back(access.subscripts[d].evaluate(values_));
    std::vector<std::uint8_t>& cells = privateCells_[&array][iteration];
    cells.resize(array.bytes, unwrittenByte);
    return std::bit_cast<Bits>(cells.data()) + offset;
  }

  Bits addressOf(const Access& access) {
    const Array& array = tree_.array(access.array);
    const auto bytesAlong = [&](std::size_t d) {
      return static_cast<Bits>(access.subscripts[d].evaluate(values_)) * array.strides[d];
    };
    Bits offset = access.indirect ? evaluate(access.indirect) : 0;
    for (std::size_t d = array.storage == Storage::Rows ? 1 : 0; d < array.strides.size(); ++d)
      offset += bytesAlong(d);
    switch (array.storage) {
    case Storage::Memory: return frame_[array.input] + offset;
    case Storage::Rows: return readAt(frame_[array.input] + bytesAlong(0), Type::I64) + offset;
    case Storage::Anywhere: return offset;
    case Storage::Outputs: return std::bit_cast<Bits>(frame_ + tree_.inputCount) + offset;
    case Storage::SideExit: throw SideExitTaken();
    default: return privateAddress(access, array, offset);
    }
  }

  Bits evaluate(const Expr& expr) {
    switch (expr->op) {
    case Op::Constant: return expr->bits;
    case Op::Input: return zeroExtended(frame_[expr->bits], expr->type);
    case Op::Index: return zeroExtended(expr->index.evaluate(values_), expr->type);
    case Op::Load: return readAt(addressOf(expr->access), expr->type);
    default: break;
    }
    if (const auto found = evaluated_.find(expr.get()); found != evaluated_.end())
      return found->second;
    std::array<Bits, mostOperands> operands{};
    for (std::size_t i = 0; i < expr->operands.size(); ++i)
      operands.at(i) = evaluate(expr->operands[i]);
    const Bits result = evaluateOperation(*expr, {operands.data(), expr->operands.size()});
    if (expr.use_count() > 1) evaluated_[expr.get()] = result;
    return result;
  }

  std::optional<Write> prepare(const Statement& statement) {
    evaluated_.clear();
    if (statement.predicate && evaluate(statement.predicate) == 0) return std::nullopt;
    const Bits bits = evaluate(statement.value);
    return Write{addressOf(statement.target), bits, statement.target.type};
  }

  std::int64_t controlOf(const Loop& loop) {
    evaluated_.clear();
    return signExtended(readAt(addressOf(loop.control), loop.control.type), loop.control.type);
  }

  void runLanes(const Body& body, const Loop& loop, const std::vector<std::int64_t>& lanes) {
    std::int64_t& counter = values_[loop.counter];
    for (const NodePtr& node : body) {
      if (const Guarded* guarded = node->guarded()) {
        std::vector<std::int64_t> active;
        for (const std::int64_t lane : lanes) {
          counter = lane;
          if (hold(guarded->conditions)) active.push_back(lane);
        }
        runLanes(guarded->body, loop, active);
      } else if (const Statement* statement = node->statement()) {
        const bool inOrder = matchRunningExtreme(*statement, loop.counter).has_value();
        std::vector<Write> writes;
        for (const std::int64_t lane : lanes) {
          counter = lane;
          const std::optional<Write> write = prepare(*statement);
          if (write && inOrder) write->commit();
          if (write && !inOrder) writes.push_back(*write);
        }
        for (const Write& write : writes) write.commit();
      }
    }
  }

  void run(const Loop& loop) {
    std::int64_t& counter = values_[loop.counter];
    if (loop.kind == LoopKind::Let) {
      counter = controlOf(loop);
      run(loop.body);
    } else if (loop.kind == LoopKind::While) {
      for (counter = 0; run(loop.body), controlOf(loop) != 0;) ++counter;
    } else if (const Span span = iterationsOf(loop, values_); loop.kind == LoopKind::Vector) {
      std::vector<std::int64_t> lanes;
      for (std::int64_t lane = span.first; lane <= span.last; ++lane) lanes.push_back(lane);
      runLanes(loop.body, loop, lanes);
    } else {
      for (counter = span.first; counter <= span.last; ++counter) run(loop.body);
    }
    values_.erase(loop.counter);
  }

  void run(const Body& body) {
    for (const NodePtr& node : body) {
      if (const Statement* statement = node->statement()) {
        if (const auto write = prepare(*statement)) write->commit();
      } else if (const Loop* loop = node->loop()) {
        run(*loop);
      } else if (const Guarded* guarded = node->guarded()) {
        if (hold(guarded->conditions)) run(guarded->body);
      }
    }
  }

  const Tree& tree_;
  Bits* frame_;
  Valuation values_;
  /// The shared operations of the statement instance in hand.
  std::unordered_map<const ExprNode*, Bits> evaluated_;
  std::map<const Array*, std::map<std::vector<std::int64_t>, std::vector<std::uint8_t>>>
      privateCells_;
};

} // namespace

std::int32_t interpretTree(const Tree& tree, std::uint64_t* frame) {
  return Interpreter(tree, frame).run();
}

} // namespace loopswap
