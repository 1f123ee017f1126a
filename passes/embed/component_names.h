// Flang names no value after a component of a derived type, or after a field of an array's
// descriptor. Their names follow from the offset, and from the tables that it writes for its
// runtime library.
#pragma once

#include <string>

namespace llvm {
class Value;
}

namespace loopswap::embed {

struct Component {
  llvm::Value* object = nullptr; ///< Null if the address is in no known Fortran type.
  /// "field.density.extent1". It is empty for the address in a descriptor.
  std::string path;
};

/// The innermost component at an address.
Component componentAt(llvm::Value& address);

} // namespace loopswap::embed
