#include "tools/cli/terminal.h"

#include "tools/report/text_table.h"

#include <iostream>

namespace loopswap::cli {

void printMessage(const std::string& text) {
  std::cerr << "loopswap: " + report::printable(text) + '\n';
}

} // namespace loopswap::cli
