// Where each value of the IR is found in the draft.
#pragma once

#include "passes/raise/draft.h"
#include "passes/raise/forms.h"

namespace loopswap::raising {

/// A value is either recomputed from inputs and counters wherever it is used, or stored in a
/// variable. A phi shares its variable with its web.
class Values {
public:
  Values(const Analyses& analyses, const Recurrences& recurrences, AffineForms& forms,
         Draft& draft);

  bool isStored(const llvm::Value* value) { return costOf(value) > mostRecomputed; }
  Access variableOf(const llvm::Value* value);
  /// A second variable for a member of a web, which keeps its value when the web moves on.
  std::optional<Access> snapshotOf(const llvm::Value* value);

  /// The value, at one of its uses in the IR.
  Expr atUse(const llvm::Value* value) { return read(value, false); }
  /// The value, anywhere that its definition dominates within the same loop.
  Expr anywhere(const llvm::Value* value) { return read(value, true); }
  /// An I64, for a form that may hold symbols.
  Expr ofForm(const Affine& form);
  /// What a stored instruction computes.
  Expr computed(const llvm::Instruction& instruction);

private:
  static constexpr int mostRecomputed = 40;

  int costOf(const llvm::Value* value);
  Expr read(const llvm::Value* value, bool lasting);
  Expr ofConstant(const llvm::Constant& constant);
  Expr asIndex(const llvm::Value* value);
  Expr recomputed(const llvm::Instruction& instruction);
  Expr ofSymbol(const llvm::Value* value);

  const Recurrences& recurrences_;
  AffineForms& forms_;
  Draft& draft_;
  llvm::DenseMap<const llvm::Value*, int> costs_;
  llvm::DenseMap<const llvm::Value*, const llvm::Value*> webs_;
  llvm::DenseMap<const llvm::Value*, Access> variables_;
  llvm::DenseMap<const llvm::Value*, Access> snapshots_;
  llvm::DenseMap<const llvm::Value*, Expr> recomputed_;
  std::uint64_t recomputedEpoch_ = 0;
  llvm::DenseMap<const llvm::Value*, std::uint64_t> privateAddresses_;
};

} // namespace loopswap::raising
