// From a finished tree to machine code. Lowering decides nothing: the tree says what is unrolled,
// what is a vector and what lives in registers.
#pragma once

#include "passes/tree/target.h"
#include "passes/tree/tree.h"

namespace loopswap {

const Target& hostTarget();
/// Lets one machine test the code for both kinds of x86 processor.
Target hostTargetWithoutAvx512();

enum class CodeForm : std::uint8_t { Object, Assembly, LlvmIr };

struct LoweredCode {
  /// Defines the function that protocol/variant_entry.h describes.
  std::string bytes;
  std::uint64_t scratchBytes = 0;
  std::uint64_t threadScratchBytes = 0;
};

/// The tree may have no Local: see `assignStorage`. With `sourceFile`, there is a line table.
LoweredCode lower(const Tree& tree, const Target& target, CodeForm form = CodeForm::Object,
                  const std::string& kernel = {}, const std::string& sourceFile = {});

} // namespace loopswap
