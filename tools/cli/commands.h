// The `loopswap` command. Each subcommand has a file, which declares its options and leaves the
// work to a library: the wrapper, the reports, the doctor or the store. The command also wraps
// compilers, so it must start fast and does not link LLVM; `explain` and `tune` start the worker or
// the tuner as a process. The manual page and the completion script are made from the same
// declarations as the help.
//
// A command does its work in its CLI11 callback. To fail, it throws a std::exception, whose message
// is printed and makes the exit status 1; CLI::RuntimeError(status) exits silently.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace CLI {
class App;
class Validator;
} // namespace CLI

namespace loopswap::cli {

/// The help of the command ends with the example.
CLI::App& addCommand(CLI::App& parent, const std::string& name, const std::string& summary,
                     const std::string& example);

/// For an option that names a file to write. It refuses `none`, `off` and the like.
CLI::Validator outputFile();

/// Lets a command end in `[--] PROGRAM [ARGUMENT]...`, which `programOf` then gives word for word.
/// As a positional option, CLI11 would split an argument such as "[1,2]".
void acceptProgram(CLI::App& command);
std::vector<std::string> programOf(const CLI::App& command);

/// Runs `cc`, `c++` or `fortran`, if that is the command, and gives its exit status. Their
/// arguments are the compiler's, so they are not parsed here.
std::optional<int> runCompilerCommand(int argc, char** argv);

void addCompilerCommands(CLI::App& app);
void addRunCommand(CLI::App& app);
/// `tail` is what follows "--" on the command line, which the parser does not get to see.
void addTuneCommand(CLI::App& app, std::vector<std::string> tail);
void addExplainCommand(CLI::App& app);
void addReportCommand(CLI::App& app);
void addStoreCommand(CLI::App& app);
void addDoctorCommand(CLI::App& app);
/// Hidden: prints the manual page or the completion script, made from the other commands.
void addDescribeCommand(CLI::App& app);

} // namespace loopswap::cli
