// Brings kernels into the form in which their loop nests can be checked and copied.
#pragma once

#include "passes/embed/select_kernels.h"

#include <llvm/IR/PassManager.h>

namespace loopswap::embed {

/// Inlines callees or marks them as helpers, promotes locals to registers, delimits runs, and
/// leaves loops simplified and in LCSSA form. Drops the kernels that have no loop, or no caller any
/// more. `optimizing` is false at -O0, where `noinline` and `optnone` are not the user's words.
void prepareKernels(KernelSelection& selection, llvm::FunctionAnalysisManager& analyses,
                    bool optimizing);

/// Call once the nests are copied. LLVM simplifies each callee before it inlines it, and would not
/// make up for that in a host that was given many at once.
void simplifyInlinedCode(const Kernel& kernel, llvm::FunctionAnalysisManager& analyses);

/// Flang copies whole descriptors inside loops, and SROA leaves the unread parts behind.
void removeUnreadLocals(llvm::Function& function);

/// Why the function must stay exactly as the compiler made it; empty if it need not.
std::string whyUntouchable(const llvm::Function& function, bool optimizing);

} // namespace loopswap::embed
