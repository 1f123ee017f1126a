#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace loopswap::jit {

struct Spawn {
  std::vector<std::string> arguments; ///< The first is the program's path.
  std::vector<std::string> environment;
  int socket = -1;               ///< Becomes protocol::workerSocket; no other is inherited.
  std::string log = "/dev/null"; ///< Gets standard output and error.
};

/// Starts a process in a session of its own that is not a child of this one, so the application
/// gets no SIGCHLD and its `wait` calls never see it. Throws std::system_error.
pid_t spawnDetached(const Spawn& spawn);

} // namespace loopswap::jit
