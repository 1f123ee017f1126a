#pragma once

#include "passes/raise/prepare.h"

#include <memory>

namespace loopswap::raising {

/// Runs LLVM's passes and ours over a region whose sizes are folded, and owns its analyses.
class IrSimplifier {
public:
  explicit IrSimplifier(llvm::Function& function);
  ~IrSimplifier();

  /// The result is valid for as long as this object.
  Analyses simplify();

private:
  class Passes;
  std::unique_ptr<Passes> passes_;
};

} // namespace loopswap::raising
