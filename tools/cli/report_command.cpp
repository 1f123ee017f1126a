#include "tools/cli/commands.h"
#include "tools/cli/terminal.h"
#include "tools/report/read_traces.h"
#include "tools/report/report_json.h"
#include "tools/report/write_text.h"

#include <CLI/CLI.hpp>
#include <unistd.h>

namespace loopswap::cli {

void addReportCommand(CLI::App& app) {
  struct Options {
    std::vector<std::string> traces;
    std::string format = "text";
    std::string output;
  };
  const auto options = std::make_shared<Options>();
  CLI::App& command = addCommand(app, "report", "Turn a trace into a report",
                                 "loopswap report matmul.trace --format json");
  command.add_option("trace", options->traces, "The traces of one run")->required();
  command.add_option("--format", options->format)->check(CLI::IsMember({"text", "json"}));
  command.add_option("-o,--output", options->output);
  command.callback([options] {
    const report::Trace trace = report::readTraces(options->traces);
    for (const std::string& warning : trace.warnings) printMessage("warning: " + warning);
    std::ofstream file;
    if (!options->output.empty()) file.open(options->output);
    std::ostream& out = options->output.empty() ? std::cout : file;
    if (options->format == "json")
      report::writeJson(out, trace);
    else
      report::writeText(out, trace, {.reasons = true});
    if (!out.flush()) throw std::runtime_error("cannot write " + options->output);
  });
}

} // namespace loopswap::cli
