#include "tools/wrapper/wrapper.h"

#include "passes/embed/plugin_interface.h"
#include "tools/wrapper/check_kernels.h"
#include "tools/wrapper/command_line.h"
#include "tools/wrapper/gfortran_libraries.h"
#include "tools/wrapper/installation.h"
#include "tools/wrapper/link_winners.h"
#include "tools/wrapper/link_with_imports.h"
#include "tools/wrapper/process.h"
#include "tools/wrapper/temporary_directory.h"
#include "tools/wrapper/terminal.h"

#include <unistd.h>

#include <iostream>
#include <utility>

namespace loopswap::wrapper {
namespace {

using CommandWords = std::vector<std::string>;

void append(CommandWords& arguments, const CommandWords& more) {
  arguments.insert(arguments.end(), more.begin(), more.end());
}

void warn(const std::string& message) { std::cerr << "loopswap: warning: " << message << '\n'; }

std::string pathOf(CompilerDriver compiler) {
  const char* name = compiler == CompilerDriver::C     ? "/clang"
                     : compiler == CompilerDriver::Cxx ? "/clang++"
                                                       : "/flang";
  return std::string(LOOPSWAP_LLVM_BINDIR) + name;
}

/// The user's command line with our additions, any of which may be dropped for another attempt.
struct Invocation {
  CompilerDriver compiler;
  CommandLine line;
  std::optional<std::string> input;
  std::optional<std::filesystem::path> plugin;
  std::optional<std::filesystem::path> runtime;
  /// For the linker, after all of the user's inputs.
  CommandWords lastInputs;
  std::optional<GfortranLibraries> gfortranLibraries;
  /// False once a source has been compiled without the plugin.
  bool namesWereRecorded = true;
};

CommandWords sourceOptions(const Invocation& invocation) {
  CommandWords options;
  if (invocation.compiler == CompilerDriver::Fortran || !invocation.line.hasSources) return options;
  const auto marker = [](const std::string& macro, const std::string& annotation) {
    return "-D" + macro + "=__attribute__((annotate(\"" + annotation + "\")))";
  };
  options = {marker("LOOPSWAP_KERNEL", embed::kernelAnnotation),
             marker("LOOPSWAP_KERNEL_FAST", embed::fastKernelAnnotation)};
  if (const auto headers = findPart(Part::Headers))
    append(options, {"-idirafter", headers->parent_path()});
  return options;
}

CommandWords pluginOptions(const Invocation& invocation) {
  CommandWords options = {"-fpass-plugin=" + invocation.plugin->string()};
  if (invocation.compiler == CompilerDriver::Fortran) {
    if (!invocation.line.wantsDebugInfo)
      append(options, {"-Xflang", "-debug-info-kind=standalone"});
    return options;
  }
  // Asking for remarks makes clang track source lines without emitting debug information.
  append(options, {"-Rpass=^$", "-fno-discard-value-names", "-fno-crash-diagnostics"});
  // Under plain "fast" the backend fuses even what the plugin has kept apart.
  if (invocation.line.contractsAcrossStatements)
    append(options, {"-Xclang", "-ffp-contract=fast-honor-pragmas"});
  return options;
}

/// Regions refer to the runtime weakly, which alone would not make the linker keep it.
CommandWords runtimeOptions(const std::filesystem::path& runtime) {
  CommandWords options;
  for (const std::string& word :
       CommandWords{"--push-state", "-Bdynamic", "--no-as-needed", runtime, "--pop-state", "-rpath",
                    runtime.parent_path()})
    append(options, {"-Xlinker", word});
  return options;
}

ProcessResult attempt(const Invocation& invocation) {
  CommandWords ours = sourceOptions(invocation);
  if (invocation.gfortranLibraries) append(ours, invocation.gfortranLibraries->options());
  if (invocation.plugin) append(ours, pluginOptions(invocation));
  if (invocation.runtime) append(ours, runtimeOptions(*invocation.runtime));
  if (wantsColor(STDERR_FILENO)) ours.emplace_back("-fcolor-diagnostics");

  const bool clang = invocation.compiler != CompilerDriver::Fortran;
  CommandWords command = {pathOf(invocation.compiler)};
  if (clang) command.emplace_back("--start-no-unused-arguments");
  append(command, ours);
  if (clang) command.emplace_back("--end-no-unused-arguments");
  append(command, invocation.line.passed);
  for (const std::string& word : invocation.lastInputs) append(command, {"-Xlinker", word});
  // Regions keep calls that a plain build may have worked out, and so never needed libm for.
  if (invocation.runtime || !invocation.lastInputs.empty())
    command.emplace_back("-Wl,--push-state,--as-needed,-lm,--pop-state");
  return runProcess(command, invocation.input);
}

void exportPluginOptions(const Invocation& invocation) {
  const auto set = [](const char* variable, const CommandWords& lines) {
    std::string text;
    for (const std::string& line : lines) text += (text.empty() ? "" : "\n") + line;
    setenv(variable, text.c_str(), 1);
  };
  const CommandLine& line = invocation.line;
  const bool debugInfoIsOurs =
      invocation.compiler == CompilerDriver::Fortran && !line.wantsDebugInfo;
  set(embed::kernelsVariable, line.kernels);
  set(embed::fastKernelsVariable, line.fastKernels);
  set(embed::autoVariable, {line.automatic ? "1" : ""});
  set(embed::stripDebugVariable, {debugInfoIsOurs ? "1" : ""});
  set(embed::listingVariable, {line.listingDirectory});
  set(embed::saveVariable, optionsForSavedIr(line, invocation.compiler));
  if (!line.listingDirectory.empty()) std::filesystem::create_directories(line.listingDirectory);
}

void warnOfDroppedOptions(CompilerDriver compiler, const CommandLine& line) {
  if (line.dropped.empty() || !line.wantsWarnings) return;
  std::string options;
  for (const std::string& option : line.dropped) options += " " + option;
  warn(std::string("ignoring options that ") +
       (compiler == CompilerDriver::Fortran ? "flang" : "clang") + " does not have:" + options);
}

Invocation prepare(CompilerDriver compiler, CommandLine line) {
  Invocation invocation{compiler, std::move(line)};
  const CommandLine& asked = invocation.line;
  if (compiler == CompilerDriver::Fortran)
    invocation.gfortranLibraries.emplace(asked, pathOf(compiler));
  if (asked.readsStandardInput)
    invocation.input.emplace(std::istreambuf_iterator<char>(std::cin),
                             std::istreambuf_iterator<char>());
  if (asked.hasSources && asked.generatesCode) {
    invocation.plugin = findPart(Part::Plugin);
    if (!invocation.plugin) warn("loopswap-plugin.so is missing, so no loop will be tuned");
  }
  if (asked.links && asked.takesRuntime) {
    invocation.runtime = findPart(Part::Runtime);
    if (!invocation.runtime) warn("libloopswap.so is missing, so no loop will be tuned");
  } else if (asked.linksProgram && !asked.takesWinners) {
    warn("a static or 32-bit program cannot load the runtime, so no loop will be tuned");
  }
  return invocation;
}

/// Only flang knows which modules a source uses, directly or through others, so a module is
/// translated once flang has failed to read it.
ProcessResult attemptWithModules(Invocation& invocation) {
  ProcessResult outcome = attempt(invocation);
  std::optional<GfortranLibraries>& libraries = invocation.gfortranLibraries;
  while (outcome.status != 0 && libraries &&
         libraries->translateModulesMissedIn(outcome.diagnostics)) {
    if (invocation.line.readsPipe)
      throw std::runtime_error("a source that uses gfortran's modules cannot come from a pipe");
    outcome = attempt(invocation);
  }
  return outcome;
}

/// Drops our additions one by one, so that whatever the plain compiler accepts is built.
ProcessResult buildWithFallbacks(Invocation& invocation) {
  ProcessResult outcome = attemptWithModules(invocation);
  if (invocation.line.readsPipe) return outcome;
  if (outcome.status != 0 && invocation.plugin) {
    const auto plugin = std::exchange(invocation.plugin, std::nullopt);
    outcome = attemptWithModules(invocation);
    if (outcome.status == 0)
      warn("the compiler failed with " + plugin->string() + "; built without it, untuned");
  }
  if (outcome.status != 0 && invocation.runtime) {
    const auto runtime = std::exchange(invocation.runtime, std::nullopt);
    if (ProcessResult plain = attempt(invocation); plain.status == 0) {
      warn("cannot link with " + runtime->string() + "; built without it, untuned");
      return plain;
    }
  }
  return outcome;
}

/// If that succeeds, the invocation keeps the new objects, which go into `directory`.
ProcessResult linkWithImports(Invocation& invocation, const std::string& directory) {
  const std::optional<ImportedLink> imported = importCallees(
      invocation.line, pathOf(CompilerDriver::C), pathOf(CompilerDriver::Fortran), directory);
  if (!imported) return buildWithFallbacks(invocation);
  CommandLine asked = std::exchange(invocation.line, imported->line);
  ProcessResult outcome = attemptWithModules(invocation);
  if (outcome.status == 0 && hasOriginsOfImports(invocation.line.output)) {
    restoreDependencyFile(*imported);
    return outcome;
  }
  const std::string cause =
      outcome.status == 0 ? "the linker took other definitions than those that were imported"
                          : "cannot link with imported callees (" +
                                outcome.diagnostics.substr(0, outcome.diagnostics.find('\n')) + ")";
  invocation.line = std::move(asked);
  outcome = buildWithFallbacks(invocation);
  if (outcome.status == 0 && invocation.line.wantsWarnings)
    warn(cause + "; linked without imports");
  return outcome;
}

/// Only the linked file tells which regions it has, so it is linked once more with their winners.
int relinkWithWinners(Invocation& invocation) {
  if (invocation.line.readsPipe) throw std::runtime_error("--winners cannot read from a pipe");
  const TemporaryDirectory scratch;
  const auto winners = compileWinners(invocation.line, pathOf(CompilerDriver::C), scratch.path());
  if (!winners) return 1;
  invocation.lastInputs = *winners;
  // The dispatcher allocates its tables, which a program in C or Fortran has no library for.
  if (invocation.compiler != CompilerDriver::Cxx)
    append(invocation.lastInputs, {"-l:libstdc++.a", "--exclude-libs=libstdc++.a"});
  invocation.runtime.reset();
  const ProcessResult outcome = attempt(invocation);
  if (outcome.status != 0)
    std::cerr << outcome.diagnostics
              << "loopswap: error: cannot link with --winners. It leaves out the runtime, and with "
                 "it the functions of loopswap.h\n";
  return outcome.status;
}

/// Prints the compiler's messages, checks a linked program, and returns the exit status.
int conclude(Invocation& invocation, const ProcessResult& outcome) {
  std::cerr << outcome.diagnostics;
  if (outcome.status != 0 && invocation.gfortranLibraries)
    for (const std::string& note : invocation.gfortranLibraries->notesOn(outcome.diagnostics))
      std::cerr << "loopswap: note: " << note << '\n';
  invocation.namesWereRecorded &= invocation.plugin || !invocation.line.hasSources;
  if (outcome.status != 0 || !invocation.line.linksProgram || !invocation.namesWereRecorded)
    return outcome.status;

  const CommandWords complaints = checkKernels(invocation.line);
  for (const std::string& complaint : complaints)
    std::cerr << "loopswap: error: " << complaint << '\n';
  if (complaints.empty()) return 0;
  std::filesystem::remove(invocation.line.output);
  return 1;
}

int build(Invocation& invocation) {
  exportPluginOptions(invocation);
  return conclude(invocation, buildWithFallbacks(invocation));
}

/// Imports need objects, so the sources of a command that also links are compiled first.
int buildWithImports(Invocation& invocation, const std::string& directory) {
  SeparateSteps steps = separateSteps(invocation.line, directory);
  int status = 0;
  for (CommandLine& line : steps.compilations) {
    Invocation compilation = prepare(invocation.compiler, std::move(line));
    status = std::max(status, build(compilation));
    invocation.namesWereRecorded &= compilation.namesWereRecorded;
  }
  if (status != 0) return status;
  invocation.line = std::move(steps.link);
  exportPluginOptions(invocation);
  return conclude(invocation, linkWithImports(invocation, directory));
}

/// Null if nothing is to be imported, or there is no place for it.
std::unique_ptr<TemporaryDirectory> directoryForImports(const CommandLine& line) {
  try {
    if (linksWithImports(line)) return std::make_unique<TemporaryDirectory>();
  } catch (const std::system_error& error) {
    if (line.wantsWarnings) warn(error.what() + std::string("; linking without imports"));
  }
  return nullptr;
}

} // namespace

int runCompiler(CompilerDriver compiler, const CommandWords& arguments, Unnamed unnamed) {
  std::string unfinished; // A build tool would take it for done.
  try {
    CommandLine line = parseCommandLine(arguments, compiler);
    line.automatic |=
        unnamed == Unnamed::EveryFunction && line.kernels.empty() && line.fastKernels.empty();
    warnOfDroppedOptions(compiler, line);
    const std::unique_ptr<TemporaryDirectory> scratch = directoryForImports(line);
    const std::string output = line.output;
    Invocation invocation = prepare(compiler, std::move(line));
    const int status = scratch ? buildWithImports(invocation, scratch->path()) : build(invocation);
    if (status != 0 || !invocation.line.takesWinners || !std::filesystem::is_regular_file(output) ||
        isConfigurationProbe(invocation.line))
      return status;
    unfinished = output;
    const int relinked = relinkWithWinners(invocation);
    if (relinked != 0) std::filesystem::remove(output);
    return relinked;
  } catch (const std::exception& error) {
    std::cerr << "loopswap: error: " << error.what() << '\n';
    if (!unfinished.empty()) unlink(unfinished.c_str());
    if (const auto* unstarted = dynamic_cast<const CannotStart*>(&error))
      return unstarted->status();
    return dynamic_cast<const std::invalid_argument*>(&error) != nullptr ? 2 : 1;
  }
}

} // namespace loopswap::wrapper
