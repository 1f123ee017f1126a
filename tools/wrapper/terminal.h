#pragma once

#include <unistd.h>

#include <cstdlib>
#include <string_view>

namespace loopswap {

/// True for a terminal, unless TERM is "dumb".
inline bool canRedraw(int descriptor) {
  const char* terminal = std::getenv("TERM");
  return terminal != nullptr && std::string_view(terminal) != "dumb" && isatty(descriptor) != 0;
}

/// The same, unless NO_COLOR is set.
inline bool wantsColor(int descriptor) {
  const char* noColor = std::getenv("NO_COLOR");
  return (noColor == nullptr || *noColor == '\0') && canRedraw(descriptor);
}

} // namespace loopswap
