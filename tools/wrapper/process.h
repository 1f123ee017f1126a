// Running the compiler in a way that can be repeated.
#pragma once

#include <cerrno>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

namespace loopswap::wrapper {

/// A shell's statuses for a command that it cannot start.
inline constexpr int notExecutableStatus = 126;
inline constexpr int notFoundStatus = 127;

struct CannotStart : std::system_error {
  CannotStart(int error, const std::string& program)
      : std::system_error(error, std::generic_category(), "cannot run " + program) {}
  [[nodiscard]] int status() const {
    return code().value() == ENOENT ? notFoundStatus : notExecutableStatus;
  }
};

struct ProcessResult {
  int status = 0; ///< As a shell reports it.
  std::string diagnostics;
};

/// Collects the command's standard error. Without `input`, it reads our standard input.
/// Throws CannotStart, or another std::system_error.
ProcessResult runProcess(const std::vector<std::string>& command,
                         const std::optional<std::string>& input);

} // namespace loopswap::wrapper
