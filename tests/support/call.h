#pragma once

#include "tools/opt/synthetic_call.h"

namespace loopswap::test {

using Setup = opt::CallSetup;

} // namespace loopswap::test
