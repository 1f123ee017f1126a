#include "passes/tree/print.h"

#include "passes/tree/syntax.h"
#include "passes/tree/walk.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <fmt/format.h>
#include <unordered_map>

namespace loopswap {
namespace {

using syntax::nameOf;

std::string listText(const std::vector<Affine>& list) {
  std::string text;
  for (const Affine& element : list) text += (text.empty() ? "" : ", ") + element.text();
  return text;
}

std::string conditionText(const Affine& condition) {
  Affine left;
  for (const Affine::Term& term : condition.terms())
    if (term.factor > 0) left = left + Affine::of(term.symbol, term.factor);
  if (left.isConstant() && !condition.isConstant())
    return fmt::format("{} <= {}", (condition.constant() - condition).text(), condition.constant());
  return left.text() + " >= " + (left - condition).text();
}

std::string conditionsText(const Constraints& conditions) {
  std::string text;
  for (const Affine& condition : conditions)
    text += (text.empty() ? "" : " && ") + conditionText(condition);
  return text;
}

std::string boundText(const Loop& loop, bool upper) {
  std::vector<std::string> parts;
  for (const Affine& bound : loop.bounds) {
    const std::int64_t factor = bound.factorOf(loop.counter);
    if ((factor < 0) != upper) continue;
    const std::string value = (bound.without(loop.counter) * (upper ? 1 : -1)).text();
    parts.push_back(std::abs(factor) == 1 ? value
                                          : fmt::format("{}({}, {})", upper ? "floor" : "ceil",
                                                        value, std::abs(factor)));
  }
  if (parts.size() == 1) return parts[0];
  return fmt::format("{}({})", upper ? "min" : "max", fmt::join(parts, ", "));
}

template <typename Float> std::string floatText(Float value, const ExprNode& node) {
  if (!std::isfinite(value)) return fmt::format("bits<{}>({:#x})", nameOf(node.type), node.bits);
  std::string text = fmt::format("{}", value);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return node.type == Type::F32 ? text + "f" : text;
}

std::string constantText(const ExprNode& node, bool typeIsKnown) {
  if (node.type == Type::F64) return floatText(std::bit_cast<double>(node.bits), node);
  if (node.type == Type::F32)
    return floatText(std::bit_cast<float>(static_cast<std::uint32_t>(node.bits)), node);
  if (node.type == Type::I1) return node.bits != 0 ? "true" : "false";
  const unsigned unused = 64 - bitsOf(node.type);
  std::string text = std::to_string(static_cast<std::int64_t>(node.bits << unused) >> unused);
  if (typeIsKnown || node.type == Type::I32) return text;
  return text + (node.type == Type::I64 ? "L" : nameOf(node.type));
}

const syntax::Infix* infixOf(const ExprNode& node) {
  for (const syntax::Infix& infix : syntax::infixes)
    if (infix.onIntegers == node.op || (infix.onFloats == node.op && infix.outcomes == node.bits))
      return &infix;
  return nullptr;
}

std::string functionName(const ExprNode& node) {
  if (node.op == Op::FCmp) return fmt::format("{}{}", syntax::comparisonPrefix, node.bits);
  if (node.op == Op::Intrinsic) return fmt::format("{}{}", syntax::intrinsicPrefix, node.name);
  if (node.op != Op::Call)
    return std::string(std::ranges::find(syntax::functions, node.op, &syntax::Function::op)->name);
  if (node.bits != 0) return fmt::format("{}{}", node.name, syntax::errnoSuffix);
  const bool taken = std::ranges::count(syntax::functions, node.name, &syntax::Function::name) != 0;
  return fmt::format("{}{}", taken ? syntax::libmPrefix : "", node.name);
}

bool isLiteralName(const std::string& name) { return name == "true" || name == "false"; }

class Printer {
public:
  explicit Printer(bool complete) : complete_(complete) {}

  std::string print(const Body& body) {
    noteTypes(body);
    printNodes(body);
    return std::move(text_);
  }

  std::string print(const Tree& tree) {
    noteTypes(tree.body);
    rewriteAccesses(tree.exit, [this](const Access& access) { return noteType(access); });
    printDeclarations(tree);
    if (tree.check) {
      line("check {");
      Printer inner(complete_);
      inner.depth_ = depth_ + 1;
      text_ += inner.print(*tree.check);
      line("}");
    }
    printNodes(tree.body);
    if (tree.exit) {
      nameShared({tree.exit});
      line("exit " + exprText(tree.exit));
    }
    return std::move(text_);
  }

private:
  Access noteType(const Access& access) {
    elementTypes_.emplace(access.array, access.type);
    return access;
  }

