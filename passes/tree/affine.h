#pragma once

#include "passes/tree/symbol.h"

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace loopswap {

/// These throw a Limit error instead of overflowing.
std::int64_t checkedAdd(std::int64_t a, std::int64_t b);
std::int64_t checkedMultiply(std::int64_t a, std::int64_t b);

/// For a positive divisor.
std::int64_t floorDivide(std::int64_t dividend, std::int64_t divisor);
std::int64_t ceilDivide(std::int64_t dividend, std::int64_t divisor);

/// Values of counters and parameters, by name.
using Valuation = std::map<std::string, std::int64_t, std::less<>>;

/// A constant plus multiples of counters and parameters, over the unbounded integers.
class Affine {
public:
  struct Term {
    Symbol symbol;
    std::int64_t factor = 0;
    [[nodiscard]] const std::string& variable() const { return symbol.text(); }
    auto operator<=>(const Term&) const = default;
  };
  using Terms = absl::InlinedVector<Term, 3>;

  Affine() = default;
  Affine(std::int64_t constant) : constant_(constant) {} // NOLINT(google-explicit-constructor)
  static Affine of(Symbol variable, std::int64_t factor = 1);
  static Affine of(std::string_view variable, std::int64_t factor = 1) {
    return of(Symbol(variable), factor);
  }

  [[nodiscard]] std::int64_t constant() const { return constant_; }
  /// Sorted by name, with no factor of 0.
  [[nodiscard]] const Terms& terms() const { return terms_; }
  [[nodiscard]] bool isConstant() const { return terms_.empty(); }
  [[nodiscard]] std::int64_t factorOf(std::string_view variable) const;
  [[nodiscard]] bool uses(std::string_view variable) const { return factorOf(variable) != 0; }
  [[nodiscard]] Affine without(std::string_view variable) const;
  [[nodiscard]] Affine substituted(std::string_view variable, const Affine& value) const;
  /// `rename` must keep different names different.
  [[nodiscard]] Affine renamed(const std::function<Symbol(Symbol)>& rename) const;
  /// Throws a Bug error if a variable has no value.
  [[nodiscard]] std::int64_t evaluate(const Valuation& values) const;
  /// The same integer solutions of `*this >= 0`, with coprime factors.
  [[nodiscard]] Affine tightened() const;
  /// As "2*i + j - 1".
  [[nodiscard]] std::string text() const;

  friend Affine operator+(const Affine& a, const Affine& b);
  friend Affine operator*(const Affine& a, std::int64_t factor);
  friend Affine operator-(const Affine& a) { return a * -1; }
  friend Affine operator-(const Affine& a, const Affine& b) { return a + -b; }
  bool operator==(const Affine&) const = default;
  std::strong_ordering operator<=>(const Affine& other) const;

private:
  Terms terms_;
  std::int64_t constant_ = 0;
};

/// A conjunction: every element is >= 0.
using Constraints = std::vector<Affine>;

/// The constraint that holds exactly where `constraint >= 0` does not.
inline Affine negated(const Affine& constraint) { return -constraint - 1; }

} // namespace loopswap
