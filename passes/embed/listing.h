// The file that `--list-regions` asks for; docs/building.md gives its format.
#pragma once

#include "passes/embed/find_nests.h"
#include "passes/embed/region.h"

#include <llvm/Support/JSON.h>

namespace loopswap::embed {

class Listing {
public:
  Listing(std::string directory, llvm::Module& module);

  /// Call before the region's dispatch is inserted.
  void add(const Region& region);
  void write(const Selection& selection, const std::vector<SkippedLoop>& skipped);

private:
  std::string writeFile(const std::string& suffix, llvm::StringRef contents);

  std::string directory_;
  llvm::Module& module_;
  std::string source_;
  llvm::json::Array regions_;
};

} // namespace loopswap::embed
