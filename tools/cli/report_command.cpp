#include "tools/cli/commands.h"
#include "tools/cli/terminal.h"
#include "tools/report/compare_runs.h"
#include "tools/report/read_traces.h"
#include "tools/report/report_json.h"
#include "tools/report/write_csv.h"
#include "tools/report/write_html.h"
#include "tools/report/write_perfetto.h"
#include "tools/report/write_text.h"

#include <CLI/CLI.hpp>
#include <unistd.h>

#include <filesystem>

namespace loopswap::cli {
namespace {

struct ReportOptions {
  std::vector<std::string> traces;
  std::vector<std::string> baseline;
  std::vector<std::string> sourceDirectories;
  std::string format;
  std::string output;
  std::string sort = "time";
  std::size_t top = report::TextOptions().top;
};

std::string formatForName(const std::string& output) {
  const std::string name = CLI::detail::to_lower(output);
  if (name.ends_with(".htm")) return "html";
  for (const char* format : {"json", "csv", "html", "perfetto"})
    if (name.ends_with(std::string(".") + format)) return format;
  return "text";
}

report::TracedRun read(const std::vector<std::string>& paths, const std::string& format) {
  const std::size_t sampleLimit = format == "perfetto" ? report::everySample
                                  : format == "html"   ? report::htmlSampleLimit / paths.size() + 1
                                                       : 0;
  report::TracedRun trace = report::readTraces(paths, sampleLimit);
  for (const std::string& warning : trace.warnings) printMessage("warning: " + warning);
  return trace;
}

void writeReport(std::ostream& out, const report::TracedRun& trace, const ReportOptions& options,
                 bool color) {
  if (options.format == "json") return report::writeJson(out, trace);
  if (options.format == "csv") return report::writeCsv(out, trace);
  if (options.format == "html") return report::writeHtml(out, trace, options.sourceDirectories);
  if (options.format == "perfetto") return report::writePerfetto(out, trace);
  const auto order =
      options.sort == "saved" ? report::LoopOrder::ByTimeSaved : report::LoopOrder::ByTime;
  report::writeText(out, trace, {.color = color, .top = options.top, .order = order});
}

void writeComparison(std::ostream& out, const report::TracedRun& before,
                     const report::TracedRun& after, const std::string& format, bool color) {
  if (format == "json") return report::compareAsJson(out, before, after);
  if (format == "csv") return report::compareAsCsv(out, before, after);
  report::compareAsText(out, before, after, color);
}

void check(const ReportOptions& options) {
  if (!options.baseline.empty() && (options.format == "html" || options.format == "perfetto"))
    throw CLI::ValidationError("--baseline", "a comparison is text, json or csv");
  std::error_code ignored;
  for (const auto* inputs : {&options.traces, &options.baseline})
    for (const std::string& input : *inputs)
      if (std::filesystem::equivalent(input, options.output, ignored))
        throw CLI::ValidationError("--output", "the report would overwrite the trace " + input);
}

void makeReport(ReportOptions options) {
  if (options.format.empty()) options.format = formatForName(options.output);
  check(options);
  // Read first, so that a bad trace does not cost an earlier report.
  const report::TracedRun trace = read(options.traces, options.format);
  std::optional<report::TracedRun> baseline;
  if (!options.baseline.empty()) baseline = read(options.baseline, options.format);

  const bool toFile = !options.output.empty() && options.output != "-";
  std::ofstream file;
  if (toFile) file.open(options.output);
  std::ostream& out = toFile ? file : std::cout;
  const bool color = !toFile && wantsColor(STDOUT_FILENO);
  if (out && baseline)
    writeComparison(out, *baseline, trace, options.format, color);
  else if (out)
    writeReport(out, trace, options, color);
  if (!out.flush())
    throw std::system_error(errno, std::generic_category(),
                            "cannot write " + (toFile ? options.output : "the report"));
}

} // namespace

void addReportCommand(CLI::App& app) {
  const auto options = std::make_shared<ReportOptions>();
  CLI::App& command = addCommand(app, "report", "Turn a trace into a report, or compare two runs",
                                 "loopswap report matmul.trace -o matmul.html");
  command.add_option("trace", options->traces, "The trace; those of several ranks are merged")
      ->type_name("FILE")
      ->required();
  command.add_option("--format", options->format, "Default: by the output's extension, else text")
      ->type_name("")
      ->transform(CLI::IsMember({"text", "json", "csv", "html", "perfetto"}, CLI::ignore_case));
  command.add_option("-o,--output", options->output, "Default: standard output")
      ->type_name("FILE")
      ->check(outputFile());
  command
      .add_option("--baseline", options->baseline, "Compare with the run that left these traces")
      ->type_name("FILE");
  command
      .add_option("--top", options->top, "How many loops and shapes the text shows (default: 10)")
      ->type_name("N")
      ->check(CLI::Range(1, INT_MAX).description(""));
  command.add_option("--sort", options->sort, "What the text puts first (default: time)")
      ->type_name("")
      ->transform(CLI::IsMember({"time", "saved"}, CLI::ignore_case));
  command
      .add_option("--source-dir", options->sourceDirectories, "Where html also looks for sources")
      ->type_name("DIR")
      ->allow_extra_args(false)
      ->check(CLI::Validator(CLI::ExistingDirectory).description(""));
  command.callback([options] { makeReport(*options); });
}

} // namespace loopswap::cli
