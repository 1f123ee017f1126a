#pragma once

#include "protocol/messages.h"

namespace loopswap {

struct LlvmLoopCost {
  std::uint32_t depth = 0; ///< 0 for the outermost loop.
  std::uint32_t line = 0;
  double lines = 0;
};

/// What LLVM's own LoopCacheAnalysis makes of a region with its sizes folded, costliest first.
/// Empty if it declines, as it does where a loop holds several. Throws BadInput on bad bitcode.
std::vector<LlvmLoopCost> llvmLoopCosts(const protocol::ShapeRequest& request,
                                        std::int64_t lineBytes);

} // namespace loopswap
