// The IR that an object keeps under `--ipo` or `-flto`, as the front end made it. At link time,
// tools/ipo copies callees from one such module into another, and compiles that one again.
#pragma once

#include "passes/embed/plugin_interface.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/xxhash.h>

namespace loopswap::embed {

/// The linker drops this section. It holds the bitcode's size in 8 bytes, lowest first, and then
/// the bitcode as a zstd frame.
inline constexpr const char* savedIrSection = ".loopswap.ir1";

// Named metadata of the saved module. Each is one list of strings.
inline constexpr const char* savedOptionsName = "loopswap.options";
/// The plugin's variables, as NAME=value.
inline constexpr const char* savedVariablesName = "loopswap.variables";

// Attributes of functions.
/// It was selected as a kernel in its own file.
inline constexpr const char* wasKernelAttribute = "loopswap-was-kernel";
/// Likewise, by name or by a marker.
inline constexpr const char* wasNamedAttribute = "loopswap-was-named";
/// It is a copy of a function of another file.
inline constexpr const char* importedAttribute = "loopswap-imported";

inline std::string digestOfSavedIr(llvm::StringRef contents) {
  return llvm::utohexstr(llvm::xxh3_64bits(contents));
}

/// Adds a record of the kind `SavedIr` or `Import`.
inline void recordDigest(llvm::Module& module, RecordKind kind, const std::string& digest) {
  module.appendModuleInlineAsm(std::string(".pushsection ") + recordSection + ",\"\",%progbits\n" +
                               ".asciz \"" + static_cast<char>(kind) + ' ' + digest +
                               "\"\n.popsection\n");
}

} // namespace loopswap::embed
