// What the variables and options that name a file or a folder have in common.
#pragma once

#include "runtime/support/text.h"

namespace loopswap {

/// Whether a value says that no file is wanted. A file of such a name is written `./none`.
inline bool meansNoPath(std::string_view value) {
  const std::string word = lowerCase(trimmed(value));
  return word == "off" || word == "none" || word == "0" || word == "no" || word == "false";
}

/// A trace's pattern that stands for exactly this path.
inline std::string withPercentEscaped(const std::string& path) {
  std::string escaped;
  for (const char character : path) escaped.append(character == '%' ? 2 : 1, character);
  return escaped;
}

} // namespace loopswap
