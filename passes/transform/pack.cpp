#include "passes/transform/loop_editing.h"
#include "passes/transform/staging.h"
#include "passes/transform/storage.h"
#include "passes/tree/lanes.h"
#include "passes/tree/predicates.h"

#include <algorithm>

namespace loopswap {
namespace {

/// Whether the value is the same throughout the region, and costs nothing but time to compute.
bool isFixed(const Expr& expr) {
  bool fixed = true;
  forEachExpr(expr, [&](const Expr& part) {
    fixed &= part->op != Op::Load && part->op != Op::Index && part->op != Op::Call &&
             !isIntegerDivision(part->op);
  });
  return fixed;
}

/// The load, with the arithmetic on it and fixed values alone that the statement always does first.
Expr widestUseOf(const Access& cells, const Statement& statement) {
  Expr widest = makeLoad(cells);
  for (;;) {
    const auto isWidest = [&](const Expr& expr) { return sameExpr(expr, widest); };
    std::vector<Expr> users;
    bool usedWhole = isWidest(statement.value) || isWidest(statement.predicate) ||
                     isWidest(statement.target.indirect);
    forEachExpr(statement, [&](const Expr& expr) {
      if (std::ranges::any_of(expr->operands, isWidest)) users.push_back(expr);
      usedWhole |= isWidest(expr->access.indirect);
    });
    if (usedWhole || users.size() != 1) return widest;
    const ExprNode& user = *users.front();
    if (user.type != cells.type || user.op == Op::Call || isIntegerDivision(user.op) ||
        !std::ranges::all_of(user.operands, [&](auto& e) { return isWidest(e) || isFixed(e); }))
      return widest;
    widest = users.front();
  }
}

/// What to keep in the buffer: `alpha * a[i][k]` if that is all that any member wants of `a[i][k]`.
Expr packedValueOf(const StagedCells& stage) {
  const Expr widest = widestUseOf(stage.cells, *stage.members.front().statement);
  const bool shared = std::ranges::all_of(stage.members, [&](const Reference& member) {
    return sameExpr(widestUseOf(stage.cells, *member.statement), widest);
  });
  return shared ? widest : makeLoad(stage.cells);
}

/// Takes out of redirected code the arithmetic that the buffer already holds.
Body withoutPackedArithmetic(const Body& body, const Expr& packed, const Access& cell) {
  if (packed->op == Op::Load) return body;
  const Expr repeated = rewriteAccesses(packed, [&](const Access&) { return cell; });
  // Under its own name, a shortened use could match again, and lose arithmetic that is not packed.
  Access done = cell;
  done.array += '\'';
  const auto shorten = [&](const Expr& e) { return sameExpr(e, repeated) ? makeLoad(done) : e; };
  const Body shortened = rewriteStatements(body, [&](Statement& statement) {
    for (Expr* expr : {&statement.value, &statement.predicate, &statement.target.indirect})
      *expr = rewriteExpr(*expr, shorten);
  });
  return rewriteAccesses(shortened,
                         [&](const Access& a) { return a.array == done.array ? cell : a; });
}

class Packer {
public:
  Packer(const Tree& tree, std::string array, std::string lanes)
      : tree_(tree), result_(tree), names_(tree), array_(std::move(array)),
        lanes_(std::move(lanes)) {}

  Tree packAt(const std::string& loop) && {
    const Cursor start{.domain = tree_.assumptions};
    result_.body = loop.empty() ? packAhead(tree_.body, start) : descend(tree_.body, start, loop);
    if (result_.arrays.size() == tree_.arrays.size())
      refuse("no read of " + array_ + " there is in lanes, repeated, and safe from its stores");
    return std::move(result_);
  }

private:
  Body descend(const Body& body, const Cursor& cursor, const std::string& counter) {
    Body result;
    for (const NodePtr& node : body) {
      if (!containsLoop({node}, counter)) {
        result.push_back(node);
        continue;
      }
      const Loop* loop = node->loop();
      const Cursor inner = loop != nullptr ? cursor.inside(*loop) : cursor.inside(*node->guarded());
      const bool arrived = loop != nullptr && loop->counter == counter && !isLaneLoop(*loop);
      result.push_back(withBody(node, arrived ? packAhead(loop->body, inner)
                                              : descend(bodyOf(*node), inner, counter)));
    }
    return result;
  }

  [[nodiscard]] bool isWanted(const Reference& read, const References& references) const {
    if (read.writes || read.access->array != array_ || read.statement == nullptr ||
        !isAlwaysRead(*read.access, *read.statement) || read.statement->id < 0)
      return false;
    bool inLanes = false;
    bool repeated = false;
    for (const Loop* loop : references.scopeOf(read).cursor.loops) {
      const bool used = usesVariable(*read.access, loop->counter);
      inLanes |=
          used && (lanes_.empty() ? loop->kind == LoopKind::Vector : loop->counter == lanes_);
      repeated |= !used && !isLaneLoop(*loop);
    }
    return inLanes && repeated;
  }

  Body packAhead(const Body& body, const Cursor& cursor) {
    const References references = collectReferences(body, cursor.domain);
    std::vector<StagedCells> stages;
    for (const Reference& read : references.all) {
      const auto takes = [&](StagedCells& stage) { return join(stage, read, references); };
      if (!isWanted(read, references) || std::ranges::any_of(stages, takes)) continue;
      std::optional<StagedCells> stage = stageFor(read, indexLoopsOf(read, references), references);
      if (stage && !isDisturbed(*stage, false, references.all, references, tree_))
        stages.push_back(std::move(*stage));
    }
    Body result;
    std::vector<std::pair<StagedCells, Buffer>> packed;
    for (const StagedCells& stage : stages) {
      std::optional<Buffer> buffer =
          bufferFor(stage, Storage::Scratch, names_.fresh(array_ + ".p"));
      if (!buffer || buffer->array.bytes > maxScratchBytes) continue;
      buffer->array.perThread = std::ranges::any_of(
          cursor.loops, [](const Loop* loop) { return loop->kind == LoopKind::Parallel; });
      result_.arrays[buffer->cell.array] = buffer->array;
      append(result, forEachCell(stage, buffer->cell, packedValueOf(stage), cursor.domain));
      packed.emplace_back(stage, *buffer);
    }
    Body redirected = redirect(body, packed);
    for (const auto& [stage, buffer] : packed)
      redirected = withoutPackedArithmetic(redirected, packedValueOf(stage), buffer.cell);
    append(result, redirected);
    return result;
  }

  const Tree& tree_;
  Tree result_;
  NameSupply names_;
  std::string array_;
  std::string lanes_;
};

} // namespace

Tree pack(const Tree& tree, const std::string& array, const std::string& loop,
          const std::string& lanes) {
  return Packer(tree, array, lanes).packAt(loop);
}

} // namespace loopswap
