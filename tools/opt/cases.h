// An input file as the programs in it, each of which is run alone.
#pragma once

#include "tools/opt/options.h"
#include "tools/opt/read_ir.h"

#include <variant>

namespace loopswap::opt {

struct InputCase {
  /// Empty if the file holds one program and does not name it.
  std::string name;
  /// Those that follow the name in a CASE line.
  std::string options;
  /// Tree text, whose lines have the numbers that they have in the file, or a region.
  std::variant<std::string, IrRegion> program;
};

/// Reads `options.file`. Throws a BadInput error.
std::vector<InputCase> readCases(const Options& options);

} // namespace loopswap::opt
