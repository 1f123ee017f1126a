#include "passes/raise/draft.h"

#include <algorithm>
#include <utility>

namespace loopswap::raising {
namespace {

/// Square roots all set errno to the same value, so their order does not matter.
enum class Errno : std::uint8_t { Untouched, BySquareRoots, ByAnything };

bool commute(Errno a, Errno b) {
  return std::min(a, b) == Errno::Untouched || std::max(a, b) == Errno::BySquareRoots;
}

/// Whether the operation is harmless and cheap where the original would not have run it.
bool canSpeculate(const ExprNode& node) {
  if (node.op == Op::Load) return isVariable(node.access);
  if (node.op < Op::SDiv || node.op > Op::URem) return node.op != Op::Call && node.op != Op::FRem;
  const ExprNode& divisor = *node.operands[1];
  return divisor.op == Op::Constant && divisor.bits != 0 &&
         divisor.bits >> (bitsOf(divisor.type) - 1) == 0;
}

struct VariableUse {
  std::size_t user = 0;
  bool inPredicate = false;
};

struct VariableInfo {
  int writes = 0;
  bool pinned = false; ///< Read by a loop's head or by the exit.
  std::vector<VariableUse> uses;
  Expr replacement;
};

struct InlineCandidate {
  DraftItem* item = nullptr;
  const DraftItem* parent = nullptr;
  std::vector<const Access*> reads;
  bool harmless = true;
  Errno errnoUse = Errno::Untouched;
  /// The statement that evaluates this one's value; none if nothing needs it.
  std::optional<std::size_t> host;
  /// Its host may evaluate it where the original did not.
  bool early = false;
};

bool loadsInteger(const InlineCandidate& entry) {
  const ExprNode& value = *entry.item->statement.value;
  return value.op == Op::Load && !isVariable(value.access) && !isFloat(value.type);
}

class VariableInliner {
public:
  explicit VariableInliner(Draft& draft)
      : tree_(draft.tree), variables_(draft.variableHints.size()) {
    collect(draft.items, nullptr);
    forEachExpr(draft.tree.exit, [this](const Expr& expr) { pin(expr->access); });
  }

  void run() {
    for (std::size_t at = entries_.size(); at-- > 0;) place(at);
    for (std::size_t at = 0; at < entries_.size(); ++at) rewrite(at);
  }

private:
  void pin(const Access& access) {
    if (isVariable(access)) variables_[numberOf(access)].pinned = true;
  }

  void collect(std::vector<DraftItem>& items, const DraftItem* parent) {
    for (DraftItem& item : items) {
      if (item.loop) {
        pin(item.loop->control);
        collect(item.body, &item);
      } else {
        collectStatement(item, parent);
      }
    }
  }

  void collectStatement(DraftItem& item, const DraftItem* parent) {
    const Statement& statement = item.statement;
    const std::size_t at = entries_.size();
    InlineCandidate entry{.item = &item, .parent = parent, .host = at, .early = item.speculative};
    const auto noteUse = [&](const Expr& expr, bool inPredicate) {
      if (isVariable(expr->access))
        variables_[numberOf(expr->access)].uses.push_back({at, inPredicate});
    };
    forEachExpr(statement.predicate, [&](const Expr& expr) { noteUse(expr, true); });
    forEachExpr(statement.target.indirect, [&](const Expr& expr) { noteUse(expr, false); });
    forEachExpr(statement.value, [&](const Expr& expr) {
      noteUse(expr, false);
      if (expr->op == Op::Load) entry.reads.push_back(&expr->access);
      entry.harmless = entry.harmless && canSpeculate(*expr);
      if (setsErrno(*expr))
        entry.errnoUse = expr->name.starts_with("sqrt") ? Errno::BySquareRoots : Errno::ByAnything;
    });
    if (isVariable(statement.target)) ++variables_[numberOf(statement.target)].writes;
    entries_.push_back(std::move(entry));
  }

  [[nodiscard]] bool mayOverlap(const Access& a, const Access& b) const {
    if (isVariable(a) || isVariable(b)) return a.array == b.array;
    const Array& array = tree_.array(a.array);
    if (a.array != b.array)
      return belongsToApplication(array) && belongsToApplication(tree_.array(b.array));
    if (a.indirect || b.indirect || array.storage == Storage::Rows) return true;
    const Affine distance = a.subscripts[0] - b.subscripts[0];
    return !distance.isConstant() ||
           (distance.constant() < bytesOf(b.type) && -distance.constant() < bytesOf(a.type));
  }

