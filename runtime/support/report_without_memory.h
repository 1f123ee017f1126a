#pragma once

#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <tuple>

namespace loopswap {

/// Writes "loopswap: EVENT: REASON" to descriptor 2. Unlike `dprintf`, it allocates nothing.
inline void reportWithoutMemory(const char* event, const char* reason) {
  std::array<char, 512> line{};
  std::snprintf(line.data(), line.size() - 1, "loopswap: %s: %s", event, reason);
  const std::size_t length = std::strlen(line.data());
  line[length] = '\n';
  std::ignore = write(STDERR_FILENO, line.data(), length + 1);
}

} // namespace loopswap
