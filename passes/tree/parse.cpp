#include "passes/tree/parse.h"

#include "passes/tree/parse_expr.h"

#include <algorithm>

namespace loopswap {
namespace {

using syntax::Token;

class Parser {
public:
  explicit Parser(syntax::Tokens& tokens) : tokens_(tokens), exprs_(tokens) {}

  Tree parse(bool mayHaveCheck) {
    while (declaration()) {
    }
    if (mayHaveCheck && tokens_.at("{", 1) && keyword("check")) {
      tokens_.expect("{");
      tree_.check = std::make_shared<const Tree>(Parser(tokens_).parse(false));
      tokens_.expect("}");
    }
    tree_.body = nodes();
    if (keyword("exit")) tree_.exit = exprs_.expr(Type::I32);
    for (const std::string& name : unshapedLocals_)
      tree_.arrays[name].strides.assign(exprs_.ranks[name], 0);
    tree_.inputCount = statedInputs_.value_or(exprs_.inputsUsed());
    return std::move(tree_);
  }

private:
  /// No word is reserved: an array may be called `vector` or `exit`.
  [[nodiscard]] bool atKeyword(std::string_view word) const {
    return tokens_.at(word) && !tokens_.at("[", 1) && !tokens_.at("=", 1) && !tokens_.at("<", 1);
  }

  bool keyword(std::string_view word) { return atKeyword(word) && tokens_.accept(word); }

  std::uint32_t input() {
    tokens_.expect("input");
    return exprs_.inputNumber();
  }

  bool declaration() {
    if (keyword("inputs")) {
      statedInputs_ = static_cast<std::uint32_t>(tokens_.integer());
    } else if (keyword("param")) {
      tree_.parameters.push_back(
          {tokens_.name(), input(), keyword("typical") ? tokens_.integer() : 0});
      exprs_.variables.push_back(tree_.parameters.back().name);
    } else if (keyword("assume")) {
      for (const Affine& condition : exprs_.conditions()) tree_.assumptions.push_back(condition);
    } else if (keyword("array")) {
      array();
    } else if (keyword("distinct")) {
      const std::string first = tokens_.name();
      const std::string second = tokens_.name();
      tree_.distinct.insert(std::minmax(first, second));
    } else if (keyword("watch")) {
      const std::uint32_t address = input();
      tokens_.expect("bytes");
      tree_.watched.push_back({address, tokens_.integer(), keyword("unwritten")});
    } else {
      return false;
    }
    return true;
  }

  void array() {
    const Token start = tokens_.peek();
    const std::string name = tokens_.name();
    if (tree_.arrays.contains(name)) tokens_.fail(start, name + " is declared twice");
    const Type element = exprs_.type();
    const auto storage = syntax::named<Storage>(syntax::storages, tokens_.peek().text);
    if (!storage) tokens_.failExpecting("a storage such as memory or local");
    tokens_.take();
    Array array{.storage = *storage};
    if (*storage == Storage::Memory || *storage == Storage::Rows || atKeyword("input"))
      array.input = input();
    if (tokens_.accept("strides")) {
      tokens_.expect("[");
      while (!tokens_.accept("]")) {
        if (!array.strides.empty()) tokens_.expect(",");
        array.strides.push_back(tokens_.integer());
      }
    } else if (*storage == Storage::Local) {
      unshapedLocals_.push_back(name);
    } else if (*storage != Storage::SideExit) {
      if (*storage == Storage::Rows) array.strides.push_back(bytesOf(Type::I64));
      array.strides.push_back(bytesOf(element));
    }
    if (*storage >= Storage::Local) array.bytes = bytesOf(element);
    if (keyword("bytes")) array.bytes = tokens_.integer();
    array.perThread = keyword("per_thread");
    array.sparesCells = keyword("spares_cells");
    tree_.arrays[name] = std::move(array);
    exprs_.declareArray(name, element);
  }

  Body nodes() {
    Body body;
    while (tokens_.peek().kind == Token::Kind::Name && !atKeyword("exit")) {
      const std::string_view word = tokens_.peek().text;
      const auto kind = syntax::named<LoopKind>(syntax::loopKinds, word);
      if (word.starts_with('$'))
        exprs_.sharedDefinition();
      else if (kind && keyword(word))
        body.push_back(makeNode(loop(*kind)));
      else if (keyword("prefetch"))
        body.push_back(makeNode(Prefetch{exprs_.access()}));
      else if (atGuard())
        body.push_back(makeNode(guarded()));
      else
        body.push_back(makeNode(statement()));
    }
    return body;
  }

