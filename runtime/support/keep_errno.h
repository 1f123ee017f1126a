#pragma once

#include <cerrno>

namespace loopswap {

/// Gives the application its errno back at the end of a scope.
class KeepErrno {
public:
  KeepErrno() = default;
  ~KeepErrno() { errno = saved_; }
  KeepErrno(const KeepErrno&) = delete;
  KeepErrno& operator=(const KeepErrno&) = delete;

private:
  int saved_ = errno;
};

} // namespace loopswap
