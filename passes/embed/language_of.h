// Which front end made a module. The plugin and the link step both ask.
#pragma once

#include "passes/embed/plugin_interface.h"

#include <llvm/IR/Module.h>

namespace loopswap::embed {

inline Language languageOf(const llvm::Module& module) {
  if (const llvm::NamedMDNode* producers = module.getNamedMetadata("llvm.ident"))
    for (const llvm::MDNode* producer : producers->operands())
      if (cast<llvm::MDString>(producer->getOperand(0))->getString().contains("flang"))
        return Language::Fortran;
  return Language::C;
}

} // namespace loopswap::embed
