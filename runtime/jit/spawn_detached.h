#pragma once

#include "runtime/support/descriptor.h"

#include <sys/types.h>

#include <string>
#include <vector>

namespace loopswap::jit {

struct Spawn {
  std::vector<std::string> arguments; ///< The first is the program's path.
  std::vector<std::string> environment;
  std::string log = "/dev/null"; ///< Gets standard output and error, if it can be opened.
};

struct Spawned {
  pid_t process = 0;
  /// Its other end is the process's protocol::workerSocket. No other descriptor is inherited.
  Descriptor socket;
};

/// Starts a process in a session of its own that is not a child of this one, so the application
/// gets no SIGCHLD and its `wait` calls never see it. Throws std::system_error.
Spawned spawnDetached(const Spawn& spawn);

} // namespace loopswap::jit
