// The one service of the process, from the library's loading to the process's exit.
#pragma once

#include "runtime/engine/service.h"

namespace loopswap::api {

/// Null if the mode is off, or the service could not start.
engine::Service* service();

/// Starts again with one setting changed. Throws Failure.
void reconfigure(const std::string& name, const std::string& value);

} // namespace loopswap::api
