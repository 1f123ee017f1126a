#include "passes/tree/expr.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <set>

namespace loopswap {
namespace {

// Remembers equal pairs, since a DAG can have exponentially many paths.
class Comparison {
public:
  bool same(const Expr& a, const Expr& b) {
    if (a == b) return true;
    if (!a || !b) return false;
    if (equal_.contains({a.get(), b.get()})) return true;
    const bool equal =
        a->op == b->op && a->type == b->type && a->bits == b->bits && a->relaxed == b->relaxed &&
        a->name == b->name && a->index == b->index && same(a->access, b->access) &&
        std::ranges::equal(a->operands, b->operands,
                           [this](const Expr& x, const Expr& y) { return same(x, y); });
    if (equal && !a->operands.empty()) equal_.insert({a.get(), b.get()});
    return equal;
  }

  bool same(const Access& a, const Access& b) {
    return a.type == b.type && a.subscripts == b.subscripts && a.array == b.array &&
           same(a.indirect, b.indirect);
  }

private:
  std::set<std::pair<const ExprNode*, const ExprNode*>> equal_;
};

/// A node with one owner is reached by one path, so a walk need not remember it.
bool isShared(const Expr& expr) { return expr.use_count() > 1; }

void visitOnce(const Expr& expr, const std::function<void(const Expr&)>& visit,
               absl::flat_hash_set<const ExprNode*>& seen) {
  if (!expr || (isShared(expr) && !seen.insert(expr.get()).second)) return;
  for (const Expr& operand : expr->operands) visitOnce(operand, visit, seen);
  visitOnce(expr->access.indirect, visit, seen);
  visit(expr);
}

Expr rewriteOnce(const Expr& expr, const std::function<Expr(const Expr&)>& rewrite,
                 absl::flat_hash_map<const ExprNode*, Expr>& done) {
  if (!expr) return nullptr;
  const bool shared = isShared(expr);
  if (const auto found = shared ? done.find(expr.get()) : done.end(); found != done.end())
    return found->second;
  absl::InlinedVector<Expr, 3> operands;
  for (const Expr& operand : expr->operands)
    operands.push_back(rewriteOnce(operand, rewrite, done));
  Expr indirect = rewriteOnce(expr->access.indirect, rewrite, done);
  Expr rebuilt = expr;
  if (!std::ranges::equal(operands, expr->operands) || indirect != expr->access.indirect) {
    ExprNode node = *expr;
    std::ranges::move(operands, node.operands.begin());
    node.access.indirect = std::move(indirect);
    rebuilt = makeExpr(std::move(node));
  }
  Expr result = rewrite(rebuilt);
  if (shared) done[expr.get()] = result;
  return result;
}

} // namespace

unsigned bitsOf(Type type) {
  switch (type) {
  case Type::I1: return 1;
  case Type::I8: return 8;
  case Type::I16: return 16;
  case Type::I32:
  case Type::F32: return 32;
  case Type::I64:
  case Type::F64: break;
  }
  return 64;
}

std::int64_t bytesOf(Type type) { return (bitsOf(type) + 7) / 8; }

Expr makeExpr(ExprNode node) { return std::make_shared<const ExprNode>(std::move(node)); }

Expr makeConstant(Type type, std::uint64_t bits) {
  const std::uint64_t mask = ~std::uint64_t{0} >> (64 - bitsOf(type));
  return makeExpr({.op = Op::Constant, .type = type, .bits = bits & mask});
}

Expr makeInput(Type type, std::uint32_t word) {
  return makeExpr({.op = Op::Input, .type = type, .bits = word});
}

Expr makeIndex(Type type, Affine index) {
  return makeExpr({.op = Op::Index, .type = type, .index = std::move(index)});
}

Expr makeLoad(Access access) {
  const Type type = access.type;
  return makeExpr({.op = Op::Load, .type = type, .access = std::move(access)});
}

Expr makeOperation(Op op, Type type, std::vector<Expr> operands) {
  return makeExpr({.op = op, .type = type, .operands = std::move(operands)});
}

bool anySetsErrno(const Expr& root) {
  bool sets = false;
  forEachExpr(root, [&](const Expr& expr) { sets |= setsErrno(*expr); });
  return sets;
}

bool sameExpr(const Expr& a, const Expr& b) { return Comparison().same(a, b); }

bool sameAccess(const Access& a, const Access& b) { return Comparison().same(a, b); }

void forEachExpr(const Expr& root, const std::function<void(const Expr&)>& visit) {
  absl::flat_hash_set<const ExprNode*> seen;
  visitOnce(root, visit, seen);
}

void forEachExpr(std::initializer_list<const Expr*> roots,
                 const std::function<void(const Expr&)>& visit) {
  absl::flat_hash_set<const ExprNode*> seen;
  for (const Expr* root : roots) visitOnce(*root, visit, seen);
}

Expr rewriteExpr(const Expr& root, const std::function<Expr(const Expr&)>& rewrite) {
  absl::flat_hash_map<const ExprNode*, Expr> done;
  return rewriteOnce(root, rewrite, done);
}

} // namespace loopswap