  void noteTypes(const Body& body) {
    rewriteAccesses(body, [this](const Access& access) { return noteType(access); });
  }

  void line(const std::string& text) { text_ += std::string(2 * depth_, ' ') + text + "\n"; }

  void printDeclarations(const Tree& tree) {
    line(fmt::format("inputs {}", tree.inputCount));
    for (const Parameter& p : tree.parameters)
      line(fmt::format("param {} input {} typical {}", p.name, p.input, p.typicalValue));
    if (!tree.assumptions.empty()) line("assume " + conditionsText(tree.assumptions));
    for (const auto& [name, array] : tree.arrays) {
      const Type type = elementTypes_.emplace(name, Type::I8).first->second;
      std::string text = fmt::format("array {} {} {}", name, nameOf(type),
                                     syntax::storages[static_cast<std::size_t>(array.storage)]);
      if (array.storage == Storage::Memory || array.storage == Storage::Rows || array.input != 0)
        text += fmt::format(" input {}", array.input);
      text += fmt::format(" strides [{}]", fmt::join(array.strides, ", "));
      if (array.bytes != (array.storage >= Storage::Local ? bytesOf(type) : 0))
        text += fmt::format(" bytes {}", array.bytes);
      line(text + (array.perThread ? " per_thread" : "") +
           (array.sparesCells ? " spares_cells" : ""));
    }
    for (const auto& [first, second] : tree.distinct)
      line(fmt::format("distinct {} {}", first, second));
    for (const WatchedCell& cell : tree.watched)
      line(fmt::format("watch input {} bytes {}{}", cell.addressInput, cell.bytes,
                       cell.provenUnwritten ? " unwritten" : ""));
  }

  void printNodes(const Body& body) {
    for (const NodePtr& node : body) {
      if (const Statement* statement = node->statement()) {
        printStatement(*statement);
      } else if (const Loop* loop = node->loop()) {
        printLoop(*loop);
      } else if (const Guarded* guarded = node->guarded()) {
        printBlock("if (" + conditionsText(guarded->conditions) + ")", guarded->body);
        line("}");
      } else {
        nameShared({node->prefetch()->access.indirect});
        line("prefetch " + accessText(node->prefetch()->access));
      }
    }
  }

  void printBlock(const std::string& head, const Body& body) {
    line(head + " {");
    ++depth_;
    printNodes(body);
    --depth_;
  }

  void printLoop(const Loop& loop) {
    std::string head =
        fmt::format("{} {}", syntax::loopKinds[static_cast<std::size_t>(loop.kind)], loop.counter);
    if (isCounted(loop)) head += " in " + boundText(loop, false) + " .. " + boundText(loop, true);
    if (loop.kind == LoopKind::Let) head += " = " + accessText(loop.control);
    if (complete_ && loop.grain != 1) head += fmt::format(" @grain({})", loop.grain);
    if (complete_ && loop.line != 0) head += fmt::format(" @line({})", loop.line);
    counters_.push_back(Affine::of(loop.counter));
    printBlock(head, loop.body);
    counters_.pop_back();
    line(loop.kind == LoopKind::While ? "} while " + accessText(loop.control) : "}");
  }

  void printStatement(const Statement& statement) {
    nameShared({statement.predicate, statement.value, statement.target.indirect});
    std::string text = statement.predicate ? "if (" + exprText(statement.predicate) + ") " : "";
    text += accessText(statement.target) + " = " + exprText(statement.value, 0, true);
    if (statement.nonTemporal) text += " @nontemporal";
    if (complete_ && statement.id != position_) text += fmt::format(" @id({})", statement.id);
    if (complete_ && statement.instance != counters_)
      text += " @instance(" + listText(statement.instance) + ")";
    if (complete_ && statement.line != 0) text += fmt::format(" @line({})", statement.line);
    ++position_;
    line(text);
  }