  Body block() {
    tokens_.expect("{");
    Body body = nodes();
    tokens_.expect("}");
    return body;
  }

  [[nodiscard]] bool atGuard() const {
    if (!tokens_.at("if") || !tokens_.at("(", 1)) return false;
    std::size_t ahead = 2;
    for (int open = 1; open > 0 && tokens_.peek(ahead).kind != Token::Kind::End; ++ahead)
      open += static_cast<int>(tokens_.at("(", ahead)) - static_cast<int>(tokens_.at(")", ahead));
    return tokens_.at("{", ahead);
  }

  Guarded guarded() {
    tokens_.expect("if");
    tokens_.expect("(");
    Constraints conditions = tokens_.at(")") ? Constraints{} : exprs_.conditions();
    tokens_.expect(")");
    return {std::move(conditions), block()};
  }

  bool acceptCall(std::string_view name) {
    return tokens_.at("(", 1) && tokens_.accept(name) && tokens_.accept("(");
  }

  void bounds(Loop& loop, bool upper) {
    if (acceptCall(upper ? "min" : "max")) {
      do bounds(loop, upper);
      while (tokens_.accept(","));
      tokens_.expect(")");
      return;
    }
    const bool divided = acceptCall(upper ? "floor" : "ceil");
    const Affine value = exprs_.affine();
    std::int64_t divisor = 1;
    if (divided) {
      tokens_.expect(",");
      const Token token = tokens_.peek();
      divisor = tokens_.integer();
      if (divisor <= 0) tokens_.fail(token, "a divisor must be positive");
      tokens_.expect(")");
    }
    loop.bounds.push_back((Affine::of(loop.counter, divisor) - value) * (upper ? -1 : 1));
  }

  std::int64_t integerArgument() {
    const std::int64_t value = tokens_.integer();
    tokens_.expect(")");
    return value;
  }

  Loop loop(LoopKind kind) {
    Loop loop{.counter = tokens_.name(), .kind = kind};
    if (isCounted(loop)) {
      tokens_.expect("in");
      bounds(loop, false);
      tokens_.expect("..");
      bounds(loop, true);
    } else if (kind == LoopKind::Let) {
      tokens_.expect("=");
      loop.control = exprs_.access();
    }
    while (tokens_.accept("@")) {
      if (acceptCall("line"))
        loop.line = static_cast<std::uint32_t>(integerArgument());
      else if (acceptCall("grain"))
        loop.grain = integerArgument();
      else
        tokens_.failExpecting("line or grain");
    }
    exprs_.variables.push_back(loop.counter);
    loop.body = block();
    if (kind == LoopKind::While) {
      tokens_.expect("while");
      loop.control = exprs_.access();
    }
    exprs_.variables.pop_back();
    return loop;
  }

  Statement statement() {
    Statement statement{.id = position_++};
    for (std::size_t i = tree_.parameters.size(); i < exprs_.variables.size(); ++i)
      statement.instance.push_back(Affine::of(exprs_.variables[i]));
    if (acceptCall("if")) {
      statement.predicate = exprs_.expr(Type::I1);
      tokens_.expect(")");
    }
    statement.target = exprs_.access();
    tokens_.expect("=");
    statement.value = exprs_.expr(statement.target.type);
    while (tokens_.accept("@")) annotation(statement);
    return statement;
  }

  void annotation(Statement& statement) {
    if (tokens_.accept("nontemporal")) {
      statement.nonTemporal = true;
    } else if (acceptCall("id")) {
      statement.id = static_cast<int>(integerArgument());
    } else if (acceptCall("line")) {
      statement.line = static_cast<std::uint32_t>(integerArgument());
    } else if (acceptCall("instance")) {
      statement.instance.clear();
      while (!tokens_.accept(")")) {
        if (!statement.instance.empty()) tokens_.expect(",");
        statement.instance.push_back(exprs_.affine());
      }
    } else {
      tokens_.failExpecting("id, instance, line or nontemporal");
    }
  }

  syntax::Tokens& tokens_;
  syntax::ExprParser exprs_;
  Tree tree_;
  std::optional<std::uint32_t> statedInputs_;
  std::vector<std::string> unshapedLocals_;
  int position_ = 0;
};

} // namespace

Tree parseTree(std::string_view text) {
  syntax::Tokens tokens(text);
  Tree tree = Parser(tokens).parse(true);
  if (tokens.peek().kind != Token::Kind::End) tokens.failExpecting("a statement or a loop");
  return tree;
}

} // namespace loopswap
