// What scalar evolution knows of a region's loops, as values of the IR.
#pragma once

#include "passes/raise/prepare.h"

#include <llvm/Analysis/LoopInfo.h>

namespace loopswap::raising {

/// A phi that is start + step * iteration, modulo its width.
struct Induction {
  const llvm::Loop* loop = nullptr;
  const llvm::Value* start = nullptr;
  const llvm::Value* step = nullptr;
  bool neverWraps = false; ///< As a signed integer.
  bool fromSource = true;
};

struct Recurrences {
  llvm::DenseMap<const llvm::Value*, Induction> inductions;
  /// For a loop with one exit, how often it goes round: an i64 known before it starts.
  llvm::DenseMap<const llvm::Loop*, const llvm::Value*> backedgeCounts;

  [[nodiscard]] const Induction* inductionOf(const llvm::Value* value) const {
    const auto found = inductions.find(value);
    return found == inductions.end() ? nullptr : &found->second;
  }
};

/// Also replaces what is read after a loop by its closed form, where it has one.
Recurrences solveRecurrences(const Analyses& analyses);

} // namespace loopswap::raising
