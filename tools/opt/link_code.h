// Loads code into this process, for good.
#pragma once

#include "protocol/variant_entry.h"

#include <span>
#include <string>

namespace loopswap::opt {

protocol::VariantEntry linkVariant(const std::string& object);

/// Compiles a region's IR as it stands, with no optimization, behind the entry of a variant.
protocol::VariantEntry linkRegion(std::span<const std::uint8_t> bitcode);

} // namespace loopswap::opt
