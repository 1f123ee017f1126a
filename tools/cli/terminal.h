#pragma once

#include "tools/wrapper/terminal.h"

#include <string>

namespace loopswap::cli {

/// One line on stderr, after "loopswap: ".
void printMessage(const std::string& text);

} // namespace loopswap::cli
