// loopswap-opt, a developer's tool that is not installed. It reads tree text or LLVM IR, runs any
// of the passes of passes/pipeline.cpp on it, and prints the result. It can also run the input and
// the result on synthetic data and compare the values. The tests in tests/lit are its inputs.
//
// A file is split into cases (cases.h), and each is run alone (run_case.h). A new pass needs
// nothing here, and something new to print is one line in views.cpp.
#include "passes/tree/error.h"
#include "tools/opt/run_case.h"
#include "tools/opt/select_passes.h"

#include <fmt/core.h>
#include <llvm/Support/PrettyStackTrace.h>

namespace loopswap::opt {
namespace {

constexpr int failureStatus = 1;
constexpr int usageStatus = 2;

void complain(const std::string& place, const std::string& message) {
  std::fflush(stdout);
  fmt::print(stderr, "loopswap-opt: {}{}\n", place, message);
}

void printTimes(const PassTimes& times) {
  double total = 0;
  for (const auto& [pass, seconds] : times) total += seconds;
  std::fflush(stdout);
  for (const auto& [pass, seconds] : times)
    fmt::print(stderr, "{:10.3f} ms {:5.1f}%  {}\n", 1e3 * seconds, 100 * seconds / total,
               pass->name);
  fmt::print(stderr, "{:10.3f} ms 100.0%  in all\n", 1e3 * total);
}

int runCommandLine(const std::vector<std::string>& arguments) {
  std::string place;
  try {
    const std::optional<Options> options = parseOptions(arguments);
    if (!options) return 0;
    if (options->listPasses) {
      fmt::print("{}", listPasses());
      return 0;
    }
    int status = 0;
    PassTimes times;
    place = options->file + ": ";
    for (const InputCase& input : readCases(*options)) {
      if (!input.name.empty()) {
        place = fmt::format("{}: case {}: ", options->file, input.name);
        fmt::print("case {}:\n", input.name);
      }
      const std::optional<Options> own = parseOptions(arguments, input.options);
      if (!own) return 0;
      const std::string failure = runCase(input, *own, times);
      if (failure.empty()) continue;
      complain(place, failure);
      status = failureStatus;
    }
    if (!times.empty()) printTimes(times);
    return status;
  } catch (const Error& error) {
    complain(place, error.what());
    return usageStatus;
  } catch (const std::exception& error) {
    complain(place, error.what());
    return failureStatus;
  }
}

} // namespace
} // namespace loopswap::opt

int main(int argc, char** argv) {
  llvm::setBugReportMsg("loopswap-opt has crashed.\n");
  llvm::EnablePrettyStackTrace();
  return loopswap::opt::runCommandLine({argv + 1, argv + argc});
}
