#include "passes/tree/affine.h"

#include "passes/tree/error.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace loopswap {
namespace {

// The lowest value is left out so that negation is always safe.
std::int64_t unlessOverflowed(bool overflowed, std::int64_t result) {
  if (overflowed || result == std::numeric_limits<std::int64_t>::min())
    throw Error(Error::Kind::Limit, "a bound or subscript does not fit in 64 bits");
  return result;
}

} // namespace

std::int64_t checkedAdd(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  const bool overflowed = __builtin_add_overflow(a, b, &sum);
  return unlessOverflowed(overflowed, sum);
}

std::int64_t checkedMultiply(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  const bool overflowed = __builtin_mul_overflow(a, b, &product);
  return unlessOverflowed(overflowed, product);
}

std::int64_t floorDivide(std::int64_t dividend, std::int64_t divisor) {
  return (dividend / divisor) - (dividend % divisor < 0 ? 1 : 0);
}

std::int64_t ceilDivide(std::int64_t dividend, std::int64_t divisor) {
  return (dividend / divisor) + (dividend % divisor > 0 ? 1 : 0);
}

Affine Affine::of(Symbol variable, std::int64_t factor) {
  Affine result;
  if (factor != 0) result.terms_.push_back({variable, factor});
  return result;
}

std::int64_t Affine::factorOf(std::string_view variable) const {
  for (const Term& term : terms_)
    if (term.symbol == variable) return term.factor;
  return 0;
}

Affine Affine::without(std::string_view variable) const {
  Affine result(constant_);
  for (const Term& term : terms_)
    if (term.symbol != variable) result.terms_.push_back(term);
  return result;
}

Affine Affine::substituted(std::string_view variable, const Affine& value) const {
  const std::int64_t factor = factorOf(variable);
  return factor == 0 ? *this : without(variable) + value * factor;
}

Affine Affine::renamed(const std::function<Symbol(Symbol)>& rename) const {
  Affine result = *this;
  for (Term& term : result.terms_) term.symbol = rename(term.symbol);
  std::ranges::sort(result.terms_);
  return result;
}

std::int64_t Affine::evaluate(const Valuation& values) const {
  std::int64_t sum = constant_;
  for (const Term& term : terms_) {
    const auto found = values.find(term.variable());
    if (found == values.end()) throw Error(Error::Kind::Bug, term.variable() + " has no value");
    sum = checkedAdd(sum, checkedMultiply(term.factor, found->second));
  }
  return sum;
}

Affine Affine::tightened() const {
  std::int64_t divisor = 0;
  for (const Term& term : terms_) divisor = std::gcd(divisor, term.factor);
  if (divisor <= 1) return *this;
  Affine result = *this;
  for (Term& term : result.terms_) term.factor /= divisor;
  result.constant_ = floorDivide(constant_, divisor);
  return result;
}

std::string Affine::text() const {
  std::string text;
  const auto append = [&](std::int64_t factor, const std::string& variable) {
    if (!text.empty())
      text += factor < 0 ? " - " : " + ";
    else if (factor < 0)
      text += '-';
    std::string magnitude = std::to_string(factor);
    if (factor < 0) magnitude.erase(0, 1);
    if (variable.empty())
      text += magnitude;
    else
      text += magnitude == "1" ? variable : magnitude + "*" + variable;
  };
  for (const Term& term : terms_)
    if (term.factor > 0) append(term.factor, term.variable());
  for (const Term& term : terms_)
    if (term.factor < 0) append(term.factor, term.variable());
  if (constant_ != 0 || text.empty()) append(constant_, "");
  return text;
}

std::strong_ordering Affine::operator<=>(const Affine& other) const {
  const std::strong_ordering order = std::lexicographical_compare_three_way(
      terms_.begin(), terms_.end(), other.terms_.begin(), other.terms_.end());
  return std::is_neq(order) ? order : constant_ <=> other.constant_;
}

Affine operator+(const Affine& a, const Affine& b) {
  Affine sum(checkedAdd(a.constant_, b.constant_));
  const auto* left = a.terms_.begin();
  const auto* right = b.terms_.begin();
  while (left != a.terms_.end() && right != b.terms_.end()) {
    const std::strong_ordering order = left->symbol <=> right->symbol;
    if (std::is_neq(order)) {
      sum.terms_.push_back(std::is_lt(order) ? *left++ : *right++);
      continue;
    }
    if (const std::int64_t factor = checkedAdd(left->factor, right->factor); factor != 0)
      sum.terms_.push_back({left->symbol, factor});
    ++left;
    ++right;
  }
  std::copy(left, a.terms_.end(), std::back_inserter(sum.terms_));
  std::copy(right, b.terms_.end(), std::back_inserter(sum.terms_));
  return sum;
}

Affine operator*(const Affine& a, std::int64_t factor) {
  if (factor == 0) return {};
  Affine product = a;
  product.constant_ = checkedMultiply(a.constant_, factor);
  for (Affine::Term& term : product.terms_) term.factor = checkedMultiply(term.factor, factor);
  return product;
}

} // namespace loopswap
