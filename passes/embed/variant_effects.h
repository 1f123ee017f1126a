// What a region's variants may do to the host's memory, in terms that LLVM's alias analysis knows.
#pragma once

#include "passes/embed/region.h"

namespace loopswap::embed {

struct VariantEffects {
  struct WrittenObject {
    /// The input that points into the object. None if the pointer comes from memory.
    std::optional<unsigned> input;
    llvm::AAMDNodes aliasFacts;
    bool operator==(const WrittenObject&) const = default;
  };

  std::vector<WrittenObject> writes;
  /// It reads through a pointer that the host does not pass.
  bool readsElsewhere = false;
  bool setsErrno = false;
  /// A pointer that it is given may be left in memory, in an output or in an integer.
  bool captures = false;
};

VariantEffects effectsOfVariants(const RegionCopy& region);

} // namespace loopswap::embed
