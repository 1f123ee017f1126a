// From LLVM values back to the user's source.
#pragma once

#include "passes/embed/plugin_interface.h"

namespace llvm {
class DILocalVariable;
class DILocation;
class Function;
class Value;
} // namespace llvm

namespace loopswap::embed {

/// Qualified with "::" in every language, without parameters.
std::string functionNameOf(const llvm::Function& function, Language language);

/// The variable that debug information says the value is, or is the address of; else null.
const llvm::DILocalVariable* variableOf(llvm::Value& value);

/// Matches [A-Za-z_][A-Za-z0-9_.]*, or is empty if the value has no name in the source. An address
/// and what is loaded from it have the same name: "n", "grid.nx", "a.extent2".
std::string sourceNameOf(llvm::Value& value);

/// The address of a struct's first field is soon folded away, and the field's name with it. Call
/// before that, to move such names to the loads.
void keepFirstFieldNames(llvm::Function& function);

/// The line in the enclosing function's own file, looking out of code inlined from other files.
unsigned lineOf(const llvm::DILocation* location);

} // namespace loopswap::embed
