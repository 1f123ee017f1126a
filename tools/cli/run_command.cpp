#include "tools/cli/commands.h"
#include "tools/cli/run_program.h"
#include "tools/cli/terminal.h"
#include "tools/cli/trace_destination.h"
#include "tools/profile/append_profile.h"
#include "tools/report/read_traces.h"
#include "tools/report/write_summary.h"

#include <CLI/CLI.hpp>
#include <unistd.h>

#include <csignal>

namespace loopswap::cli {
namespace {

struct RunOptions {
  std::string trace;
  bool details = false;
  bool noProfile = false;
};

void printSummary(const std::vector<std::string>& paths, const report::SummaryOptions& options) {
  if (paths.empty()) {
    printMessage("no trace was written. Either LOOPSWAP_MODE is off, or the program was not built "
                 "with 'loopswap cc --kernel NAME' or '--auto', or no loop that can be tuned ran. "
                 "'loopswap explain FILE' says which loops can, and why the others cannot");
    return;
  }
  const report::TracedRun trace = report::readTraces(paths);
  std::ostringstream summary;
  report::writeSummary(summary, trace, options);
  for (const std::string& warning : trace.warnings) printMessage("warning: " + warning);
  std::cerr << '\n' << summary.str();
}

void pin(const std::string& schedule) {
  if (schedule.starts_with('@') && access(schedule.c_str() + 1, R_OK) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot read " + schedule.substr(1));
  setenv("LOOPSWAP_SCHEDULE", schedule.c_str(), 1);
}

ProgramEnd runAndSummarize(const std::vector<std::string>& program, const RunOptions& options) {
  const TraceDestination destination(options.trace);
  setenv("LOOPSWAP_TRACE", destination.pattern().c_str(), 1);
  std::optional<profile::Sampler> sampler;
  if (!options.noProfile) sampler.emplace();
  const ProgramEnd end = runProgram(program);
  // Nothing that goes wrong from here on may replace the program's status.
  std::signal(SIGPIPE, SIG_IGN);
  try {
    const std::vector<std::string> paths = destination.newTraces();
    if (sampler) profile::appendProfiles(sampler->finish(), paths);
    if (end.started)
      printSummary(paths, {.color = wantsColor(STDERR_FILENO),
                           .details = options.details,
                           .command = program,
                           .traces = destination.isKept() ? paths : std::vector<std::string>()});
  } catch (const std::exception& error) {
    printMessage(std::string("no summary: ") + error.what());
  }
  return end;
}

} // namespace

void addRunCommand(CLI::App& app) {
  const auto options = std::make_shared<RunOptions>();
  CLI::App& command = addCommand(app, "run", "Run a program, then print how its loops were tuned",
                                 "loopswap run --trace matmul.trace -- ./matmul 1000");
  command
      .add_option("--trace", options->trace,
                  "Keep the trace in this file; %r is the MPI rank, %p the process id")
      ->type_name("FILE")
      ->envname("LOOPSWAP_TRACE");
  command
      .add_option_function<std::string>(
          "--schedule", [](const std::string& text) { pin(text); },
          "Run this schedule, or those in @FILE, instead of searching")
      ->type_name("TEXT");
  command.add_flag("--details", options->details, "Print the whole text report, not one screen");
  command.add_flag("--no-profile", options->noProfile,
                   "Do not sample the program to find the time outside the hot loops");
  acceptProgram(command);
  command.callback([&command, options] { endLike(runAndSummarize(programOf(command), *options)); });
}

} // namespace loopswap::cli
