// Settings read the same whatever their letter case, the spaces around them, and the locale.
#pragma once

#include <cstdlib>
#include <string>
#include <string_view>

namespace loopswap {

inline std::string trimmed(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n";
  const std::size_t first = text.find_first_not_of(spaces);
  if (first == std::string_view::npos) return {};
  return std::string(text.substr(first, text.find_last_not_of(spaces) + 1 - first));
}

inline std::string lowerCase(std::string text) {
  for (char& letter : text)
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  return text;
}

/// Empty if it is not set, or the program is set-user-id.
inline std::string environmentValue(const char* name) {
  const char* value = secure_getenv(name);
  return value ? trimmed(value) : std::string();
}

} // namespace loopswap
