// The part of the parser that reads affine forms, accesses and expressions.
#pragma once

#include "passes/tree/syntax.h"
#include "passes/tree/tokens.h"

namespace loopswap::syntax {

class ExprParser {
public:
  explicit ExprParser(Tokens& tokens) : tokens_(tokens) {}

  Type type();
  Affine affine();
  /// Comparisons of affine forms, joined by &&.
  Constraints conditions();
  Access access();
  /// A plain number becomes a `wanted`.
  Expr expr(Type wanted);
  /// Reads `$name = expression`.
  void sharedDefinition();
  std::uint32_t inputNumber();

  void declareArray(const std::string& name, Type element) { elementTypes_[name] = element; }
  [[nodiscard]] std::uint32_t inputsUsed() const { return inputsUsed_; }

  /// The parameters, then the counters in scope.
  std::vector<std::string> variables;
  /// The number of subscripts in each array's first access.
  std::map<std::string, std::size_t> ranks;

private:
  /// `plain` holds the text of a number whose type is still open.
  struct Operand {
    Expr expr;
    std::string plain;
    Token token;
  };

  Affine affineProduct();
  Affine affineFactor();
  [[nodiscard]] bool atTypeArgument(std::size_t ahead) const;
  std::optional<Type> typeArgument();
  Operand select();
  Operand binary(int lowestPrecedence);
  Operand unary();
  Operand number(const std::string& sign);
  Expr named();
  Expr call();
  [[nodiscard]] Expr literal(const std::string& text, Type type, const Token& token) const;
  [[nodiscard]] Expr typed(const Operand& operand, Type wanted) const;
  [[nodiscard]] std::vector<Expr> unified(const std::vector<Operand>& operands) const;

  Tokens& tokens_;
  std::map<std::string, Type, std::less<>> elementTypes_;
  std::map<std::string, Expr, std::less<>> shared_;
  std::uint32_t inputsUsed_ = 0;
};

} // namespace loopswap::syntax
