#pragma once

#include "runtime/keep_errno.h"

#include <csignal>
#include <cstdint>
#include <cstring>

namespace loopswap::engine {

/// Whether this thread blocks a signal that has a handler, as it does while that handler runs.
inline bool mayBeInSignalHandler() noexcept {
  [[gnu::tls_model("initial-exec")]] static thread_local std::uint64_t harmlessMask = 0;
  sigset_t blocked{};
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  std::uint64_t mask = 0;
  std::memcpy(&mask, &blocked, sizeof mask);
  if (mask == harmlessMask) return false;
  const KeepErrno keep;
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action{};
    if (sigismember(&blocked, signal) == 1 && sigaction(signal, nullptr, &action) == 0 &&
        action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN)
      return true;
  }
  harmlessMask = mask;
  return false;
}

} // namespace loopswap::engine
