// The compiler wrappers: `loopswap cc`, `loopswap c++` and `loopswap fortran`.
//
// A wrapper stands in for clang or flang in any build system. It takes its own options out of the
// command line (command_line.h), and adds the plugin when compiling and the runtime when linking.
// It adapts what was written for gcc and gfortran: their options (gnu_options.h), and the modules
// of an MPI that gfortran built (gfortran_libraries.h).
// Whatever the plain compiler accepts must build, so after a failure the wrapper tries again
// without its additions, and warns. Under `--ipo` or `-flto` it has callees imported from other
// files before it links (link_with_imports.h). Once a program is linked, the wrapper checks that
// every named kernel was found (check_kernels.h), and with `--winners` links it again with exported
// winners in place of the runtime (link_winners.h). The other tools also use this folder to find
// the installed parts and to run processes.
#pragma once

#include <string>
#include <vector>

namespace loopswap::wrapper {

enum class CompilerDriver { C, Cxx, Fortran };

/// What is tuned when the command line names no kernel.
enum class Unnamed { MarkedFunctions, EveryFunction };

/// Runs the compiler with the plugin, and with the runtime if it links. `arguments` are the
/// compiler's own, among which may be `--kernel NAME`, `--fast-kernel NAME`, `--auto`, `--ipo`,
/// `--winners FILE` and `--list-regions DIR` (see passes/embed/plugin_interface.h). Returns the
/// exit status.
int runCompiler(CompilerDriver compiler, const std::vector<std::string>& arguments,
                Unnamed unnamed = Unnamed::MarkedFunctions);

} // namespace loopswap::wrapper
