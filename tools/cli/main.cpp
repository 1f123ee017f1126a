#include "runtime/support/path_setting.h"
#include "tools/cli/commands.h"
#include "tools/cli/terminal.h"

#include <CLI/CLI.hpp>

namespace loopswap::cli {
namespace {

constexpr int failureStatus = 1;
constexpr int usageStatus = 2;

class ProgramUsage : public CLI::Formatter {
public:
  std::string make_usage(const CLI::App* app, std::string name) const override {
    std::string usage = Formatter::make_usage(app, std::move(name));
    return usage.insert(usage.size() - 1, " -- PROGRAM [ARGUMENT]...");
  }
};

std::string usageError(const CLI::App* app, const CLI::Error& error) {
  std::string command = app->get_name();
  while (!app->get_subcommands().empty()) {
    app = app->get_subcommands().front();
    command += " " + app->get_name();
  }
  if (dynamic_cast<const CLI::ExtrasError*>(&error) && command == "loopswap") {
    std::string names;
    for (const CLI::App* known : app->get_subcommands({}))
      if (!known->get_group().empty()) names += " " + known->get_name();
    return command + ": " + error.what() + "\nThe commands are:" + names +
           ". See 'loopswap --help'.\n";
  }
  return command + ": " + error.what() + "\nSee '" + command + " --help'.\n";
}

std::vector<std::string> takeTailOf(std::string_view command, int& argc, char** argv) {
  char** const end = argv + argc;
  char** const mark = std::find(argv, end, std::string_view("--"));
  if (mark == end || argv[1] != command) return {};
  argc = static_cast<int>(mark - argv);
  return {mark + 1, end};
}

int runCommandLine(int argc, char** argv) {
  CLI::App app("Makes the hot loops of a program faster while it runs, with the same bits out.",
               "loopswap");
  app.set_version_flag("--version", "loopswap " LOOPSWAP_VERSION);
  app.require_subcommand(0, 1);
  app.failure_message(usageError);
  addCompilerCommands(app);
  addRunCommand(app);
  addTuneCommand(app, takeTailOf("tune", argc, argv));
  addExplainCommand(app);
  addReportCommand(app);
  addStoreCommand(app);
  addDoctorCommand(app);
  addDescribeCommand(app);
  app.footer("Example:\n"
             "  loopswap cc --kernel matmul -O3 -march=native matmul.c -o matmul\n"
             "  loopswap run -- ./matmul");
  try {
    app.parse(argc, argv);
  } catch (const CLI::RuntimeError& error) {
    return error.get_exit_code();
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : usageStatus;
  }
  if (!app.get_subcommands().empty()) return 0;
  std::cerr << app.help();
  return usageStatus;
}

} // namespace

CLI::App& addCommand(CLI::App& parent, const std::string& name, const std::string& summary,
                     const std::string& example) {
  return *parent.add_subcommand(name, summary)->footer("Example:\n  " + example);
}

CLI::Validator outputFile() {
  const auto complaint = [](const std::string& name) {
    return meansNoPath(name)
               ? "it takes a file's name; for a file called " + name + ", write ./" + name
               : std::string();
  };
  return {complaint, ""};
}

void acceptProgram(CLI::App& command) {
  command.formatter(std::make_shared<ProgramUsage>());
  command.prefix_command();
  // CLI11 hands what follows "--" back to the parent.
  command.preparse_callback([&command](std::size_t) { command.get_parent()->prefix_command(); });
}

std::vector<std::string> programOf(const CLI::App& command) {
  std::vector<std::string> words = command.remaining();
  if (words.empty()) words = command.get_parent()->remaining();
  if (words.empty()) throw CLI::RequiredError("PROGRAM");
  if (words.front().starts_with('-')) throw CLI::ExtrasError({words.front()});
  return words;
}

} // namespace loopswap::cli

int main(int argc, char** argv) {
  try {
    if (const auto status = loopswap::cli::runCompilerCommand(argc, argv)) return *status;
    return loopswap::cli::runCommandLine(argc, argv);
  } catch (const std::exception& error) {
    loopswap::cli::printMessage(error.what());
    return loopswap::cli::failureStatus;
  }
}
