// This folder holds the functions that libloopswap exports: those of include/loopswap/loopswap.h,
// and the two that a region's dispatch calls. They check their arguments, reach the engine through
// `withEngine`, and turn every exception into a status (status.h). This header gives them the one
// service of the process, which lives from the library's loading to the process's exit.
#pragma once

#include "runtime/engine/service/service.h"

namespace loopswap::api {

/// Null if the mode is off, or the service could not start.
engine::Service* service();

/// Does nothing if the mode is off. Throws StatusError if the service has stopped.
void withEngine(const std::function<void(engine::Engine&)>& action);

/// The worker program that the settings choose.
std::filesystem::path workerProgram();

/// Starts again with one setting changed. Throws StatusError.
void reconfigure(const std::string& name, const std::string& value);

} // namespace loopswap::api
