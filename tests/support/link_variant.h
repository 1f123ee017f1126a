#pragma once

#include "tools/opt/link_code.h"

namespace loopswap::test {

using opt::linkVariant;

} // namespace loopswap::test
