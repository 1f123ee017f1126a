// From LLVM values back to the user's source.
#pragma once

#include "passes/embed/language_of.h"

namespace llvm {
class DILocalVariable;
class DILocation;
class Function;
class Module;
class Value;
} // namespace llvm

namespace loopswap::embed {

/// Qualified with "::" in every language, without parameters.
std::string functionNameOf(const llvm::Function& function, Language language);

/// The variable that debug information says the value is, or is the address of; else null.
/// The standard library's own variables do not count.
const llvm::DILocalVariable* variableOf(llvm::Value& value);

/// Matches [A-Za-z_][A-Za-z0-9_.]*, or is empty if the value has no name in the source. An address
/// and what is loaded from it have the same name: "n", "grid.nx", "grid.a.extent2".
std::string sourceNameOf(llvm::Value& value);

/// For a size that has no such name. It is called after the nearest named value that it is computed
/// from: "n.expr", or "n.test" for a condition.
std::string derivedNameOf(llvm::Value& size);

/// Call on clang's code before any pass, to put the source's names where they survive the passes.
void keepSourceNames(llvm::Function& function);

/// The place in the enclosing function's own file, looking out of code inlined from other files.
const llvm::DILocation* placeInOwnFile(const llvm::DILocation* location);
/// The line of that place, or 0.
unsigned lineOf(const llvm::DILocation* location);

} // namespace loopswap::embed
