// What to call a linker's symbol in a message. Free of LLVM, so that the profiler can use it too.
#pragma once

#include <string>
#include <string_view>

namespace loopswap::embed {

/// In "_QMgridFstepPsweep", each capital starts the name of a scope or of the entity.
inline std::string demangleFortran(std::string_view symbol) {
  std::string name;
  for (const char letter : symbol.substr(2))
    if (letter < 'A' || letter > 'Z')
      name += letter;
    else if (!name.empty() && name.back() != ':')
      name += "::";
  return name;
}

/// Empty unless the symbol is one that compilers call by themselves, and no user writes.
inline std::string_view runtimeLibraryOf(std::string_view symbol) {
  if (symbol.starts_with("_FortranAio")) return "Fortran's input and output";
  if (symbol.starts_with("_FortranA")) return "Fortran's runtime library";
  if (symbol.starts_with("__kmp")) return "the OpenMP runtime";
  if (symbol.starts_with("__cxa_")) return "the C++ runtime";
  return {};
}

} // namespace loopswap::embed
