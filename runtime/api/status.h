// Where exceptions become the C interface's status codes.
#pragma once

#include "loopswap/loopswap.h"
#include "runtime/engine/engine.h"

namespace loopswap::api {

struct Failure : std::runtime_error {
  Failure(loopswap_status status, const std::string& message)
      : std::runtime_error(message), status(status) {}
  loopswap_status status;
};

/// Runs the body of a C function, and keeps the message of whatever it throws.
loopswap_status attempt(const std::function<void()>& body) noexcept;

/// Does nothing if the mode is off. Throws Failure if the service has stopped.
void withEngine(const std::function<void(engine::Engine&)>& action);

} // namespace loopswap::api
