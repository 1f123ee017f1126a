#include "tools/opt/options.h"

#include "passes/tree/error.h"
#include "tools/opt/targets.h"
#include "tools/opt/views.h"

#include <CLI/CLI.hpp>

namespace loopswap::opt {
namespace {

constexpr const char* footer = R"(Examples:
  loopswap-opt nest.tree --schedule 'tile(i, 8)' --stop-after schedule --print loops
  loopswap-opt kernel.ll --size n=100 --print-after all --verify-each --time-passes

A file of tree text may hold several cases. Each starts with a line
  // CASE name: options
and runs with its options added to those of the command line. What comes before the first case
starts each of them, and a case with no text has that of the case before it. In a file of IR, each
function is a case.

The exit status is 1 if a case failed, and 2 if the command line or the file is wrong.)";

void addInputOptions(CLI::App& app, Options& options) {
  const auto repeated = [&](const char* name, std::vector<std::string>& values, const char* form,
                            const char* help) {
    app.add_option(name, values, help)->type_name(form)->allow_extra_args(false)->take_all();
  };
  app.add_option("file", options.file, "Tree text, or LLVM IR as text or bitcode; - reads stdin");
  app.option_defaults()->group("The call (an INPUT is a name or a number)");
  app.add_option("--function", options.function, "Take only this function of the IR");
  app.add_flag("--as-regions", options.asRegions,
               "Functions take the outputs last and return the exit number");
  repeated("--size", options.sizes, "INPUT=N", "Fold an integer argument of the IR");
  repeated("--bound", options.bounds, "INPUT=N", "Keep one as a parameter, typically N");
  repeated("--data", options.data, "INPUT=X", "The value of any other number; 0 by default");
  repeated("--overlap", options.overlaps, "INPUT=INPUT+BYTES",
           "Put one pointer near another; all others are far apart");
  repeated("--read-only", options.readOnly, "INPUT", "With --check-values, fault on writes to it");
  app.add_flag("--fast-math", options.fastMath, "Allow floating-point arithmetic to be reordered");
  app.add_flag("--as-run", options.isRun, "Take a tree for that of a run of nests");
}

void addPassOptions(CLI::App& app, Options& options) {
  app.option_defaults()->group("The passes (the name of a group stands for its passes)");
  app.add_flag("--list-passes", options.listPasses, "List the groups and their passes");
  app.add_option("--passes", options.passes, "Run these, or none; by default, all that apply")
      ->type_name("PASS,...");
  app.add_option("--stop-after", options.stopAfter, "Run no pass after this")->type_name("PASS");
  app.add_option("--schedule", options.schedule, "The schedule to apply; by default, original");
  app.add_option("--target", options.target, "The processor to lower for: " + targetNames());
}

void addOutputOptions(CLI::App& app, Options& options) {
  app.option_defaults()->group("Output and checks");
  app.add_option("--print", options.print, "What to print: " + viewNames())->type_name("VIEW,...");
  app.add_option("--print-after", options.printAfter,
                 "Print after these passes, or after all, instead of at the end")
      ->type_name("PASS,...");
  app.add_flag("--verify-each", options.verifyEach, "Verify the program after each pass");
  app.add_flag("--time-passes", options.timePasses, "Print the time of each pass to stderr");
  app.add_flag("--check-values", options.checkValues,
               "Run the input and the result on this machine, and compare what they leave");
  app.add_option("--integers-below", options.integerLimit,
                 "With --check-values, the limit of the integers in arrays; 97 by default")
      ->check(CLI::PositiveNumber);
  app.add_flag("--expect-error", options.expectError,
               "Print the refusal or the error in the input, and fail if there is none");
}

} // namespace

std::optional<Options> parseOptions(std::vector<std::string> arguments,
                                    const std::string& caseOptions) {
  Options options;
  CLI::App app("Runs passes of loopswap's compiler on tree text or LLVM IR.", "loopswap-opt");
  app.option_defaults()->take_last();
  addInputOptions(app, options);
  addPassOptions(app, options);
  addOutputOptions(app, options);
  app.footer(footer);
  for (std::string& word : CLI::detail::split_up(caseOptions)) arguments.push_back(std::move(word));
  try {
    // CLI11 takes a vector from its end.
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    std::cout << app.help();
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw Error(Error::Kind::BadInput, error.what());
  }
  if (options.file.empty() && !options.listPasses)
    throw Error(Error::Kind::BadInput, "no file is named; see 'loopswap-opt --help'");
  return options;
}

std::vector<std::string> splitList(const std::string& list) {
  return list.empty() ? std::vector<std::string>() : CLI::detail::split(list, ',');
}

} // namespace loopswap::opt
