// A running minimum or maximum in a vector loop (passes/tree/running_extreme.h).
#pragma once

#include "passes/lower/memory_emitter.h"
#include "passes/lower/operation_emitter.h"
#include "passes/tree/running_extreme.h"

namespace loopswap {

/// Leaves in the cell what the active lanes would, if they ran one after another. There are three
/// paths, the likeliest first:
///
/// 1. Each lane, given the old value, gives back the same bits. Then so do all lanes in a row.
/// 2. No key is a NaN, nor is the old value, and the extreme is not zero. Then equal values have
///    equal bits, and the order does not matter.
/// 3. A scalar loop repeats the update for each active lane.
///
/// `inputs` are the values of the extreme's inputs.
void emitRunningExtreme(FunctionBuilder& function, OperationEmitter& operations,
                        MemoryEmitter& memory, const Access& cell, const RunningExtreme& extreme,
                        const std::vector<llvm::Value*>& inputs);

} // namespace loopswap
