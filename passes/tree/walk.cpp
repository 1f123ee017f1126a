#include "passes/tree/walk.h"

#include <algorithm>

namespace loopswap {
namespace {

Constraints boundsOrCount(const Loop& loop) {
  return loop.kind == LoopKind::While ? Constraints{Affine::of(loop.counter)} : loop.bounds;
}

void walk(const Body& body, Cursor& cursor,
          const std::function<void(const Node&, const Cursor&)>& visit) {
  for (const NodePtr& node : body) {
    visit(*node, cursor);
    const Loop* loop = node->loop();
    if (loop == nullptr && node->guarded() == nullptr) continue;
    const std::size_t constraintsOutside = cursor.domain.size();
    const Constraints added = loop != nullptr ? boundsOrCount(*loop) : node->guarded()->conditions;
    cursor.domain.insert(cursor.domain.end(), added.begin(), added.end());
    if (loop != nullptr) cursor.loops.push_back(loop);
    walk(bodyOf(*node), cursor, visit);
    if (loop != nullptr) cursor.loops.pop_back();
    cursor.domain.resize(constraintsOutside);
  }
}

/// Rebuilds a tree from replacements for its accesses and for its other affine expressions.
class LeafRewriter {
public:
  LeafRewriter(std::function<Access(const Access&)> access,
               std::function<Affine(const Affine&)> affine)
      : access_(std::move(access)), affine_(std::move(affine)) {}

  [[nodiscard]] Body rewrite(const Body& body) const {
    Body result;
    result.reserve(body.size());
    for (const NodePtr& node : body) result.push_back(rewrite(node));
    return result;
  }

  [[nodiscard]] Expr rewrite(const Expr& root) const {
    return rewriteExpr(root, [this](const Expr& expr) {
      if (expr->op == Op::Load) {
        Access access = access_(expr->access);
        return sameAccess(access, expr->access) ? expr : makeLoad(std::move(access));
      }
      if (expr->op != Op::Index) return expr;
      Affine index = affine_(expr->index);
      return index == expr->index ? expr : makeIndex(expr->type, std::move(index));
    });
  }

private:
  [[nodiscard]] Access rewrite(Access access) const {
    access.indirect = rewrite(access.indirect);
    return access_(access);
  }

  [[nodiscard]] std::vector<Affine> rewrite(std::vector<Affine> list) const {
    for (Affine& element : list) element = affine_(element);
    return list;
  }

  [[nodiscard]] NodePtr rewrite(const NodePtr& node) const {
    if (const Statement* old = node->statement()) {
      Statement statement{.id = old->id,
                          .target = rewrite(old->target),
                          .value = rewrite(old->value),
                          .predicate = rewrite(old->predicate),
                          .instance = rewrite(old->instance),
                          .line = old->line,
                          .nonTemporal = old->nonTemporal};
      const bool unchanged =
          statement.value == old->value && statement.predicate == old->predicate &&
          statement.instance == old->instance && sameAccess(statement.target, old->target);
      return unchanged ? node : makeNode(std::move(statement));
    }
    if (const Loop* old = node->loop()) {
      Loop loop = *old;
      loop.bounds = rewrite(old->bounds);
      loop.body = rewrite(old->body);
      if (!isCounted(loop)) loop.control = rewrite(old->control);
      const bool unchanged = loop.bounds == old->bounds && loop.body == old->body &&
                             sameAccess(loop.control, old->control);
      return unchanged ? node : makeNode(std::move(loop));
    }
    if (const Guarded* old = node->guarded()) {
      Guarded guarded{rewrite(old->conditions), rewrite(old->body)};
      const bool unchanged = guarded.conditions == old->conditions && guarded.body == old->body;
      return unchanged ? node : makeNode(std::move(guarded));
    }
    return makeNode(Prefetch{rewrite(node->prefetch()->access)});
  }

  std::function<Access(const Access&)> access_;
  std::function<Affine(const Affine&)> affine_;
};

Affine unchanged(const Affine& affine) { return affine; }

} // namespace

Cursor Cursor::inside(const Loop& loop) const {
  Cursor inner = inside(Guarded{.conditions = boundsOrCount(loop)});
  inner.loops.push_back(&loop);
  return inner;
}

Cursor Cursor::inside(const Guarded& guarded) const {
  Cursor inner = *this;
  inner.domain.insert(inner.domain.end(), guarded.conditions.begin(), guarded.conditions.end());
  return inner;
}

const Body& bodyOf(const Node& node) {
  static const Body none;
  if (const Loop* loop = node.loop()) return loop->body;
  if (const Guarded* guarded = node.guarded()) return guarded->body;
  return none;
}

NodePtr withBody(const NodePtr& node, Body body) {
  if (body == bodyOf(*node)) return node;
  if (const Guarded* guarded = node->guarded())
    return makeNode(Guarded{guarded->conditions, std::move(body)});
  Loop loop = *node->loop();
  loop.body = std::move(body);
  return makeNode(std::move(loop));
}

void forEachNode(const Body& body, const std::function<void(const NodePtr&)>& visit) {
  for (const NodePtr& node : body) {
    visit(node);
    forEachNode(bodyOf(*node), visit);
  }
}

void forEachLoop(const Body& body, const Cursor& start,
                 const std::function<void(const Loop&, const Cursor&)>& visit) {
  Cursor cursor = start;
  walk(body, cursor, [&](const Node& node, const Cursor& at) {
    if (const Loop* loop = node.loop()) visit(*loop, at);
  });
}

void forEachStatement(const Body& body, const Cursor& start,
                      const std::function<void(const Statement&, const Cursor&)>& visit) {
  Cursor cursor = start;
  walk(body, cursor, [&](const Node& node, const Cursor& at) {
    if (const Statement* statement = node.statement()) visit(*statement, at);
  });
}

void forEachExpr(const Statement& statement, const std::function<void(const Expr&)>& visit) {
  forEachExpr({&statement.predicate, &statement.value, &statement.target.indirect}, visit);
}

std::vector<const Access*> readsOf(const Statement& statement) {
  std::vector<const Access*> reads;
  forEachExpr(statement, [&](const Expr& expr) {
    const auto isThisLoad = [&](const Access* read) { return sameAccess(*read, expr->access); };
    if (expr->op == Op::Load && std::ranges::none_of(reads, isThisLoad))
      reads.push_back(&expr->access);
  });
  return reads;
}

Body rewriteAccesses(const Body& body, const std::function<Access(const Access&)>& rewrite) {
  return LeafRewriter(rewrite, unchanged).rewrite(body);
}

Expr rewriteAccesses(const Expr& expr, const std::function<Access(const Access&)>& rewrite) {
  return LeafRewriter(rewrite, unchanged).rewrite(expr);
}

Constraints substitute(Constraints constraints, std::string_view variable, const Affine& value) {
  for (Affine& constraint : constraints) constraint = constraint.substituted(variable, value);
  return constraints;
}

Body substitute(const Body& body, std::string_view variable, const Affine& value) {
  const auto inAccess = [&](Access access) {
    access.subscripts = substitute(std::move(access.subscripts), variable, value);
    return access;
  };
  const auto inAffine = [&](const Affine& affine) { return affine.substituted(variable, value); };
  return LeafRewriter(inAccess, inAffine).rewrite(body);
}

} // namespace loopswap
