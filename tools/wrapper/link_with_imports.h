// The wrapper's part in `--ipo` and `-flto`. tools/ipo/main.cpp explains the method.
#pragma once

#include "tools/wrapper/command_line.h"

#include <filesystem>
#include <map>
#include <optional>

namespace loopswap::wrapper {

/// The options with which the compiler makes the same object from the IR of this command's
/// sources. Empty if that IR is not to be saved.
std::vector<std::string> optionsForSavedIr(const CommandLine& line, CompilerDriver compiler);

/// Whether the command links a program or a shared library, in which callees are to be imported.
bool linksWithImports(const CommandLine& line);

/// A command that compiles sources and links them, as one command for each step.
struct SeparateSteps {
  std::vector<CommandLine> compilations;
  CommandLine link;
};
/// The objects go into `directory`.
SeparateSteps separateSteps(const CommandLine& line, const std::filesystem::path& directory);

struct ImportedLink {
  CommandLine line;
  /// For each new object or archive, the one whose place it takes.
  std::map<std::string, std::string> originals;
};

/// Compiles again the objects whose regions gain from imports. Returns the command with these in
/// place of the old ones, or nothing if there are none. They go into `directory`.
std::optional<ImportedLink> importCallees(const CommandLine& link, const std::string& clang,
                                          const std::string& flang,
                                          const std::filesystem::path& directory);

/// If the linker has listed its inputs for a build tool, puts the lasting ones in that list.
void restoreDependencyFile(const ImportedLink& link);

/// Whether the linker has taken every object that callees were imported from. It has not if it
/// found another definition first, as in a shared library.
bool hasOriginsOfImports(const std::string& linked);

} // namespace loopswap::wrapper
