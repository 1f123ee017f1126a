#pragma once

#include <string>

namespace loopswap::cli {

/// True for a terminal, unless NO_COLOR is set or TERM is "dumb".
bool wantsColor(int descriptor);

/// One line on stderr, after "loopswap: ".
void printMessage(const std::string& text);

} // namespace loopswap::cli
