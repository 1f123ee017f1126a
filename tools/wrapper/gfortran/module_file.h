// Reading the module files of gfortran 8 to 14.
//
// Distributions build their MPI with gfortran, whose module files flang cannot read. The two
// compilers call most procedures in the same way, so the libraries themselves can be used. This
// folder reads such a module, writes its declarations as Fortran for flang (translate_module.h),
// and gives the module's own procedures the names that gfortran gave them (rename_plugin.cpp).
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace loopswap::gfortran {

/// Zero stands for no symbol.
using SymbolId = std::int64_t;

struct Type {
  /// As gfortran spells it: INTEGER, CHARACTER, DERIVED, ASSUMED and so on.
  std::string category;
  std::int64_t kind = 0;
  SymbolId derived = 0;
  /// Of a string, if it is constant.
  std::optional<std::int64_t> length;
};

/// A bound is absent unless it is constant.
struct Bounds {
  std::optional<std::int64_t> lower;
  std::optional<std::int64_t> upper;
};

/// A scalar of an intrinsic type, or a structure of such.
struct Constant {
  Type type;
  /// An integer, 0 or 1, a real as "0.MANTISSA@EXPONENT" in base 16, or a string with escapes.
  std::string text;
  std::vector<Constant> components;
};

/// Anything with a name, a dummy argument or a component too.
struct Symbol {
  std::string name;
  /// The module that defines it.
  std::string module;
  std::string bindingLabel;
  /// VARIABLE, PARAMETER, PROCEDURE, DERIVED and so on.
  std::string flavor;
  std::string intent;
  std::set<std::string> attributes;
  /// The module holds its code, rather than an interface to it.
  bool isModuleProcedure = false;
  bool hasInterface = false;
  /// An argument that takes any type, kind and rank.
  bool isUnchecked = false;
  bool isPrivateComponent = false;
  bool hasDefaultValue = false;
  Type type;
  std::vector<Bounds> dimensions;
  /// An array or coarray that is passed or stored with a descriptor.
  bool hasDescriptor = false;
  std::optional<Constant> value;
  std::vector<Symbol> components;
  std::vector<SymbolId> arguments;
  SymbolId result = 0;
  SymbolId nextInCommon = 0;
};

struct Generic {
  /// A name, "operator(==)" or "assignment(=)".
  std::string name;
  std::vector<SymbolId> specifics;
};

struct CommonBlock {
  std::string name;
  std::string bindingLabel;
  SymbolId first = 0;
};

struct ModuleFile {
  std::map<SymbolId, Symbol> symbols;
  /// By the name under which a user of the module sees them.
  std::map<std::string, SymbolId> exports;
  std::vector<Generic> generics;
  std::vector<Generic> operators;
  std::vector<CommonBlock> commonBlocks;
};

/// True for a module of any version of gfortran.
bool isModuleFile(const std::filesystem::path& file);

/// Throws std::runtime_error if the file is damaged or has another version.
ModuleFile readModuleFile(const std::filesystem::path& file);

} // namespace loopswap::gfortran
