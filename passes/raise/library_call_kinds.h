// The library functions that a region may call although they do more than give one real for some
// reals. The plugin accepts these calls, and raising expands them, so both are built with this.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace llvm {
class CallBase;
} // namespace llvm

namespace loopswap {

/// `modf`, `frexp` and `sincos` count only as LLVM's intrinsics, which return both results.
enum class LibraryCallKind : std::uint8_t {
  ComplexProduct,
  ComplexQuotient,
  ComplexMagnitude,
  Sincos,
  Modf,
  Frexp,
  Ldexp,
  Lround,
  Lrint,
};

struct LibraryCall {
  LibraryCallKind kind;
  /// The function that the call reaches, or that an intrinsic stands for.
  std::string symbol;
};

/// Empty for any other function, and for any types but `float` and `double` as x86-64 passes them.
std::optional<LibraryCall> libraryCallOf(const llvm::CallBase& call);

} // namespace loopswap