  [[nodiscard]] bool canMove(std::size_t from, std::size_t to, bool early) const {
    const InlineCandidate& entry = entries_[from];
    const InlineCandidate& host = entries_[to];
    if (to <= from || entry.parent != host.parent) return false;
    const bool samePieces = entry.item->where == host.item->where;
    const Expr& predicate = entry.item->statement.predicate;
    // A guard may inspect a table of subscripts only if it is read whatever the data.
    if (!predicate && !early && host.item->statement.predicate && loadsInteger(entry)) return false;
    if (early && !entry.harmless && (predicate || !samePieces)) return false;
    if (entry.errnoUse != Errno::Untouched &&
        (early || !samePieces || !sameExpr(predicate, host.item->statement.predicate) ||
         !commute(entry.errnoUse, host.errnoUse)))
      return false;
    for (std::size_t at = from + 1; at < to; ++at) {
      const InlineCandidate& between = entries_[at];
      if (between.host != at) continue;
      const auto isOverwritten = [&](const Access* read) {
        return mayOverlap(*read, between.item->statement.target);
      };
      if (!commute(entry.errnoUse, between.errnoUse) ||
          std::ranges::any_of(entry.reads, isOverwritten))
        return false;
    }
    return true;
  }

  /// Each statement that would evaluate the variable, and whether it would do so early.
  [[nodiscard]] std::map<std::size_t, bool> hostsOf(const VariableInfo& variable) const {
    std::map<std::size_t, bool> hosts;
    for (const VariableUse& use : variable.uses) {
      const InlineCandidate& user = entries_[use.user];
      // A value that has moved runs under its host's predicate, not its own.
      if (!user.host || (use.inPredicate && user.host != use.user)) continue;
      hosts[*user.host] |= use.inPredicate || user.early;
    }
    return hosts;
  }

  void place(std::size_t at) {
    InlineCandidate& entry = entries_[at];
    const Statement& statement = entry.item->statement;
    if (!isVariable(statement.target)) return;
    const VariableInfo& variable = variables_[numberOf(statement.target)];
    if (variable.pinned || variable.writes != 1) return;
    const std::map<std::size_t, bool> hosts = hostsOf(variable);
    if (hosts.empty()) {
      if (entry.errnoUse == Errno::Untouched) entry.host.reset();
      return;
    }
    const ExprNode& value = *statement.value;
    const bool repeatable =
        value.op == Op::Load && !isVariable(value.access) && !value.access.indirect;
    if (hosts.size() > 1 && !repeatable) return;
    for (const auto& [host, early] : hosts)
      if (!canMove(at, host, early)) return;
    const auto& [host, early] = *hosts.begin();
    entry.host = host;
    entry.early = entry.early || early;
    entries_[host].errnoUse = std::max(entries_[host].errnoUse, entry.errnoUse);
  }

  [[nodiscard]] Expr substituted(const Expr& root) const {
    return rewriteExpr(root, [this](const Expr& expr) {
      if (!isVariable(expr->access)) return expr;
      const Expr& replacement = variables_[numberOf(expr->access)].replacement;
      return replacement ? replacement : expr;
    });
  }

  void rewrite(std::size_t at) {
    const InlineCandidate& entry = entries_[at];
    Statement& statement = entry.item->statement;
    statement.value = substituted(statement.value);
    statement.predicate = substituted(statement.predicate);
    statement.target.indirect = substituted(statement.target.indirect);
    if (!isVariable(statement.target)) return;
    VariableInfo& variable = variables_[numberOf(statement.target)];
    if (entry.host != at) {
      // What is left here is dead, and must not look as if it had an effect.
      variable.replacement = std::exchange(statement.value, makeConstant(statement.target.type, 0));
    } else if (statement.predicate && variable.writes == 1 && !variable.pinned) {
      bool harmless = true;
      forEachExpr(statement.value,
                  [&](const Expr& expr) { harmless = harmless && canSpeculate(*expr); });
      if (harmless) statement.predicate = nullptr;
    }
  }

  const Tree& tree_;
  std::vector<VariableInfo> variables_;
  std::vector<InlineCandidate> entries_;
};

} // namespace

void inlineVariables(Draft& draft) { VariableInliner(draft).run(); }

} // namespace loopswap::raising
