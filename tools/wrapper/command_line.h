// What a compiler command line asks for.
#pragma once

#include "tools/wrapper/wrapper.h"

#include <string>
#include <vector>

namespace loopswap::wrapper {

/// An input, or an option with its value.
struct Argument {
  enum class Role {
    Option,
    /// A file in C, C++ or Fortran, by its name.
    Source,
    /// An object or a library, by its name.
    Input,
    /// Any other file, or the value of an option that the wrapper does not know.
    Unknown,
    Output
  };
  Role role = Role::Option;
  std::vector<std::string> words;
};

struct WrapperOptions {
  std::vector<std::string> kernels;
  std::vector<std::string> fastKernels;
  bool automatic = false;
  /// By `--ipo` or `-flto`: regions may hold callees from other files.
  bool importsCallees = false;
  std::string listingDirectory;
  std::string winners;
};

struct CommandLine : WrapperOptions {
  /// For the compiler: everything but the wrapper's own options, with gcc's in its own spelling.
  std::vector<std::string> passed;
  /// The same, with what its response files hold.
  std::vector<Argument> arguments;
  /// Options of gcc or gfortran for which the compiler has nothing.
  std::vector<std::string> dropped;

  std::vector<std::string> inputs;
  /// Where Fortran's modules and included files are looked for.
  std::vector<std::string> includeDirectories;
  std::vector<std::string> libraryDirectories;
  bool hasSources = false;
  bool readsStandardInput = false;
  /// An input can be read only once, so there can be no second attempt.
  bool readsPipe = false;
  bool generatesCode = true;
  bool links = true;
  bool linksProgram = true;
  /// The output can load the runtime: it is not static, and is for this machine.
  bool takesRuntime = true;
  /// The output is a 64-bit program or shared library.
  bool takesWinners = true;
  bool wantsDebugInfo = false;
  bool wantsWarnings = true;
  bool contractsAcrossStatements = false;
  std::string output = "a.out";
  /// Shared libraries that are named by path, or by -l and found through -L.
  std::vector<std::string> sharedLibraries;
};

/// Looks inside response files. Throws std::invalid_argument if an option of ours lacks its value.
CommandLine parseCommandLine(const std::vector<std::string>& arguments, CompilerDriver compiler);

/// The same request to loopswap, with other arguments for the compiler.
CommandLine withArguments(const CommandLine& line, const std::vector<Argument>& arguments);

} // namespace loopswap::wrapper
