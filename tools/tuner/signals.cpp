#include "tools/tuner/signals.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>

#include <array>
#include <csetjmp>
#include <csignal>

namespace loopswap::tuner {

std::atomic<int> stopSignal = 0;
std::atomic<bool> stopRequested = false;

namespace {

thread_local sigjmp_buf* recoveryPoint = nullptr;
thread_local bool mayStop = false;

void onFault(int signal) {
  if (recoveryPoint) siglongjmp(*recoveryPoint, static_cast<int>(Ending::Faulted));
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void onLimit(int /*signal*/) {
  if (recoveryPoint && mayStop) siglongjmp(*recoveryPoint, static_cast<int>(Ending::Stopped));
}

void onStop(int signal) {
  stopSignal = signal;
  stopRequested = true;
  onLimit(signal);
}

void handle(std::initializer_list<int> signals, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_ONSTACK | SA_NODEFER | SA_RESTART;
  for (const int signal : signals) sigaction(signal, &action, nullptr);
}

void setLimit(double ns) {
  const auto microseconds = static_cast<long>(ns / 1e3);
  const itimerval limit{.it_value = {microseconds / 1'000'000, microseconds % 1'000'000}};
  setitimer(ITIMER_PROF, &limit, nullptr);
}

} // namespace

void handleSignals() {
  static std::array<char, 1 << 17> stack;
  const stack_t alternate{.ss_sp = stack.data(), .ss_size = stack.size()};
  sigaltstack(&alternate, nullptr);
  handle({SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP}, onFault);
  handle({SIGPROF}, onLimit);
  handle({SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGPIPE}, onStop);
  std::signal(SIGXFSZ, SIG_IGN);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  // A core file would hold the application's data.
  const rlimit noCore{0, 0};
  setrlimit(RLIMIT_CORE, &noCore);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

Ending runProtected(const std::function<void()>& work, double limitNs) {
  sigjmp_buf here;
  volatile Ending ending = Ending::Returned;
  mayStop = limitNs > 0;
  if (mayStop) setLimit(limitNs);
  switch (sigsetjmp(here, 0)) {
  case 0:
    recoveryPoint = &here;
    work();
    break;
  case static_cast<int>(Ending::Faulted): ending = Ending::Faulted; break;
  default: ending = Ending::Stopped;
  }
  recoveryPoint = nullptr;
  if (mayStop) setLimit(0);
  return ending;
}

} // namespace loopswap::tuner
