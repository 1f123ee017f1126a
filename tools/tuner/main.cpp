// The part of `loopswap tune` and of `--winners` that runs and compiles code. It is a program of
// its own because it loads LLVM, which the command must not.
#include "tools/report/text_table.h"
#include "tools/tuner/build_winners.h"
#include "tools/tuner/region_code.h"
#include "tools/tuner/signals.h"
#include "tools/tuner/tune.h"

#include <nlohmann/json.hpp>

#include <iostream>

int main(int argc, char** argv) {
  using namespace loopswap;
  const std::string_view command = argc > 1 ? argv[1] : "";
  if (command == "serve") tuner::serveOriginals();
  try {
    tuner::handleSignals();
    if (command == "tune" && argc == 3) return tuner::tune(nlohmann::json::parse(argv[2]));
    if (command == "build" && argc == 6) {
      tuner::buildWinners({argv[2], argv[3], argv[4], argv[5]});
      return 0;
    }
  } catch (const std::exception& error) {
    std::cerr << "loopswap: " + report::printable(error.what()) + "\n";
    return 1;
  }
  std::cerr << "loopswap-tuner is started by loopswap; see `loopswap --help`\n";
  return 2;
}
