// Regions from a file of LLVM IR.
#pragma once

#include "passes/tree/expr.h"

namespace loopswap::opt {

struct IrArgument {
  std::string name;
  Type type = Type::I64;
  bool isPointer = false;
};

struct IrRegion {
  /// That of the function in the file.
  std::string name;
  /// In the form that the plugin embeds.
  std::vector<std::uint8_t> bitcode;
  /// Without the last one, which points to the outputs.
  std::vector<IrArgument> arguments;
  /// Some pointers lead to constant tables, whose contents raising takes from the bitcode.
  bool hasTables = false;
};

/// Whether a file holds IR, by its first bytes or its name.
bool isIr(std::string_view fileName, std::string_view contents);

/// One region for each function that the text or bitcode defines, or for `function` alone if that
/// is given. A plain function gets the outputs as one more argument, stores its result there and
/// leaves by exit 1. With `asRegions`, every function already has a region's signature, as one
/// named `loopswap.region` always has. Throws a BadInput error.
std::vector<IrRegion> readIr(const std::string& contents, const std::string& function,
                             bool asRegions);

} // namespace loopswap::opt
