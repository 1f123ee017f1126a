#include "runtime/capture/recorder.h"
#include "runtime/store/store.h"
#include "tools/cli/commands.h"
#include "tools/cli/list_regions.h"
#include "tools/cli/run_program.h"
#include "tools/cli/terminal.h"
#include "tools/cli/trace_destination.h"
#include "tools/report/text_table.h"
#include "tools/wrapper/installation.h"
#include "tools/wrapper/temporary_directory.h"

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

namespace loopswap::cli {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr std::size_t longestSweep = 256;

struct TuneOptions {
  double budget = 60;
  bool details = false;
  std::string output;
  std::string file;
  std::vector<std::string> kernels;
  std::vector<std::string> sizes;
  /// The program, or with a file the compiler's flags.
  std::vector<std::string> tail;
};

class TuneUsage : public CLI::Formatter {
public:
  std::string make_usage(const CLI::App* /*app*/, std::string name) const override {
    return fmt::format("Usage: {0} [OPTIONS] -- PROGRAM [ARGUMENT]...\n"
                       "   or: {0} [OPTIONS] FILE [-- COMPILER FLAGS]\n",
                       name);
  }
};

/// Every combination of the settings.
Json sweepOf(const std::vector<std::string>& settings) {
  Json sweep = Json::array({Json::object()});
  for (const std::string& text : settings) {
    const std::optional<SizeSetting> setting = parseSizeSetting(text);
    if (!setting) throw CLI::ValidationError("--set takes NAME=INTEGER,..., not '" + text + "'");
    if (sweep.size() * setting->values.size() > longestSweep)
      throw CLI::ValidationError(fmt::format("--set gives over {} combinations", longestSweep));
    Json wider = Json::array();
    for (Json& sizes : sweep)
      for (const std::int64_t value : setting->values) {
        for (const std::string& name : setting->names) sizes[name] = value;
        wider.push_back(sizes);
      }
    sweep = std::move(wider);
  }
  return sweep;
}

void check(const TuneOptions& options) {
  if (options.file.empty() && options.tail.empty()) throw CLI::RequiredError("PROGRAM or FILE");
  if (options.file.empty() && !(options.kernels.empty() && options.sizes.empty()))
    throw CLI::ValidationError("--kernel and --set are for a FILE; a program has its own");
  if (!options.file.empty() && !fs::path(options.file).has_extension())
    throw CLI::ValidationError(options.file + " is no source or bitcode; put -- before a program");
  if (!options.file.empty() && !fs::is_regular_file(options.file))
    throw CLI::ValidationError("there is no file " + options.file);
  if (std::error_code ignored;
      fs::equivalent(options.output, options.file, ignored) ||
      (options.file.empty() && fs::equivalent(options.output, options.tail.front(), ignored)))
    throw CLI::ValidationError("--output", "the winners would overwrite " + options.output);
  if (!options.output.empty()) requireWritable(options.output);
}

/// Found out before the search, since afterwards its results would be lost.
fs::path writableStore(const TuneOptions& options) {
  fs::path store = store::configuredDirectory();
  if (store.empty() && options.output.empty())
    throw std::runtime_error("the winners would be lost: set LOOPSWAP_STORE, or give --output");
  if (store.empty()) return store;
  std::error_code error;
  const mode_t mask = umask(077);
  fs::create_directories(store / "v1", error);
  umask(mask);
  if (!error && access((store / "v1").c_str(), W_OK) != 0) error = {errno, std::generic_category()};
  if (error) throw std::system_error(error, "cannot write to the store " + store.string());
  return fs::absolute(store);
}

bool askedToStop(const ProgramEnd& end) {
  return end.interrupted || end.signal == SIGINT || end.signal == SIGQUIT;
}

ProgramEnd runCapturing(const std::vector<std::string>& program, const std::string& directory) {
  setenv(capture::directoryVariable, directory.c_str(), 1);
  const ProgramEnd end = runProgram(program);
  unsetenv(capture::directoryVariable);
  if (end.started && end.status != 0 && !askedToStop(end))
    printMessage(fmt::format("warning: {} ended with status {}; tuning the calls that it made",
                             program.front(), end.status));
  return end;
}

std::string nextCommand(const TuneOptions& options, bool storeLasts) {
  if (options.file.empty() && storeLasts)
    return "loopswap run -- " + report::shellWords(options.tail);
  if (options.output.empty()) return "loopswap store list";
  return "add " + report::shellWords({"--winners", options.output}) + " to the program's build";
}

ProgramEnd runTune(const TuneOptions& options) {
  check(options);
  const Json sweep = sweepOf(options.sizes);
  const std::string tuner = wrapper::requirePart(wrapper::Part::Tuner);
  const fs::path store = writableStore(options);
  const wrapper::TemporaryDirectory scratch;
  Json request{{"budget", options.budget},
               {"output", options.output},
               {"store", store.empty() ? scratch.path() + "/store" : store.string()},
               {"store_lasts", !store.empty()},
               {"worker", wrapper::requirePart(wrapper::Part::Worker)},
               {"parallel", wrapper::findPart(wrapper::Part::Parallel).value_or("")},
               {"details", options.details},
               {"terminal", canRedraw(STDERR_FILENO)},
               {"color", wantsColor(STDERR_FILENO)}};
  ProgramEnd program;
  if (options.file.empty()) {
    program = runCapturing(options.tail, scratch.path());
    if (!program.started) return program;
    if (askedToStop(program)) {
      printMessage("interrupted before the search began");
      return program.status != 0 ? program : ProgramEnd{.status = 1};
    }
    request["captures"] = scratch.path();
  } else {
    const auto listing = listRegions(options.file, options.kernels, options.tail, scratch.path());
    if (!listing) return {.status = 1};
    request["listing"] = *listing;
    request["sweep"] = sweep;
  }
  ProgramEnd end = runProgram({tuner, "tune", request.dump()});
  if (end.status == 0)
    std::cerr << "Next: " + report::printable(nextCommand(options, !store.empty())) + "\n";
  if (end.signal != 0) printMessage(std::string("the search died: ") + strsignal(end.signal));
  // A shell's loop stops only if its command dies of the interrupt.
  end.signal = end.status == 128 + SIGINT ? SIGINT : 0;
  return end.status != 0 ? end : ProgramEnd{.status = program.status};
}

} // namespace

