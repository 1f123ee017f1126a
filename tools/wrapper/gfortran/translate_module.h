// A gfortran module as Fortran source, from which flang can make a module file of its own.
#pragma once

#include "tools/wrapper/gfortran/module_file.h"

#include <functional>

namespace loopswap::gfortran {

struct Translation {
  std::string source;
  /// All that a `use` statement can name.
  std::set<std::string> exports;
  /// Names that cannot be used, or not in all their forms, each with what it needs that the two
  /// compilers disagree on.
  std::map<std::string, std::string> incompatible;
};

/// Gives the translation of another module, or null if there can be none.
using FindTranslation = std::function<const Translation*(const std::string& name)>;

/// What the module took from others is taken from their translations, so that a program which
/// uses several of them sees each type and constant once. Throws std::exception if the module is
/// inconsistent.
Translation translateModule(const std::string& name, const ModuleFile& module,
                            const FindTranslation& findTranslation);

} // namespace loopswap::gfortran
