// Notices seccomp filters, which may end the process for starting a thread or a worker.
#pragma once

#include "runtime/support/read_text.h"

#include <sys/prctl.h>

#include <charconv>

namespace loopswap::engine {

/// How many seccomp filters the calling thread has, or 1 if the kernel tells only that it has some.
inline int systemCallFilterCount() {
  if (prctl(PR_GET_SECCOMP) <= 0) return 0;
  constexpr std::string_view field = "\nSeccomp_filters:\t";
  const std::string status = readText("/proc/thread-self/status");
  int count = 1;
  if (const std::size_t place = status.find(field); place != std::string::npos)
    std::from_chars(&status[place + field.size()], status.data() + status.size(), count);
  return count;
}

} // namespace loopswap::engine
