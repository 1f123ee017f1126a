// Where constant folding gives other bits than the same operation gives at run time.
//
// LLVM rounds the product of two constants before an fmuladd adds it, works out math functions
// with its own library, and rewrites some powers. A variant does none of this, so a nest in which
// the plain build could do it cannot have variants.
#pragma once

#include "passes/embed/constant_values.h"

namespace loopswap::embed {

/// An fmuladd, a power or an inexact math function, unless the user's flags free its rounding.
bool roundsByOperands(const llvm::Value& operation);

/// `fuses` says whether the target computes an fmuladd with one rounding.
bool foldingMayChangeBits(llvm::CallBase& operation, ConstantValues& values, bool fuses);

/// Whether inlining the call could lead to such folding.
bool inliningMayChangeBits(const llvm::CallBase& call);

} // namespace loopswap::embed
