#include "passes/transform/hoist_side_exits.h"

#include "passes/analysis/dependences.h"
#include "passes/analysis/index_forms.h"
#include "passes/cache/count_instances.h"
#include "passes/transform/loop_editing.h"
#include "passes/transform/new_variables.h"
#include "passes/transform/simplify.h"
#include "passes/transform/storage.h"

#include <fmt/format.h>

#include <algorithm>

namespace loopswap {
namespace {

using StatementIds = std::set<int>;

/// The check is scalar, and the nest may have to repeat its work.
constexpr double largestShareOfWork = 0.5;

/// Finds the statements that others need for their variables and for the loops around them.
class Slicer {
public:
  explicit Slicer(const Tree& tree) {
    forEachStatement(tree.body, {}, [&](const Statement& statement, const Cursor& at) {
      if (tree.array(statement.target.array).storage == Storage::Local)
        writers_[statement.target.array].push_back(statement.id);
      std::vector<const Access*>& reads = reads_[statement.id] = readsOf(statement);
      for (const Loop* loop : at.loops)
        if (!isCounted(*loop)) reads.push_back(&loop->control);
    });
  }

  void addWithSources(int statement, StatementIds& slice) const {
    for (std::vector<int> pending{statement}; !pending.empty();) {
      const int next = pending.back();
      pending.pop_back();
      if (!slice.insert(next).second) continue;
      for (const Access* read : reads_.at(next))
        std::ranges::copy(writersOf(*read), std::back_inserter(pending));
    }
  }

  void addSourcesOf(const Access& read, StatementIds& slice) const {
    for (const int writer : writersOf(read)) addWithSources(writer, slice);
  }

private:
  [[nodiscard]] std::vector<int> writersOf(const Access& read) const {
    const auto found = writers_.find(read.array);
    return found != writers_.end() ? found->second : std::vector<int>();
  }

  std::map<std::string, std::vector<int>> writers_;
  std::map<int, std::vector<const Access*>> reads_;
};

Body withOnly(const StatementIds& kept, const Body& body) {
  Body result;
  for (const NodePtr& node : body)
    if (const Statement* statement = node->statement()) {
      if (kept.contains(statement->id)) result.push_back(node);
    } else if (Body inner = withOnly(kept, bodyOf(*node)); !inner.empty()) {
      result.push_back(withBody(node, std::move(inner)));
    }
  return result;
}

bool anyExpr(const Body& body, const std::function<bool(const ExprNode&)>& matches) {
  bool found = false;
  forEachStatement(body, {}, [&](const Statement& statement, const Cursor&) {
    forEachExpr(statement, [&](const Expr& expr) { found = found || matches(*expr); });
  });
  return found;
}

/// Whether each iteration computes the same as the first, and leaves nothing for the next.
bool repeatsItself(const Loop& loop, const Tree& tree) {
  const auto usesCounter = [&](const Affine& affine) { return affine.uses(loop.counter); };
  const auto isTheSame = [&](const Reference& use) {
    const Array& array = tree.array(use.access->array);
    const bool isLocal = array.storage == Storage::Local;
    bool hasOwnCell = false;
    for (std::size_t d = 0; d < array.strides.size(); ++d) {
      if (!usesCounter(use.access->subscripts[d])) continue;
      if (!isLocal || array.strides[d] != 0) return false;
      hasOwnCell = true;
    }
    return !isLocal || !use.writes || hasOwnCell;
  };
  const References references = collectReferences(loop.body, {});
  return std::ranges::all_of(references.all, isTheSame) &&
         std::ranges::none_of(references.scopes,
                              [&](const Scope& scope) {
                                return std::ranges::any_of(scope.cursor.domain, usesCounter);
                              }) &&
         !anyExpr(loop.body, [&](const ExprNode& node) { return usesCounter(node.index); });
}

Body withoutRepetitions(Body body, const Tree& tree) {
  for (NodePtr& node : body) {
    if (node->statement() != nullptr) continue;
    node = withBody(node, withoutRepetitions(bodyOf(*node), tree));
    const Loop* loop = node->loop();
    if (loop == nullptr || loop->kind != LoopKind::Sequential || !repeatsItself(*loop, tree))
      continue;
    if (const std::optional<Affine> first = soleBound(*loop, 1))
      node =
          loopLike(*loop, joined(loop->bounds, {*first - Affine::of(loop->counter)}), loop->body);
  }
  return body;
}

Expr exact(const Expr& root) {
  return rewriteExpr(root, [](const Expr& expr) {
    ExprNode node = *expr;
    node.relaxed = false;
    return expr->relaxed ? makeExpr(std::move(node)) : expr;
  });
}

/// Roughly in cycles of scalar code.
double costOf(const ExprNode& node) {
  if (node.op == Op::Constant || node.op == Op::Input) return 0;
  if (node.op == Op::Call || node.op == Op::FRem) return 20;
  return isIntegerDivision(node.op) || node.op == Op::FDiv || node.op == Op::Sqrt ? 8 : 1;
}

double workOf(const Body& body, const Tree& tree) {
  const Valuation parameters = tree.typicalValues();
  double work = 0;
  forEachStatement(body, {.domain = tree.assumptions}, [&](const Statement& statement, auto& at) {
    double cost = belongsToApplication(tree.array(statement.target.array)) ? 1 : 0;
    forEachExpr(statement, [&](const Expr& expr) {
      const bool readsVariable =
          expr->op == Op::Load && isScalarVariable(tree.array(expr->access.array));
      cost += readsVariable ? 0 : costOf(*expr);
    });
    work += cost * countInstances(at, parameters);
  });
  return work;
}

class SideExitHoister {
public:
  explicit SideExitHoister(const Tree& tree) : tree_(tree), slicer_(tree) {
    forEachStatement(tree.body, {}, [&](const Statement& statement, const Cursor&) {
      if (storageOf(statement.target) == Storage::SideExit) exits_.push_back(&statement);
    });
  }

