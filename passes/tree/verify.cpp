#include "passes/tree/verify.h"

#include "passes/tree/error.h"
#include "passes/tree/library_calls.h"
#include "passes/tree/syntax.h"
#include "passes/tree/walk.h"

#include <algorithm>
#include <fmt/core.h>

namespace loopswap {
namespace {

bool isName(std::string_view name) {
  const auto starts = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
  };
  const auto continues = [&](char c) { return starts(c) || (c >= '0' && c <= '9') || c == '.'; };
  return !name.empty() && starts(name[0]) && std::ranges::all_of(name, continues);
}

bool isValidCast(Op op, Type from, Type to) {
  const bool integers = !isFloat(from) && !isFloat(to);
  switch (op) {
  case Op::ZExt:
  case Op::SExt: return integers && bitsOf(from) < bitsOf(to);
  case Op::Trunc: return integers && bitsOf(from) > bitsOf(to);
  case Op::FPExt: return from == Type::F32 && to == Type::F64;
  case Op::FPTrunc: return from == Type::F64 && to == Type::F32;
  case Op::SIToFP:
  case Op::UIToFP: return !isFloat(from) && isFloat(to);
  case Op::FPToSI:
  case Op::FPToUI: return isFloat(from) && !isFloat(to);
  default: return from != to && bitsOf(from) == bitsOf(to);
  }
}

bool isWellTyped(const ExprNode& node) {
  const std::vector<Expr>& x = node.operands;
  if (std::ranges::count(x, nullptr) != 0) return false;
  const auto are = [&](std::size_t count, Type type) {
    return x.size() == count &&
           std::ranges::all_of(x, [&](const Expr& operand) { return operand->type == type; });
  };
  switch (node.op) {
  case Op::Constant: return x.empty() && (node.bits >> (bitsOf(node.type) - 1)) <= 1;
  case Op::Input: return x.empty();
  case Op::Index: return x.empty() && !isFloat(node.type);
  case Op::Load: return x.empty() && node.access.type == node.type;
  case Op::FNeg:
  case Op::Sqrt: return isFloat(node.type) && are(1, node.type);
  case Op::Fma: return isFloat(node.type) && are(3, node.type);
  case Op::Select:
    return x.size() == 3 && x[0]->type == Type::I1 && x[1]->type == node.type &&
           x[2]->type == node.type;
  case Op::Intrinsic: return !x.empty() && !node.name.empty() && are(x.size(), node.type);
  case Op::Call: return isWellFormedCall(node);
  default: break;
  }
  if (syntax::isComparison(node.op))
    return node.type == Type::I1 && !x.empty() && are(2, x[0]->type) && node.bits < 16 &&
           isFloat(x[0]->type) == (node.op == Op::FCmp);
  if (node.op >= Op::ZExt) return x.size() == 1 && isValidCast(node.op, x[0]->type, node.type);
  return are(2, node.type) && isFloat(node.type) == (node.op >= Op::FAdd);
}

class Verifier {
public:
  explicit Verifier(const Tree& tree) : tree_(tree) {}

  void verify() {
    for (const Parameter& parameter : tree_.parameters) {
      declare(parameter.name);
      if (parameter.input < firstStepInput) checkInput(parameter.input);
    }
    check(tree_.assumptions);
    for (const auto& [name, array] : tree_.arrays) checkArray(name, array);
    for (const auto& [first, second] : tree_.distinct)
      require(first < second && tree_.arrays.contains(first) && tree_.arrays.contains(second),
              "{} and {} are not two arrays in order", first, second);
    for (const WatchedCell& cell : tree_.watched) checkInput(cell.addressInput);
    if (tree_.check) checkCheck(*tree_.check);
    check(tree_.body, false);
    require(!tree_.exit || tree_.exit->type == Type::I32, "the exit number is not an i32");
    checkExpr(tree_.exit);
  }

private:
  template <typename... Arguments>
  void require(bool holds, const char* format, const Arguments&... arguments) const {
    if (holds) return;
    throw Error(Error::Kind::Bug,
                "malformed tree: " + fmt::vformat(format, fmt::make_format_args(arguments...)),
                line_);
  }

  void declare(const std::string& variable) {
    require(isName(variable), "'{}' is not a name", variable);
    require(scope_.insert(variable).second, "{} is already in scope", variable);
  }

  void checkInput(std::uint64_t input) const {
    require(input < tree_.inputCount, "there is no input {}", input);
  }

  void checkArray(const std::string& name, const Array& array) const {
    require(isName(name), "'{}' is not a name", name);
    if (array.storage == Storage::Memory || array.storage == Storage::Rows) checkInput(array.input);
    require(array.storage != Storage::Rows || !array.strides.empty(), "{} has no table", name);
    require(array.storage < Storage::Local || array.bytes > 0, "{} has no size", name);
    require(!array.perThread || array.storage == Storage::Scratch,
            "{} is per thread but not scratch", name);
  }

