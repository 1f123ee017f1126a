// Writes the statements of blocks and of the edges between them.
#pragma once

#include "passes/raise/arrays.h"

namespace loopswap::raising {

/// When a block runs or an edge is taken, within one iteration of its loop.
struct Condition {
  Pieces where = everywhere();
  /// Null, or an I1 that is defined throughout `where` and keeps its value until the iteration
  /// ends.
  Expr predicate;
};

/// The items of the region or of one loop.
struct Sequence {
  const llvm::Loop* loop = nullptr;
  std::vector<DraftItem> items;
  /// The symbols that become counters just outside the loop, and their names.
  std::vector<std::pair<Affine::Term, std::string>> lets;
};

class TreeEmitter {
public:
  TreeEmitter(AffineForms& forms, Values& values, Arrays& arrays, Draft& draft)
      : forms_(forms), values_(values), arrays_(arrays), draft_(draft) {}

  /// Items go to the sequence that was opened last.
  void open(const llvm::Loop* loop) { open_.push_back({.loop = loop}); }
  Sequence close();
  void append(DraftItem item) { open_.back().items.push_back(std::move(item)); }

  void assign(const Condition& when, Access target, Expr value);
  /// Writes a new variable throughout `where`, whatever has or has not run there.
  Access speculate(const Pieces& where, Expr value, std::string_view hint);
  /// `within`, and the I1 `test`.
  Condition narrowed(const Condition& within, const Expr& test);
  Condition narrowed(const Condition& within, const llvm::Value* condition, bool value);

  /// Everything in a block but its terminator.
  void emitBlock(const llvm::BasicBlock& block, const Condition& when);
  /// The assignments of the phis of `to`. If `afterLoop`, the counter of `from`'s loop is gone.
  void emitEdge(const llvm::BasicBlock* from, const llvm::BasicBlock* to, const Condition& when,
                bool afterLoop = false);

  /// Turns symbols into counters of Lets, each outside as many open loops as can be.
  Affine withLets(const Affine& form);

private:
  void emitInstruction(const llvm::Instruction& instruction, const Condition& when);
  void emitAccess(const llvm::Instruction& instruction, const Condition& when);
  Access withoutSymbols(Access access);

  AffineForms& forms_;
  Values& values_;
  Arrays& arrays_;
  Draft& draft_;
  std::vector<Sequence> open_;
  std::uint32_t line_ = 0;
};

/// An I1 that is true exactly where the condition holds, and never unwritten.
Expr truthOf(const Condition& condition, const Constraints& known = {});

} // namespace loopswap::raising
