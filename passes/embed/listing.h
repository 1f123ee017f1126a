// The file that `--list-regions` asks for; docs/formats.md gives its format.
#pragma once

#include "passes/embed/region.h"
#include "passes/embed/region_table.h"

#include <llvm/Support/JSON.h>

namespace loopswap::embed {

class ListingWriter {
public:
  ListingWriter(std::string directory, llvm::Module& module, const KernelSelection& selection);

  /// Call in the order of the regions' numbers, before the region's dispatch is inserted.
  void add(const RegionCopy& region);
  /// A region that was withdrawn is listed among the skipped loops, unless it is in another.
  void write(const RegionTable& table, std::vector<SkippedLoop> skipped);

private:
  struct ListedRegion {
    llvm::json::Object description;
    std::string bitcode;
  };

  std::string writeFile(const std::string& suffix, llvm::StringRef contents);

  std::string directory_;
  llvm::Module* module_;
  std::string source_;
  std::vector<std::string> kernels_;
  std::vector<std::string> functions_;
  std::vector<ListedRegion> regions_;
};

} // namespace loopswap::embed
