#pragma once

#include "protocol/variant_entry.h"

#include <string>

namespace loopswap::test {

/// Loads an object into this process, for good.
protocol::VariantEntry linkVariant(const std::string& object);

} // namespace loopswap::test
