#include "runtime/jit/spawn_detached.h"

#include "protocol/wire.h"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

namespace loopswap::jit {
namespace {

std::vector<char*> nullTerminated(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

struct Launch {
  Launch(const Spawn& spawn, int socket)
      : arguments(nullTerminated(spawn.arguments)), environment(nullTerminated(spawn.environment)) {
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, socket, protocol::workerSocket);
    posix_spawn_file_actions_addclosefrom_np(&files, protocol::workerSocket + 1);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, spawn.log.c_str(),
                                     O_WRONLY | O_CREAT | O_APPEND, 0600);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);

    sigset_t signals;
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  }
  ~Launch() {
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
  }
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;

  std::vector<char*> arguments;
  std::vector<char*> environment;
  posix_spawn_file_actions_t files{};
  posix_spawnattr_t attributes{};
  pid_t process = 0;
  int error = 0;
};

int goBetween(void* argument) {
  Launch& launch = *static_cast<Launch*>(argument);
  launch.error =
      posix_spawn(&launch.process, launch.arguments[0], &launch.files, &launch.attributes,
                  launch.arguments.data(), launch.environment.data());
  return 0;
}

} // namespace

// An application built with ThreadSanitizer replaces `clone`, and takes every call for a fork.
extern "C" int __clone(int (*body)(void*), void* stack, int flags, void* argument, ...);

Spawned spawnDetached(const Spawn& spawn) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw std::system_error(errno, std::generic_category());
  Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);
  // A go-between starts the worker and ends, leaving it an orphan. It shares this memory while this
  // thread is suspended, so nothing is copied. It has no exit signal, which hides it from `wait`.
  Launch launch(spawn, theirs.get());
  std::vector<std::max_align_t> stack(8192);
  const pid_t child =
      __clone(goBetween, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, &launch);
  if (child < 0) throw std::system_error(errno, std::generic_category());
  waitpid(child, nullptr, __WCLONE);
  if (launch.error != 0) throw std::system_error(launch.error, std::generic_category());
  return {launch.process, std::move(ours)};
}

} // namespace loopswap::jit
