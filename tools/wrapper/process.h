// Running the compiler in a way that can be repeated.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace loopswap::wrapper {

struct Outcome {
  int status = 0; ///< As a shell reports it.
  std::string diagnostics;
};

/// Collects the command's standard error. Without `input`, it reads our standard input.
/// Throws std::system_error if the command cannot be started.
Outcome runProcess(const std::vector<std::string>& command,
                   const std::optional<std::string>& input);

} // namespace loopswap::wrapper
