#pragma once

#include "passes/lower/variant_layout.h"

namespace loopswap {

/// Adds the variant's entry to the layout's module, and a function for its check and for each
/// parallel loop.
void emitVariant(const VariantLayout& layout);

} // namespace loopswap
