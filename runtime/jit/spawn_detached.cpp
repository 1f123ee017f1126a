#include "runtime/jit/spawn_detached.h"

#include "protocol/wire.h"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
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
      : arguments(nullTerminated(spawn.arguments)), environment(nullTerminated(spawn.environment)),
        log(spawn.log.c_str()), socket(socket) {
    sigset_t signals;
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  }
  ~Launch() { posix_spawnattr_destroy(&attributes); }
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;

  std::vector<char*> arguments;
  std::vector<char*> environment;
  const char* log;
  int socket;
  posix_spawnattr_t attributes{};
  pid_t process = 0;
  int error = 0;
};

/// The copy stays open across `exec`.
bool duplicate(long descriptor, int number) {
  return (descriptor == number ? syscall(SYS_fcntl, descriptor, F_SETFD, 0)
                               : syscall(SYS_dup3, descriptor, number, 0)) >= 0;
}

bool openAs(int number, const char* path, int flags) {
  // Opening a FIFO must not wait for its other end.
  const long file = syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NONBLOCK, 0600);
  return file >= 0 && duplicate(file, number);
}

void closeFrom(int first) {
  if (syscall(SYS_close_range, first, ~0U, 0) == 0) return;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  for (rlim_t descriptor = first; descriptor < limit.rlim_cur; ++descriptor)
    syscall(SYS_close, descriptor);
}

/// The go-between has a table of descriptors of its own, which the worker inherits. File actions of
/// `posix_spawn` would use the application's heap. These are raw system calls, since a sanitizer
/// would take the library's wrappers for changes to the application's table.
bool arrangeDescriptors(const Launch& launch) {
  if (!duplicate(launch.socket, protocol::workerSocket)) return false;
  closeFrom(protocol::workerSocket + 1);
  return openAs(STDIN_FILENO, "/dev/null", O_RDONLY) &&
         (openAs(STDOUT_FILENO, launch.log, O_WRONLY | O_CREAT | O_APPEND) ||
          openAs(STDOUT_FILENO, "/dev/null", O_WRONLY)) &&
         duplicate(STDOUT_FILENO, STDERR_FILENO);
}

int goBetween(void* argument) {
  Launch& launch = *static_cast<Launch*>(argument);
  launch.error =
      arrangeDescriptors(launch)
          ? posix_spawn(&launch.process, launch.arguments[0], nullptr, &launch.attributes,
                        launch.arguments.data(), launch.environment.data())
          : errno;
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
