#include "passes/raise/operations.h"
#include "passes/raise/prepare.h"
#include "protocol/embedded_region.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

namespace loopswap::raising {
namespace {

std::vector<llvm::CallInst*> callsOf(const llvm::Module& module, const char* name) {
  std::vector<llvm::CallInst*> calls;
  if (llvm::Function* callee = module.getFunction(name))
    for (llvm::User* user : callee->users())
      if (auto* call = llvm::dyn_cast<llvm::CallInst>(user); call && call->arg_size() == 1)
        calls.push_back(call);
  return calls;
}

} // namespace

bool makeTemporariesPrivate(llvm::Function& function) {
  const std::vector<llvm::CallInst*> allocations = callsOf(*function.getParent(), "malloc");
  const std::vector<llvm::CallInst*> releases = callsOf(*function.getParent(), "free");
  for (llvm::CallInst* release : releases) release->eraseFromParent();
  for (llvm::CallInst* allocation : allocations) {
    const auto* bytes = llvm::dyn_cast<llvm::ConstantInt>(allocation->getArgOperand(0));
    if (bytes == nullptr)
      refuse(*allocation, "the size of a temporary array changes within a call");
    if (bytes->getValue().ugt(largestPrivateBytes))
      refuse(*allocation, "a temporary array has over 1 GiB");
    llvm::IRBuilder<> builder(&function.getEntryBlock(), function.getEntryBlock().begin());
    llvm::AllocaInst* array = builder.CreateAlloca(llvm::ArrayType::get(
        builder.getInt8Ty(), std::max<std::uint64_t>(1, bytes->getZExtValue())));
    array->setAlignment(llvm::Align(protocol::alignmentOfMalloc));
    array->takeName(allocation);
    builder.SetInsertPoint(allocation);
    builder.CreateLifetimeStart(array);
    allocation->replaceAllUsesWith(array);
    allocation->eraseFromParent();
  }
  return !allocations.empty() || !releases.empty();
}

} // namespace loopswap::raising
