#pragma once

#include <csignal>
#include <initializer_list>

namespace loopswap {

/// Blocks signals on this thread for a while, and so in the threads that it starts meanwhile.
class SignalsBlocked {
public:
  explicit SignalsBlocked(std::initializer_list<int> exceptions = {}) {
    sigset_t all;
    sigfillset(&all);
    for (const int signal : exceptions) sigdelset(&all, signal);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;

private:
  sigset_t before_{};
};

} // namespace loopswap
