#include "tests/support/link_variant.h"

#include <llvm/ExecutionEngine/Orc/LLJIT.h>

#include <dlfcn.h>

namespace loopswap::test {

protocol::VariantEntry linkVariant(const std::string& object) {
  static const std::unique_ptr<llvm::orc::LLJIT> jit = [] {
    dlopen("libmvec.so.1", RTLD_NOW | RTLD_GLOBAL);
    return llvm::cantFail(llvm::orc::LLJITBuilder().create());
  }();
  static int count = 0;
  llvm::orc::JITDylib& library = llvm::cantFail(jit->createJITDylib(std::to_string(count++)));
  llvm::cantFail(jit->addObjectFile(library, llvm::MemoryBuffer::getMemBufferCopy(object)));
  return llvm::cantFail(jit->lookup(library, protocol::variantSymbolName))
      .toPtr<protocol::VariantEntry>();
}

} // namespace loopswap::test
