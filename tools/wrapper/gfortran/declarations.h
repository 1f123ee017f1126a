// The Fortran declaration of one symbol of a gfortran module.
#pragma once

#include "tools/wrapper/gfortran/module_file.h"

#include <functional>
#include <stdexcept>

namespace loopswap::gfortran {

/// flang might pass or store the symbol otherwise than gfortran does. The message completes the
/// words "it needs".
struct Incompatible : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Each function gives whole lines, or throws Incompatible. Kinds are always spelt out, so that
/// options such as -fdefault-real-8 do not change them.
class Declarations {
public:
  /// `require` makes a derived type available to the declaration, or throws Incompatible.
  Declarations(const ModuleFile& module, std::function<void(const Symbol&)> require)
      : module_(module), require_(std::move(require)) {}

  [[nodiscard]] std::string ofType(const Symbol& type) const;
  [[nodiscard]] std::string ofConstant(const Symbol& constant) const;
  [[nodiscard]] std::string ofVariable(const Symbol& variable) const;
  /// An interface body, or a module procedure without statements.
  [[nodiscard]] std::string ofProcedure(const Symbol& procedure) const;
  [[nodiscard]] std::string ofExternalWithoutInterface(const Symbol& procedure) const;

private:
  [[nodiscard]] std::string spell(const Type& type) const;
  [[nodiscard]] std::string spell(const Constant& constant) const;
  [[nodiscard]] std::string withFixedSize(const Symbol& object, const std::string& extra) const;
  [[nodiscard]] std::string ofArgument(const Symbol& argument, bool isBindC) const;
  [[nodiscard]] std::string ofResult(const Symbol& function) const;

  const ModuleFile& module_;
  std::function<void(const Symbol&)> require_;
};

} // namespace loopswap::gfortran
