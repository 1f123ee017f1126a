#include "passes/tree/parse_expr.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <fmt/core.h>
#include <limits>

namespace loopswap::syntax {
namespace {

template <typename Number, typename... Base>
std::optional<Number> numberIn(std::string_view text, Base... base) {
  Number value{};
  const char* end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value, base...);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

std::optional<std::uint64_t> bitsIn(std::string_view text, Type type) {
  if (type == Type::F64) {
    const auto value = numberIn<double>(text);
    return value ? std::optional(std::bit_cast<std::uint64_t>(*value)) : std::nullopt;
  }
  if (type == Type::F32) {
    const auto value = numberIn<float>(text);
    return value ? std::optional(std::bit_cast<std::uint32_t>(*value)) : std::nullopt;
  }
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  const auto magnitude = text.starts_with("0x") ? numberIn<std::uint64_t>(text.substr(2), 16)
                                                : numberIn<std::uint64_t>(text);
  if (!magnitude || std::bit_width(*magnitude) > bitsOf(type)) return std::nullopt;
  return negative ? 0 - *magnitude : *magnitude;
}

std::optional<ExprNode> functionNamed(std::string_view name) {
  if (const auto* found = std::ranges::find(functions, name, &Function::name);
      found != functions.end())
    return ExprNode{.op = found->op};
  if (name.starts_with(intrinsicPrefix))
    return ExprNode{.op = Op::Intrinsic, .name = std::string(name.substr(intrinsicPrefix.size()))};
  if (name.starts_with(comparisonPrefix)) {
    const auto outcomes = numberIn<std::uint64_t>(name.substr(comparisonPrefix.size()));
    if (!outcomes) return std::nullopt;
    return ExprNode{.op = Op::FCmp, .bits = *outcomes};
  }
  const bool setsErrno = name.ends_with(errnoSuffix);
  if (setsErrno) name.remove_suffix(errnoSuffix.size());
  if (name.starts_with(libmPrefix)) name.remove_prefix(libmPrefix.size());
  return ExprNode{.op = Op::Call, .bits = setsErrno ? 1U : 0U, .name = std::string(name)};
}

} // namespace

Type ExprParser::type() {
  const auto found = syntax::named<Type>(types, tokens_.peek().text);
  if (!found) tokens_.failExpecting("a type such as i32 or f64");
  tokens_.take();
  return *found;
}

std::uint32_t ExprParser::inputNumber() {
  const Token token = tokens_.peek();
  const std::int64_t number = tokens_.integer();
  if (number < 0 || number > std::numeric_limits<std::int32_t>::max())
    tokens_.fail(token, "there is no such input");
  inputsUsed_ = std::max(inputsUsed_, static_cast<std::uint32_t>(number) + 1);
  return static_cast<std::uint32_t>(number);
}

Affine ExprParser::affine() {
  Affine sum = affineProduct();
  while (tokens_.at("+") || tokens_.at("-")) {
    const int sign = tokens_.take().text == "+" ? 1 : -1;
    sum = sum + affineProduct() * sign;
  }
  return sum;
}

Affine ExprParser::affineProduct() {
  Affine product = affineFactor();
  while (tokens_.at("*")) {
    const Token star = tokens_.take();
    const Affine factor = affineFactor();
    if (!product.isConstant() && !factor.isConstant())
      tokens_.fail(star, "a product of variables is not affine");
    product = factor.isConstant() ? product * factor.constant() : factor * product.constant();
  }
  return product;
}

Affine ExprParser::affineFactor() {
  if (tokens_.accept("-")) return -affineFactor();
  if (tokens_.accept("(")) {
    Affine inner = affine();
    tokens_.expect(")");
    return inner;
  }
  if (tokens_.peek().kind != Token::Kind::Name) return tokens_.integer();
  const Token token = tokens_.take();
  if (std::ranges::count(variables, token.text) == 0)
    tokens_.fail(token, fmt::format("{} is not a counter or a parameter here", token.text));
  return Affine::of(std::string(token.text));
}

Constraints ExprParser::conditions() {
  Constraints all;
  do {
    const Affine left = affine();
    const std::string_view relation = tokens_.peek().text;
    if (relation != "==" && relation != "<" && relation != "<=" && relation != ">" &&
        relation != ">=")
      tokens_.failExpecting("<, <=, ==, >= or >");
    tokens_.take();
    const Affine excess = left - affine();
    const int strict = relation.size() == 1 ? 1 : 0;
    if (relation[0] != '<') all.push_back(excess - strict);
    if (relation[0] != '>') all.push_back(-excess - strict);
  } while (tokens_.accept("&&"));
  return all;
}

bool ExprParser::atTypeArgument(std::size_t ahead) const {
  return tokens_.at("<", ahead) && tokens_.at(">", ahead + 2) &&
         syntax::named<Type>(types, tokens_.peek(ahead + 1).text);
}

std::optional<Type> ExprParser::typeArgument() {
  if (!atTypeArgument(0)) return std::nullopt;
  tokens_.take();
  const Type argument = type();
  tokens_.take();
  return argument;
}

Access ExprParser::access() {
  const Token token = tokens_.peek();
  Access result{.array = tokens_.name()};
  const auto element = elementTypes_.find(result.array);
  if (element == elementTypes_.end())
    tokens_.fail(token, fmt::format("{} is not declared", token.text));
  result.type = typeArgument().value_or(element->second);
  while (!result.indirect && tokens_.accept("[")) {
    if (!tokens_.at("]") && !tokens_.at("@")) result.subscripts.push_back(affine());
    if (tokens_.accept("@")) result.indirect = expr(Type::I64);
    tokens_.expect("]");
  }
  ranks.emplace(result.array, result.subscripts.size());
  return result;
}

Expr ExprParser::expr(Type wanted) { return typed(select(), wanted); }

void ExprParser::sharedDefinition() {
  const std::string name = tokens_.name();
  tokens_.expect("=");
  const Operand value = select();
  shared_[name] = unified({value})[0];
}

Expr ExprParser::literal(const std::string& text, Type type, const Token& token) const {
  const auto bits = bitsIn(text, type);
  if (!bits) tokens_.fail(token, fmt::format("{} is not an {}", text, nameOf(type)));
  return makeConstant(type, *bits);
}

Expr ExprParser::typed(const Operand& operand, Type wanted) const {
  return operand.expr ? operand.expr : literal(operand.plain, wanted, operand.token);
}

std::vector<Expr> ExprParser::unified(const std::vector<Operand>& operands) const {
  Type common = Type::I32;
  for (const Operand& operand : operands) {
    if (operand.expr) {
      common = operand.expr->type;
      break;
    }
    if (!bitsIn(operand.plain, Type::I64)) common = Type::F64;
  }
  std::vector<Expr> result;
  result.reserve(operands.size());
  for (const Operand& operand : operands) result.push_back(typed(operand, common));
  return result;
}

ExprParser::Operand ExprParser::select() {
  Operand condition = binary(selectPrecedence + 1);
  if (!tokens_.accept("?")) return condition;
  const bool relaxed = tokens_.accept("~");
  const Operand chosen = select();
  tokens_.expect(":");
  const std::vector<Expr> choices = unified({chosen, select()});
  return {makeExpr({.op = Op::Select,
                    .type = choices[0]->type,
                    .operands = {typed(condition, Type::I1), choices[0], choices[1]},
                    .relaxed = relaxed})};
}

ExprParser::Operand ExprParser::binary(int lowestPrecedence) {
  for (Operand left = unary();;) {
    const Infix* infix = std::ranges::find(infixes, tokens_.peek().text, &Infix::text);
    if (infix == infixes.end() || infix->precedence < lowestPrecedence) return left;
    const Token token = tokens_.take();
    ExprNode node{.relaxed = tokens_.accept("~")};
    node.operands = unified({left, binary(infix->precedence + 1)});
    const Type type = node.operands[0]->type;
    node.op = isFloat(type) ? infix->onFloats : infix->onIntegers;
    if (node.op == Op::Constant) tokens_.fail(token, fmt::format("{} needs integers", token.text));
    if (node.op == Op::FCmp) node.bits = infix->outcomes;
    if (!isFloat(type) && infix->swapsIntegers) std::swap(node.operands[0], node.operands[1]);
    node.type = isComparison(node.op) ? Type::I1 : type;
    left = {makeExpr(std::move(node))};
  }
}

ExprParser::Operand ExprParser::unary() {
  if (tokens_.accept("-")) {
    if (tokens_.peek().kind == Token::Kind::Number) return number("-");
    const bool relaxed = tokens_.accept("~");
    const Expr x = unified({unary()})[0];
    if (!isFloat(x->type)) return {makeOperation(Op::Sub, x->type, {makeConstant(x->type, 0), x})};
    return {makeExpr({.op = Op::FNeg, .type = x->type, .operands = {x}, .relaxed = relaxed})};
  }
  if (tokens_.accept("(")) {
    Operand inner = select();
    tokens_.expect(")");
    return inner;
  }
  if (tokens_.peek().kind == Token::Kind::Number) return number("");
  if (tokens_.peek().kind != Token::Kind::Name) tokens_.failExpecting("an expression");
  const std::size_t after = atTypeArgument(1) ? 4 : 1;
  return {tokens_.at("(", after) || tokens_.at("~", after) ? call() : named()};
}

ExprParser::Operand ExprParser::number(const std::string& sign) {
  const Token token = tokens_.take();
  const std::string text = sign + std::string(token.text);
  static constexpr std::array<std::pair<std::string_view, Type>, 4> suffixes{
      {{"L", Type::I64}, {"i8", Type::I8}, {"i16", Type::I16}, {"f", Type::F32}}};
  for (const auto& [suffix, type] : suffixes)
    if (text.ends_with(suffix) && !(type == Type::F32 && token.text.starts_with("0x")))
      return {literal(text.substr(0, text.size() - suffix.size()), type, token)};
  return {.plain = text, .token = token};
}

Expr ExprParser::named() {
  const std::string_view name = tokens_.peek().text;
  if (const auto found = shared_.find(name); found != shared_.end()) {
    tokens_.take();
    return found->second;
  }
  if (tokens_.at("[", atTypeArgument(1) ? 4 : 1)) return makeLoad(access());
  if (name == "true" || name == "false")
    return makeConstant(Type::I1, tokens_.take().text == "true" ? 1 : 0);
  if (!elementTypes_.contains(name) && std::ranges::count(variables, name) != 0)
    return makeIndex(Type::I64, affineFactor());
  return makeLoad(access());
}

Expr ExprParser::call() {
  const Token token = tokens_.take();
  const std::optional<Type> stated = typeArgument();
  const bool relaxed = tokens_.accept("~");
  tokens_.expect("(");
  Expr result;
  if (const auto indexType = syntax::named<Type>(types, token.text)) {
    result = makeIndex(*indexType, affine());
  } else if (token.text == "input" || token.text == "bits") {
    if (!stated) tokens_.fail(token, fmt::format("write {}<type>(number)", token.text));
    result = token.text == "input" ? makeInput(*stated, inputNumber())
                                   : makeConstant(*stated, expr(Type::I64)->bits);
  } else {
    std::optional<ExprNode> node = functionNamed(token.text);
    if (!node) tokens_.fail(token, fmt::format("there is no function {}", token.text));
    std::vector<Operand> arguments{select()};
    while (tokens_.accept(",")) arguments.push_back(select());
    // The operands of a guarded call differ in type, so each literal has the type of its spelling.
    if (node->op == Op::Call && arguments[0].expr && arguments[0].expr->type == Type::I1)
      for (Operand& argument : arguments) argument.expr = unified({argument})[0];
    node->operands = unified(arguments);
    node->type = isComparison(node->op) ? Type::I1 : stated.value_or(node->operands[0]->type);
    node->relaxed = relaxed;
    result = makeExpr(std::move(*node));
  }
  tokens_.expect(")");
  return result;
}

} // namespace loopswap::syntax
