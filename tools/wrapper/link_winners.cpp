#include "tools/wrapper/link_winners.h"

#include "tools/wrapper/installation.h"
#include "tools/wrapper/process.h"

#include <iostream>

namespace loopswap::wrapper {
namespace {

bool succeeds(const std::vector<std::string>& command) {
  const ProcessResult outcome = runProcess(command, "");
  std::cerr << outcome.diagnostics;
  return outcome.status == 0;
}

} // namespace

std::optional<std::vector<std::string>>
compileWinners(const CommandLine& line, const std::string& clang, const std::string& directory) {
  const std::string table = directory + "/table";
  if (!succeeds({requirePart(Part::Tuner), "build", line.winners, line.output, directory,
                 requirePart(Part::Worker)}) ||
      !succeeds({clang, "-c", "-fPIC", "-fvisibility=hidden", table + ".c", "-o", table + ".o"}))
    return std::nullopt;

  std::vector<std::string> inputs{table + ".o"};
  for (int number = 0;; ++number) {
    const std::string object = directory + "/" + std::to_string(number) + ".o";
    if (!std::filesystem::exists(object)) break;
    inputs.push_back(object);
  }
  // Regions refer to the dispatcher weakly, which alone would not take it out of its archive.
  inputs.insert(inputs.end(), {"--push-state", "--whole-archive", requirePart(Part::Winners),
                               "--no-whole-archive", "--as-needed", "-lm", "--pop-state"});
  return inputs;
}

} // namespace loopswap::wrapper