void addTuneCommand(CLI::App& app, std::vector<std::string> tail) {
  const auto options = std::make_shared<TuneOptions>(TuneOptions{.tail = std::move(tail)});
  CLI::App& command = addCommand(
      app, "tune", "Search widely on a program's real inputs, or on made-up data for a file",
      "loopswap tune --budget 30 -o matmul.winners -- ./matmul 1000\n"
      "  loopswap tune matmul.c --kernel matmul --set n=256,1024,4096 -- -O3 -march=native");
  command.formatter(std::make_shared<TuneUsage>());
  command.add_option("FILE", options->file, "C, C++ or Fortran source, or LLVM IR or bitcode")
      ->type_name("");
  command.add_option("--budget", options->budget, "How long to search, in all (default: 60)")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.001, 1e7).description(""));
  command.add_option("-o,--output", options->output, "Also export the winners, for cc --winners")
      ->type_name("FILE")
      ->check(outputFile());
  command.add_option("--kernel", options->kernels, "A function of FILE to tune; by default, all")
      ->type_name("NAME")
      ->allow_extra_args(false);
  command.add_option("--set", options->sizes, "Sizes for FILE, as n=256,1024 or n=m=256,1024")
      ->type_name("SIZES")
      ->allow_extra_args(false);
  command.add_flag("--details", options->details, "List every shape and every improvement");
  command.callback([options] { endLike(runTune(*options)); });
}

} // namespace loopswap::cli
