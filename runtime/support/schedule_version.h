// A text of schedules may begin with the line `version N`. Without one, it is of version 1.
#pragma once

#include "runtime/support/text.h"

#include <stdexcept>

namespace loopswap {

/// Blanks that line, so that the rest keeps its lines and columns. Throws std::invalid_argument if
/// the version is any other than 1.
inline std::string withoutVersionLine(std::string text) {
  constexpr std::string_view keyword = "version";
  constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";
  std::size_t start = text.starts_with(byteOrderMark) ? byteOrderMark.size() : 0;
  while ((start = text.find_first_not_of(" \t\r\n", start)) != text.npos && text[start] == '#')
    start = text.find_first_of("\r\n", start);
  if (start == text.npos) return text;
  const std::string line = text.substr(start, text.find_first_of("#\r\n", start) - start);
  if (lowerCase(line.substr(0, line.find_first_of(" \t"))) != keyword) return text;
  const std::string version = trimmed(line.substr(keyword.size()));
  if (version != "1")
    throw std::invalid_argument("the schedules are of version '" + version +
                                "', but this loopswap reads only version 1");
  return text.replace(start, line.size(), line.size(), ' ');
}

} // namespace loopswap
