#pragma once

#include "passes/lower/bounds_emitter.h"
#include "passes/lower/statement_emitter.h"

namespace loopswap {

/// Emits a copy between two arrays whose contiguous directions cross, as vectors on both sides with
/// shuffles between them. Emits nothing and returns false if the Unrolled loop is no such copy.
bool emitTransposedCopy(const Loop& unrolled, FunctionBuilder& function, BoundsEmitter& bounds,
                        MemoryEmitter& memory, StatementEmitter& statements);

} // namespace loopswap