  [[nodiscard]] Tree hoist() const {
    StatementIds checked;
    for (const Statement* exit : exits_) {
      StatementIds slice;
      slicer_.addWithSources(exit->id, slice);
      requireData(*exit, slice);
      requireUnwrittenMemory(*exit, slice);
      checked.merge(slice);
    }
    // Otherwise the check and the body could round one subscript in two ways.
    const Body body = rewriteStatements(tree_.body, [&](Statement& statement) {
      if (!checked.contains(statement.id)) return;
      for (Expr* part : {&statement.predicate, &statement.value, &statement.target.indirect})
        *part = exact(*part);
    });
    Tree check = treeWith(withoutRepetitions(withOnly(checked, body), tree_));
    check.body = simplify(check.body, check.assumptions);
    check.exit = nullptr;
    Tree result = treeWith(withOnly(statementsWithEffects(), body));
    if (check.body.empty()) return result;
    if (workOf(check.body, check) > largestShareOfWork * workOf(tree_.body, tree_))
      refuse(fmt::format("the test for the side exit at line {} is most of the loop's work",
                         exits_.front()->line));
    result.check = std::make_shared<const Tree>(assignStorage(check));
    return result;
  }

private:
  [[nodiscard]] Storage storageOf(const Access& access) const {
    return tree_.array(access.array).storage;
  }

  [[nodiscard]] bool readsApplication(const ExprNode& node) const {
    return node.op == Op::Load && belongsToApplication(tree_.array(node.access.array));
  }

  /// Otherwise all calls of the shape go the same way, as when every tenth step prints.
  void requireData(const Statement& exit, const StatementIds& slice) const {
    const auto isData = [&](const ExprNode& node) {
      return node.op == Op::Input || readsApplication(node);
    };
    if (tree_.parameters.empty() && !anyExpr(withOnly(slice, tree_.body), isData))
      refuse(fmt::format("its counters alone decide when it takes the side exit at line {}",
                         exit.line));
  }

  /// The slice may read a cell that the nest overwrites later, since it then reads it first anyway.
  void requireUnwrittenMemory(const Statement& exit, StatementIds slice) const {
    std::set<std::string> read;
    anyExpr(withOnly(slice, tree_.body), [&](const ExprNode& node) {
      if (readsApplication(node)) read.insert(node.access.array);
      return false;
    });
    StatementIds stores;
    Tree reduced = tree_;
    reduced.body = rewriteStatements(tree_.body, [&](Statement& statement) {
      const auto mayReach = [&](const std::string& array) {
        return tree_.mayOverlap(statement.target.array, array);
      };
      if (std::ranges::none_of(read, mayReach)) return;
      stores.insert(statement.id);
      // What the store reads is of no concern, and would only make the analysis longer.
      statement.value = makeConstant(statement.target.type, 0);
      statement.predicate = nullptr;
    });
    if (stores.empty()) return;
    slice.insert(stores.begin(), stores.end());
    reduced.body = withOnly(slice, reduced.body);
    const Dependences dependences = computeDependences(reduced);
    for (const Dependence& each : dependences.all)
      if (each.sourceWrites && stores.contains(each.source) && !stores.contains(each.sink))
        refuse(fmt::format("the test for the side exit at line {} may read what line {} has "
                           "stored to {}",
                           exit.line, dependences.statements.at(each.source).line, each.array));
  }

  /// With the statements that they need. A While may never end, which is an effect too.
  [[nodiscard]] StatementIds statementsWithEffects() const {
    StatementIds live;
    forEachNode(tree_.body, [&](const NodePtr& node) {
      if (const Loop* loop = node->loop(); loop != nullptr && loop->kind == LoopKind::While)
        slicer_.addSourcesOf(loop->control, live);
      const Statement* statement = node->statement();
      if (statement == nullptr) return;
      const Storage storage = storageOf(statement->target);
      // The check makes the calls in a side exit's own condition, and so sets errno for them.
      if (storage != Storage::SideExit && (storage != Storage::Local || anyExpr({node}, setsErrno)))
        slicer_.addWithSources(statement->id, live);
    });
    forEachExpr(tree_.exit, [&](const Expr& expr) { slicer_.addSourcesOf(expr->access, live); });
    return live;
  }

  /// Has only the arrays that it uses.
  [[nodiscard]] Tree treeWith(const Body& body) const {
    Tree result = tree_;
    result.body = renumbered(body);
    std::set<std::string> used;
    const auto note = [&](const Access& access) {
      used.insert(access.array);
      return access;
    };
    rewriteAccesses(body, note);
    rewriteAccesses(tree_.exit, note);
    std::erase_if(result.arrays, [&](const auto& entry) { return !used.contains(entry.first); });
    const auto isGone = [&](const auto& pair) {
      return !used.contains(pair.first) || !used.contains(pair.second);
    };
    std::erase_if(result.distinct, isGone);
    std::erase_if(result.mayAlias, isGone);
    return result;
  }

  const Tree& tree_;
  Slicer slicer_;
  std::vector<const Statement*> exits_;
};

} // namespace

Tree hoistSideExits(const Tree& tree) {
  return tree.hasSideExits() ? SideExitHoister(tree).hoist() : tree;
}

} // namespace loopswap