  void checkCheck(const Tree& check) const {
    Verifier(check).verify();
    require(check.inputCount <= tree_.inputCount, "the check has more inputs than the tree");
    forEachStatement(check.body, {}, [&](const Statement& statement, const Cursor&) {
      const Storage storage = check.array(statement.target.array).storage;
      require(storage == Storage::SideExit || storage > Storage::Local, "the check stores to {}",
              statement.target.array);
    });
  }

  void check(const std::vector<Affine>& list) const {
    for (const Affine& affine : list)
      for (const Affine::Term& term : affine.terms())
        require(scope_.contains(term.variable()), "{} is not in scope", term.variable());
  }

  void checkSubscripts(const Access& access) const {
    require(tree_.arrays.contains(access.array), "there is no array {}", access.array);
    const Array& array = tree_.array(access.array);
    require(access.subscripts.size() == array.strides.size(), "{} takes {} subscripts, not {}",
            access.array, array.strides.size(), access.subscripts.size());
    check(access.subscripts);
    require(!access.indirect || access.indirect->type == Type::I64,
            "the indirect offset into {} is not an i64", access.array);
    require(array.storage < Storage::Local || bytesOf(access.type) <= array.bytes,
            "an access is wider than {}", access.array);
  }

  void checkAccess(const Access& access) const {
    checkSubscripts(access);
    checkExpr(access.indirect);
  }

  void checkExpr(const Expr& root) const {
    forEachExpr(root, [this](const Expr& expr) {
      require(isWellTyped(*expr), "an {} operation (number {}) has the wrong operands",
              syntax::nameOf(expr->type), static_cast<int>(expr->op));
      if (expr->op == Op::Input) checkInput(expr->bits);
      if (expr->op == Op::Index) check({expr->index});
      if (expr->op == Op::Load) checkSubscripts(expr->access);
    });
  }

  void checkStatement(const Statement& statement, bool inVector) {
    line_ = statement.line;
    checkAccess(statement.target);
    require(!inVector || tree_.array(statement.target.array).storage != Storage::SideExit,
            "a side exit is inside a vector loop");
    require(statement.value && statement.value->type == statement.target.type,
            "the value stored to {} is not an {}", statement.target.array,
            syntax::nameOf(statement.target.type));
    require(!statement.predicate || statement.predicate->type == Type::I1,
            "a predicate is not an i1");
    checkExpr(statement.value);
    checkExpr(statement.predicate);
    check(statement.instance);
  }

  void checkControl(const Loop& loop) const {
    checkAccess(loop.control);
    const Type type = loop.control.type;
    require(loop.bounds.empty(), "{} has both bounds and a control", loop.counter);
    require(tree_.array(loop.control.array).storage >= Storage::Local,
            "the control of {} is not a local", loop.counter);
    require(loop.kind == LoopKind::While ? type == Type::I1 : !isFloat(type),
            "the control of {} has the wrong type", loop.counter);
  }

  void checkBounds(const Loop& loop) const {
    check(loop.bounds);
    std::size_t lower = 0;
    for (const Affine& bound : loop.bounds) {
      require(bound.uses(loop.counter), "a bound of {} does not use it", loop.counter);
      lower += bound.factorOf(loop.counter) > 0 ? 1 : 0;
    }
    require(lower > 0 && lower < loop.bounds.size(), "{} is unbounded", loop.counter);
    require(!isLaneLoop(loop) || constantIterationsOf(loop).has_value(),
            "the bounds of lane loop {} are not constant", loop.counter);
  }

  void checkLoop(const Loop& loop) {
    line_ = loop.line;
    if (loop.kind == LoopKind::Let) checkControl(loop);
    declare(loop.counter);
    if (loop.kind == LoopKind::While) checkControl(loop);
    if (isCounted(loop)) checkBounds(loop);
    check(loop.body, loop.kind == LoopKind::Vector);
    scope_.erase(loop.counter);
  }

  void check(const Body& body, bool inVector) {
    for (const NodePtr& node : body) {
      require(node != nullptr, "a node is null");
      if (const Statement* statement = node->statement()) {
        checkStatement(*statement, inVector);
      } else if (const Loop* loop = node->loop()) {
        require(!inVector, "loop {} is inside a vector loop", loop->counter);
        checkLoop(*loop);
      } else if (const Guarded* guarded = node->guarded()) {
        check(guarded->conditions);
        check(guarded->body, inVector);
      } else {
        checkAccess(node->prefetch()->access);
      }
    }
  }

  const Tree& tree_;
  std::set<std::string> scope_;
  std::uint32_t line_ = 0;
};

} // namespace

void verifyTree(const Tree& tree) { Verifier(tree).verify(); }

} // namespace loopswap
