// How the runtime calls a compiled variant.
#pragma once

#include "protocol/embedded_region.h"

#include <cstddef>

namespace loopswap::protocol {

/// Stored objects are loaded only by a runtime with the same version.
inline constexpr std::uint32_t variantAbiVersion = 1;

inline constexpr const char* variantSymbolName = "loopswap_variant";
inline constexpr std::size_t scratchAlignment = 64;

/// Runs iterations [first, end) of a parallel loop with the calling thread's own scratch.
using ParallelBody = void (*)(void* closure, std::int64_t first, std::int64_t end,
                              void* threadScratch);

struct VariantContext {
  /// `CompiledVariant::scratchBytes`, aligned, for this call alone. Its contents do not matter.
  void* scratch;
  /// The steps to run, if the shape has any: see `ShapeDescription::stepCount`.
  std::int64_t firstStep;
  std::int64_t endStep;
  /// Covers [first, end) with calls of `body` in pieces of at least `grain`, each given
  /// `CompiledVariant::threadScratchBytes` of aligned scratch, and returns when all are done.
  void (*parallelFor)(const VariantContext* context, std::int64_t first, std::int64_t end,
                      std::int64_t grain, ParallelBody body, void* closure);
};

/// Call it only with a frame that has the shape's sizes and passes its guard. Returns the exit
/// number. Its undefined symbols are functions of libc, libm and libmvec.
using VariantEntry = std::int32_t (*)(Word* frame, const VariantContext* context);

} // namespace loopswap::protocol
