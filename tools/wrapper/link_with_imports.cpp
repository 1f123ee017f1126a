#include "tools/wrapper/link_with_imports.h"

#include "tools/wrapper/check_kernels.h"
#include "tools/wrapper/installation.h"
#include "tools/wrapper/name_records.h"
#include "tools/wrapper/process.h"

#include <algorithm>
#include <fstream>
#include <iostream>
#include <set>

namespace loopswap::wrapper {
namespace {

namespace fs = std::filesystem;
using Role = Argument::Role;
using Prefixes = std::initializer_list<std::string_view>;

bool isOption(const Argument& argument, Prefixes prefixes) {
  return argument.role == Role::Option &&
         std::ranges::any_of(prefixes, [&](std::string_view prefix) {
           return argument.words.front().starts_with(prefix);
         });
}

bool hasOption(const CommandLine& line, Prefixes prefixes) {
  return std::ranges::any_of(
      line.arguments, [&](const Argument& argument) { return isOption(argument, prefixes); });
}

/// With these options, an object is more than the code of one module, or has other files with it.
bool cannotBeCompiledAgain(const CommandLine& line) {
  return hasOption(line,
                   {"-S", "--assemble", "-emit-llvm", "--coverage", "-coverage", "-fcoverage",
                    "-ftest-coverage", "-fprofile", "-gsplit-dwarf", "-ffat-lto-objects", "-fembed",
                    "-fopenmp-targets", "--offload", "-save-temps", "--save-temps"});
}

/// The file that the linker reads for the argument, unless it lies in one of the system's
/// directories.
std::optional<fs::path> fileOf(const Argument& argument, const CommandLine& line) {
  if (argument.role == Role::Input || argument.role == Role::Unknown) return argument.words.front();
  if (!isOption(argument, {"-l"})) return std::nullopt;
  const std::string name =
      argument.words.size() > 1 ? argument.words[1] : argument.words[0].substr(2);
  const std::vector<std::string> candidates =
      name.starts_with(':') ? std::vector{name.substr(1)}
                            : std::vector{"lib" + name + ".so", "lib" + name + ".a"};
  std::error_code error;
  for (const fs::path directory : line.libraryDirectories)
    for (const std::string& candidate : candidates)
      if (fs::exists(directory / candidate, error)) return directory / candidate;
  return std::nullopt;
}

/// The linker's options and their values, each as a word of its own.
std::vector<std::string> wordsForLinker(const CommandLine& line) {
  std::vector<std::string> words;
  for (const Argument& argument : line.arguments) {
    if (!isOption(argument, {"-Wl,", "-Xlinker", "--for-linker"})) continue;
    std::string text = argument.words.back();
    std::ranges::replace(text, '=', ',');
    std::istringstream parts(text);
    for (std::string word; std::getline(parts, word, ',');) words.push_back(word);
  }
  return words;
}

/// The sources must be compiled in their order, and must leave no files that are named after their
/// objects.
bool canBeSeparated(const CommandLine& line) {
  return std::ranges::count(line.arguments, Role::Unknown, &Argument::role) == 0 &&
         !cannotBeCompiledAgain(line) &&
         !hasOption(line, {"-M", "-Wp,", "-Xpreprocessor", "--write-", "-fstack-usage",
                           "-ftime-trace", "-fsave-optimization-record", "-foptimization-record"});
}

std::string escaped(const std::string& word, std::string_view special) {
  std::string text;
  for (const char letter : word)
    (special.find(letter) != std::string_view::npos ? text += '\\' : text) += letter;
  return text;
}

/// A response file may have held more than a command can.
CommandLine linkCommandOf(const CommandLine& line, const std::vector<Argument>& arguments,
                          const fs::path& file) {
  constexpr std::size_t longestCommand = 100'000;
  CommandLine link = withArguments(line, arguments);
  std::string text;
  for (const std::string& word : link.passed) text += '"' + escaped(word, "\\\"") + "\"\n";
  if (text.size() > longestCommand && std::ofstream(file) << text << std::flush)
    link.passed = {"@" + file.string()};
  return link;
}

} // namespace

std::vector<std::string> optionsForSavedIr(const CommandLine& line, CompilerDriver compiler) {
  if (!line.importsCallees || cannotBeCompiledAgain(line)) return {};
  std::vector<std::string> options = {"-Qunused-arguments"};
  if (compiler != CompilerDriver::Fortran)
    options.insert(options.end(), {"-fno-discard-value-names", "-fno-crash-diagnostics"});
  for (const Argument& argument : line.arguments)
    if (isOption(argument, {"-O", "-f", "-g", "-m", "-Wa,", "-Xassembler", "-Xclang", "-Xflang",
                            "-target", "--target"}) &&
        !isOption(argument, {"-module-dir"}))
      std::ranges::copy(argument.words, std::back_inserter(options));
  return options;
}

bool linksWithImports(const CommandLine& line) {
  if (!line.importsCallees || !line.links || line.readsPipe) return false;
  // The linker's own response file may give any symbol another meaning.
  const auto isResponseFile = [](const std::string& word) { return word.starts_with('@'); };
  return (line.linksProgram || hasOption(line, {"-shared", "--shared"})) &&
         !hasOption(line, {"-###"}) && std::ranges::none_of(wordsForLinker(line), isResponseFile) &&
         !isConfigurationProbe(line);
}

SeparateSteps separateSteps(const CommandLine& line, const fs::path& directory) {
  // A lone source has nothing to import.
  if (!canBeSeparated(line) || (line.inputs.size() < 2 && line.libraryDirectories.empty()))
    return {.link = line};
  const Argument quiet{.words = {"-Qunused-arguments"}};
  std::vector<Argument> options = {quiet};
  std::ranges::copy_if(line.arguments, std::back_inserter(options), [](const Argument& argument) {
    return argument.role == Role::Option && !isOption(argument, {"-x", "--language"});
  });
  SeparateSteps steps;
  std::vector<Argument> linking = line.arguments;
  for (Argument& source : linking) {
    if (source.role != Role::Source) continue;
    // The linker's messages name the object, so it is called after its source.
    const std::string object = directory / (fs::path(source.words.front()).stem().string() + "-" +
                                            std::to_string(steps.compilations.size()) + ".o");
    std::vector<Argument> compiling = options;
    compiling.push_back({.words = {"-c", source.words.front(), "-o", object}});
    steps.compilations.push_back(withArguments(line, compiling));
    source.words = {object};
  }
  linking.push_back(quiet);
  steps.link =
      steps.compilations.empty() ? line : linkCommandOf(line, linking, directory / "objects");
  return steps;
}

std::optional<ImportedLink> importCallees(const CommandLine& link, const std::string& clang,
                                          const std::string& flang, const fs::path& directory) {
  const std::optional<fs::path> tool = findPart(Part::Ipo);
  const std::optional<fs::path> plugin = findPart(Part::Plugin);
  if (!tool || !plugin) {
    std::cerr << "loopswap: warning: loopswap-ipo or the plugin is missing, so nothing is "
                 "optimized across files\n";
    return std::nullopt;
  }
  std::string request;
  for (const std::string& word : wordsForLinker(link))
    if (!word.empty()) request += word + '\0';
  request += '\0';
  // A file may be named twice, as an archive is that must be searched again.
  std::map<fs::path, std::size_t> numbers;
  for (const Argument& argument : link.arguments)
    if (const auto file = fileOf(argument, link);
        file && numbers.emplace(*file, numbers.size()).second)
      request += file->string() + '\0';
  const ProcessResult outcome = runProcess(
      {*tool, directory, clang, flang, *plugin, link.linksProgram ? "program" : "library"},
      request);
  if (link.wantsWarnings) std::cerr << outcome.diagnostics;
  if (outcome.status != 0) return std::nullopt;

  ImportedLink imported;
  std::vector<Argument> arguments = link.arguments;
  for (Argument& argument : arguments)
    if (const auto file = fileOf(argument, link)) {
      const fs::path replacement = directory / std::to_string(numbers.at(*file)) / file->filename();
      if (!fs::exists(replacement)) continue;
      argument.words = {replacement};
      imported.originals[replacement] = *file;
    }
  if (imported.originals.empty()) return std::nullopt;
  imported.line = linkCommandOf(link, arguments, directory / "replaced");
  return imported;
}

void restoreDependencyFile(const ImportedLink& link) {
  const std::vector<std::string> words = wordsForLinker(link.line);
  const auto option = std::ranges::find(words, "--dependency-file");
  if (words.end() - option < 2 || !fs::is_regular_file(option[1])) return;
  std::ostringstream contents;
  contents << std::ifstream(option[1]).rdbuf();
  std::string text = contents.str();
  for (const auto& [replacement, original] : link.originals) {
    const std::string from = escaped(replacement, " #");
    const std::string to = escaped(original, " #");
    for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
      text.replace(at, from.size(), to);
  }
  std::ofstream(option[1]) << text;
}

bool hasOriginsOfImports(const std::string& linked) {
  std::set<std::string> present;
  std::set<std::string> needed;
  for (const NameRecord& record : readRecords(linked)) {
    if (record.kind == embed::RecordKind::SavedIr) present.insert(record.name);
    if (record.kind == embed::RecordKind::Import) needed.insert(record.name);
  }
  // A linker script may drop the records, and then nothing is known.
  return !present.empty() && std::ranges::includes(present, needed);
}

} // namespace loopswap::wrapper
