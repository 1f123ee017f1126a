#include "tools/cli/commands.h"
#include "tools/wrapper/wrapper.h"

#include <CLI/CLI.hpp>

#include <array>
#include <string_view>

namespace loopswap::cli {
namespace {

struct CompilerCommand {
  const char* name;
  wrapper::CompilerDriver compiler;
  const char* summary;
  const char* example;
};

constexpr std::array<CompilerCommand, 3> compilerCommands{{
    {"cc", wrapper::CompilerDriver::C, "Compile and link C with clang, making loops tunable",
     "loopswap cc --kernel matmul -O3 -march=native matmul.c -o matmul"},
    {"c++", wrapper::CompilerDriver::Cxx, "The same for C++, with clang++",
     "loopswap c++ --kernel 'Grid::relax*' -O3 -march=native -c grid.cpp"},
    {"fortran", wrapper::CompilerDriver::Fortran, "The same for Fortran, with flang",
     "loopswap fortran --auto -O3 -march=native heat.f90 -o heat"},
}};

} // namespace

std::optional<int> runCompilerCommand(int argc, char** argv) {
  if (argc < 2) return std::nullopt;
  const std::vector<std::string> arguments(argv + 2, argv + argc);
  if (arguments.size() == 1 && (arguments[0] == "--help" || arguments[0] == "-h"))
    return std::nullopt;
  for (const CompilerCommand& command : compilerCommands)
    if (argv[1] == std::string_view(command.name))
      return wrapper::runCompiler(command.compiler, arguments);
  return std::nullopt;
}

void addCompilerCommands(CLI::App& app) {
  for (const CompilerCommand& each : compilerCommands) {
    CLI::App& command = addCommand(app, each.name, each.summary, each.example);
    command.add_option("--kernel", "Tune the loops of this function; a glob; may be repeated")
        ->type_name("NAME");
    command.add_option("--fast-kernel", "The same, and let its floating-point results change")
        ->type_name("NAME");
    command.add_flag("--auto")->description("Tune the loops of every function");
    command.add_flag("--ipo")->description(
        "Let loops hold callees from other files; also give it when linking");
    command
        .add_option("--winners", "Link these exported winners in, and no runtime; see 'tune -o'")
        ->type_name("FILE");
    command.add_option("--list-regions", "Write a JSON listing of each source file's loops here")
        ->type_name("DIR");
    command.add_option("arguments", "Everything else goes to the compiler")->type_name("...");
    // Only the help is ever reached through here.
    command.callback([] { throw CLI::ValidationError("the compiler's name must come first"); });
  }
}

} // namespace loopswap::cli
