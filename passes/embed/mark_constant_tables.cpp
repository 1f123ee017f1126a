#include "passes/embed/mark_constant_tables.h"

#include "passes/embed/markers.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

bool onlyReads(const Use& use) {
  const User* user = use.getUser();
  if (const auto* load = dyn_cast<LoadInst>(user)) return load->isSimple();
  if (const auto* copy = dyn_cast<MemTransferInst>(user))
    return !copy->isVolatile() && &use == &copy->getRawSourceUse();
  // A variant writes only what its original does.
  return isa<ICmpInst>(user) || (markerOf(*user) == Marker::Enter && use.getOperandNo() > 0);
}

bool isOnlyRead(const GlobalVariable& variable) {
  SmallSetVector<const Value*, 8> addresses;
  addresses.insert(&variable);
  for (std::size_t next = 0; next < addresses.size(); ++next)
    for (const Use& use : addresses[next]->uses())
      if (isa<GEPOperator, PHINode, SelectInst>(use.getUser()))
        addresses.insert(use.getUser());
      else if (!onlyReads(use))
        return false;
  return true;
}

} // namespace

void markConstantTables(Module& module) {
  // A variable in a named section can be written through the symbols at that section's ends.
  for (GlobalVariable& variable : module.globals())
    if (variable.hasLocalLinkage() && variable.hasDefinitiveInitializer() &&
        !variable.hasSection() && !variable.isConstant() && !variable.use_empty() &&
        isOnlyRead(variable))
      variable.setConstant(true);
}

} // namespace loopswap::embed
