// Where exceptions become the C interface's status codes.
#pragma once

#include "loopswap/loopswap.h"

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace loopswap::api {

struct StatusError : std::runtime_error {
  StatusError(loopswap_status status, const std::string& message)
      : std::runtime_error(message), status(status) {}
  loopswap_status status;
};

inline void require(bool holds, const char* otherwise) {
  if (!holds) throw StatusError(LOOPSWAP_BAD_ARGUMENT, otherwise);
}

/// Runs the body of a C function, and keeps the message of whatever it throws.
loopswap_status attempt(const std::function<void()>& body) noexcept;

/// Up to a dozen of them, between commas.
std::string listed(const std::vector<std::string>& names);

} // namespace loopswap::api