  /// Gives a line of its own to each operation that is used twice, so the text stays linear.
  void nameShared(std::vector<Expr> roots) {
    shared_.clear();
    const Expr all = makeOperation(Op::Select, Type::I1, std::move(roots));
    std::unordered_map<const ExprNode*, int> uses;
    forEachExpr(all, [&](const Expr& expr) {
      for (const Expr& operand : expr->operands) ++uses[operand.get()];
      ++uses[expr->access.indirect.get()];
    });
    forEachExpr(all, [&](const Expr& expr) {
      if (uses[expr.get()] < 2 || (expr->operands.empty() && !expr->access.indirect)) return;
      const std::string name = fmt::format("${}", shared_.size() + 1);
      line(name + " = " + exprText(expr));
      shared_[expr.get()] = name;
    });
  }

  std::string accessText(const Access& access) {
    const auto usual = elementTypes_.find(access.array);
    const bool typed = usual == elementTypes_.end() || usual->second != access.type;
    std::string text = access.array + (typed ? "<" + nameOf(access.type) + ">" : "");
    for (const Affine& subscript : access.subscripts) text += "[" + subscript.text() + "]";
    if (access.subscripts.empty() && (typed || access.indirect || isLiteralName(access.array)))
      text += "[]";
    if (access.indirect) text.insert(text.size() - 1, " @ " + exprText(access.indirect, 0, true));
    return text;
  }

  std::string indexText(const ExprNode& node) const {
    const std::string text = node.index.text();
    const bool bare = node.type == Type::I64 && node.index.terms().size() == 1 &&
                      node.index.terms()[0].variable() == text && !elementTypes_.contains(text) &&
                      !isLiteralName(text);
    return bare ? text : nameOf(node.type) + "(" + text + ")";
  }

  std::string exprText(const Expr& expr, int context = 0, bool typeIsKnown = false) {
    if (const auto found = shared_.find(expr.get()); found != shared_.end()) return found->second;
    switch (expr->op) {
    case Op::Constant: return constantText(*expr, typeIsKnown);
    case Op::Input: return fmt::format("input<{}>({})", nameOf(expr->type), expr->bits);
    case Op::Index: return indexText(*expr);
    case Op::Load: return accessText(expr->access);
    default: return operationText(*expr, context);
    }
  }

  std::string operationText(const ExprNode& node, int context) {
    const std::vector<Expr>& x = node.operands;
    const std::string mark = node.relaxed ? "~" : "";
    const auto beside = [&](std::size_t self, std::size_t other, int precedence) {
      return exprText(x[self], precedence, x[other]->op != Op::Constant);
    };
    const auto enclosed = [&](int precedence, const std::string& text) {
      return precedence < context ? "(" + text + ")" : text;
    };
    if (node.op == Op::Select)
      return enclosed(
          syntax::selectPrecedence,
          fmt::format("{} ?{} {} : {}", exprText(x[0], 1), mark, beside(1, 2, 1), beside(2, 1, 0)));
    if (node.op == Op::FNeg && x[0]->op != Op::Constant)
      return "-" + mark + exprText(x[0], syntax::unaryPrecedence);
    if (const syntax::Infix* infix = infixOf(node)) {
      // Few people remember the precedence of the bitwise operators.
      const int own = infix->precedence;
      const int left = own >= syntax::sumPrecedence ? own : syntax::sumPrecedence;
      return enclosed(own, fmt::format("{} {}{} {}", beside(0, 1, left), infix->text, mark,
                                       beside(1, 0, std::max(left, own + 1))));
    }
    const bool paired = x.size() == 2 && x[0]->type == x[1]->type && node.op != Op::Call;
    std::vector<std::string> arguments;
    arguments.reserve(x.size());
    for (std::size_t i = 0; i < x.size(); ++i)
      arguments.push_back(paired ? beside(i, 1 - i, 0) : exprText(x[i]));
    const bool typed = !syntax::isComparison(node.op) && node.type != x[0]->type;
    return fmt::format("{}{}{}({})", functionName(node), typed ? "<" + nameOf(node.type) + ">" : "",
                       mark, fmt::join(arguments, ", "));
  }

  bool complete_;
  std::string text_;
  std::size_t depth_ = 0;
  int position_ = 0;
  std::vector<Affine> counters_;
  std::map<std::string, Type> elementTypes_;
  std::unordered_map<const ExprNode*, std::string> shared_;
};

} // namespace

std::string printTree(const Tree& tree) { return Printer(true).print(tree); }

std::string printBody(const Body& body) { return Printer(false).print(body); }

} // namespace loopswap
