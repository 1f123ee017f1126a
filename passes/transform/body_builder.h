// For transformations that write whole loops of their own after the legality check, with variables
// whose storage they choose themselves.
#pragma once

#include "passes/transform/name_supply.h"

namespace loopswap {

Expr makeWord(std::uint64_t bits);
/// An operation whose result has the type of its operands.
Expr makeBinary(Op op, Expr a, Expr b);
NodePtr where(Constraints conditions, Body body);

class BodyBuilder {
public:
  /// Variables are added to the tree, with names that start with the prefix. All gets this line.
  BodyBuilder(Tree& tree, std::string prefix, std::uint32_t line)
      : tree_(tree), names_(tree), prefix_(std::move(prefix)), line_(line) {}

  std::string freshName(const std::string& wanted) { return names_.fresh(wanted); }
  /// Returns its name.
  std::string declare(const std::string& suffix, Type type, Storage storage,
                      const std::vector<std::int64_t>& extents);
  Access variable(const std::string& suffix, Type type);

  [[nodiscard]] NodePtr set(Access target, Expr value, Expr predicate = nullptr) const;
  [[nodiscard]] NodePtr loop(const std::string& counter, const Constraints& bounds,
                             Body body) const;
  [[nodiscard]] NodePtr doWhile(const std::string& counter, Access goesOn, Body body) const;
  Body let(const std::string& counter, Expr value, Body body);
  /// Runs loops and guards under a condition on data.
  Body when(Expr condition, Body body);

private:
  Tree& tree_;
  NameSupply names_;
  std::string prefix_;
  std::uint32_t line_;
};

} // namespace loopswap
