#include "tools/cli/terminal.h"

#include "tools/report/text_table.h"

#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <string_view>

namespace loopswap::cli {

bool wantsColor(int descriptor) {
  const char* noColor = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  if (noColor != nullptr && *noColor != '\0') return false;
  if (terminal == nullptr || std::string_view(terminal) == "dumb") return false;
  return isatty(descriptor) != 0;
}

void printMessage(const std::string& text) {
  std::cerr << "loopswap: " + report::printable(text) + '\n';
}

} // namespace loopswap::cli
