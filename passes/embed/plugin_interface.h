// How the wrappers and the plugin talk. Free of LLVM, which the wrappers do not link.
#pragma once

#include <fnmatch.h>

#include <cstdlib>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace loopswap::embed {

// Options travel in the compiler's environment, since flang cannot pass any to a plugin.

/// Patterns of kernel names, one per line.
inline constexpr const char* kernelsVariable = "LOOPSWAP_PLUGIN_KERNELS";
/// Likewise, for kernels in fast mode.
inline constexpr const char* fastKernelsVariable = "LOOPSWAP_PLUGIN_FAST_KERNELS";
/// Not empty: every function is a kernel.
inline constexpr const char* autoVariable = "LOOPSWAP_PLUGIN_AUTO";
/// Not empty: the debug information is the wrapper's doing, and must not reach the object.
inline constexpr const char* stripDebugVariable = "LOOPSWAP_PLUGIN_STRIP_DEBUG";
/// An existing directory, set by `--list-regions DIR`. For a source file NAME.c the plugin writes
/// NAME.c.json there, and NAME.c.K.bc for region K. docs/formats.md gives the format.
inline constexpr const char* listingVariable = "LOOPSWAP_PLUGIN_LISTING";
/// Not empty: the object keeps its IR, for the link step to import callees into it and from it. The
/// lines are the options with which the compiler makes an object of that IR. See saved_ir.h.
inline constexpr const char* saveVariable = "LOOPSWAP_PLUGIN_SAVE_IR";

inline constexpr const char* kernelAnnotation = "loopswap.kernel";
inline constexpr const char* fastKernelAnnotation = "loopswap.kernel.fast";

/// A section that is never loaded. Its NUL-terminated records tell the wrapper, after linking,
/// whether each pattern matched in some object. A record is a kind, a language and a name.
inline constexpr const char* recordSection = ".loopswap.names1";
/// A `SavedIr` record gives the digest of its object's IR instead of a name, and an `Import` record
/// that of an object from which callees were imported.
enum class RecordKind : char {
  Pattern = 'P',
  Kernel = 'K',
  OtherFunction = 'F',
  SavedIr = 'S',
  Import = 'I'
};
enum class Language : char { C = 'c', Fortran = 'f' };

inline std::vector<std::string> linesOfVariable(const char* variable) {
  const char* value = std::getenv(variable);
  std::istringstream text(value != nullptr ? value : "");
  std::vector<std::string> lines;
  for (std::string line; std::getline(text, line);)
    if (!line.empty()) lines.push_back(line);
  return lines;
}

/// "Grid<double>::step<2>" becomes "Grid::step".
inline std::string withoutTemplateArguments(std::string_view name) {
  std::string plain;
  int depth = 0;
  for (const char letter : name) {
    const bool inOperator = depth == 0 && (plain.ends_with("operator") || plain.ends_with('<'));
    if (letter == '<' && !inOperator)
      ++depth;
    else if (letter == '>' && depth > 0)
      --depth;
    else if (depth == 0)
      plain += letter;
  }
  return plain;
}

/// A pattern is a name or a glob. It may leave out template arguments and leading scopes.
inline bool matchesKernel(const std::string& pattern, const std::string& name, Language language) {
  const int flags = language == Language::Fortran ? FNM_CASEFOLD : 0;
  for (const std::string& spelling : {withoutTemplateArguments(name), name}) {
    if (pattern == "::" + spelling) return true;
    for (std::size_t start = 0;; start += 2) {
      const char* tail = spelling.c_str() + start;
      if (pattern == tail || fnmatch(pattern.c_str(), tail, flags) == 0) return true;
      start = spelling.find("::", start);
      if (start == std::string::npos || start > spelling.find('<')) break;
    }
  }
  return false;
}

} // namespace loopswap::embed
