#include "runtime/engine/process/signal_context.h"

#include <unwind.h>

#include <csignal>
#include <cstring>

namespace loopswap::engine {
namespace {

/// While a handler runs, its signal is blocked, unless it was installed with SA_NODEFER. It may
/// have restored the default action by then, but that leaves flags which a new process lacks.
bool signalsSuggestHandler() {
  sigset_t blocked{};
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action{};
    if (sigaction(signal, nullptr, &action) != 0) continue;
    const bool wasSet = action.sa_handler != SIG_DFL || action.sa_flags != 0;
    if ((action.sa_flags & SA_NODEFER) != 0 || (wasSet && sigismember(&blocked, signal) == 1))
      return true;
  }
  return false;
}

/// False if a signal interrupted some frame, or if a frame without unwind tables hides the rest.
bool stackIsUninterrupted() {
  bool reachedOutermost = false;
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* reached) {
        int interrupted = 0;
        // The outermost frame has no return address.
        *static_cast<bool*>(reached) = _Unwind_GetIPInfo(frame, &interrupted) == 0;
        return interrupted != 0 ? _URC_END_OF_STACK : _URC_NO_REASON;
      },
      &reachedOutermost);
  return reachedOutermost;
}

} // namespace

std::uint64_t blockedSignals() noexcept {
  sigset_t blocked{};
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  std::uint64_t mask = 0;
  std::memcpy(&mask, &blocked, sizeof mask);
  return mask;
}

// Many programs keep signals blocked for good, so the mask alone would leave them untuned. The
// stack decides, but it is walked only when needed, since a coroutine's may end in garbage.
bool mayBeInSignalHandler() noexcept { return signalsSuggestHandler() && !stackIsUninterrupted(); }

} // namespace loopswap::engine
