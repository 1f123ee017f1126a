#include "tools/wrapper/command_line.h"

#include "tools/wrapper/gnu_options.h"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <fstream>
#include <optional>
#include <stdexcept>
#include <utility>

namespace loopswap::wrapper {
namespace {

using CommandWords = std::vector<std::string>;
constexpr int deepestResponseFile = 16;

bool isOneOf(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, text) != choices.end();
}

CommandWords splitResponseFile(std::istream& file) {
  CommandWords words;
  std::string word;
  char quote = 0;
  for (char letter = 0; file.get(letter);) {
    if (letter == '\\' && file.get(letter))
      word += letter;
    else if (quote != 0 && letter == quote)
      quote = 0;
    else if (quote == 0 && (letter == '"' || letter == '\''))
      quote = letter;
    else if (quote != 0 || std::isspace(static_cast<unsigned char>(letter)) == 0)
      word += letter;
    else if (!word.empty())
      words.push_back(std::exchange(word, {}));
  }
  if (!word.empty()) words.push_back(word);
  return words;
}

CommandWords expand(const std::string& argument, int depth = 0) {
  std::error_code error;
  // A pipe can be read only once, and that is for the compiler to do.
  if (!argument.starts_with('@') || depth == deepestResponseFile ||
      !std::filesystem::is_regular_file(argument.substr(1), error))
    return {argument};
  std::ifstream file(argument.substr(1));
  CommandWords all;
  for (const std::string& word : splitResponseFile(file))
    std::ranges::move(expand(word, depth + 1), std::back_inserter(all));
  return all;
}

std::string nameOfOption(const std::string& argument) {
  return argument.substr(0, argument.find('='));
}

bool isOurs(const std::string& argument) {
  return isOneOf(argument, {"--auto", "--ipo"}) ||
         isOneOf(nameOfOption(argument),
                 {"--kernel", "--fast-kernel", "--list-regions", "--winners"});
}

/// Response files stay as they are, since they may be too long to pass, unless they hold a word
/// that the compiler must not see.
CommandWords withResponseFilesExposed(const CommandWords& arguments, CompilerDriver compiler) {
  const auto needsChange = [&](const std::string& word) {
    return isOurs(word) || word == "--" || replaceGnuOption(word, compiler);
  };
  CommandWords exposed;
  for (const std::string& argument : arguments) {
    CommandWords words = expand(argument);
    if (std::ranges::any_of(words, needsChange))
      std::ranges::move(words, std::back_inserter(exposed));
    else
      exposed.push_back(argument);
  }
  return exposed;
}

bool takesSeparateValue(std::string_view option) {
  return option.starts_with("-Xarch_") || isOneOf(option, {"-o",
                                                           "--output",
                                                           "-x",
                                                           "-I",
                                                           "-D",
                                                           "-U",
                                                           "-L",
                                                           "-l",
                                                           "-J",
                                                           "-B",
                                                           "-T",
                                                           "-e",
                                                           "-u",
                                                           "-z",
                                                           "-MF",
                                                           "-MT",
                                                           "-MQ",
                                                           "-MJ",
                                                           "-include",
                                                           "-include-pch",
                                                           "-imacros",
                                                           "-isystem",
                                                           "-iquote",
                                                           "-idirafter",
                                                           "-isysroot",
                                                           "--sysroot",
                                                           "-target",
                                                           "-Xclang",
                                                           "-Xflang",
                                                           "-Xlinker",
                                                           "-Xassembler",
                                                           "-mllvm",
                                                           "-mmlir",
                                                           "-rpath",
                                                           "-Xpreprocessor",
                                                           "-module-dir",
                                                           "--param",
                                                           "--config",
                                                           "-iprefix",
                                                           "-resource-dir",
                                                           "--language",
                                                           "-fintrinsic-modules-path"});
}

/// Moves `at` to the option's last word.
void takeOurOption(const CommandWords& arguments, std::size_t& at, CommandLine& line) {
  const std::string& argument = arguments[at];
  if (argument == "--auto" || argument == "--ipo") {
    (argument == "--auto" ? line.automatic : line.importsCallees) = true;
    return;
  }
  const std::string name = nameOfOption(argument);
  std::string value;
  if (name != argument)
    value = argument.substr(name.size() + 1);
  else if (at + 1 < arguments.size())
    value = arguments[++at];
  if (value.empty() || value.starts_with('-') || value.find('\n') != std::string::npos)
    throw std::invalid_argument(name + " needs a name after it");
  if (name == "--list-regions")
    line.listingDirectory = value;
  else if (name == "--winners")
    line.winners = value;
  else
    (name == "--kernel" ? line.kernels : line.fastKernels).push_back(value);
}

/// Likewise.
void passOption(const CommandWords& arguments, std::size_t& at, CompilerDriver compiler,
                CommandLine& line) {
  const std::string& option = arguments[at];
  const auto replacement = replaceGnuOption(option, compiler).value_or(Replacement{{option}});
  CommandWords words = replacement.words;
  if (takesSeparateValue(option) && at + 1 < arguments.size()) words.push_back(arguments[++at]);
  if (!replacement.isLoss)
    std::ranges::move(words, std::back_inserter(line.passed));
  else if (std::ranges::find(line.dropped, option) == line.dropped.end())
    line.dropped.push_back(option);
}

void sortArguments(const CommandWords& arguments, CompilerDriver compiler, CommandLine& line) {
  bool optionsEnded = false;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const std::string& argument = arguments[at];
    // "--" is not passed on, because our libraries must follow the inputs.
    if (optionsEnded)
      line.passed.push_back(argument.starts_with('-') && argument != "-" ? "./" + argument
                                                                         : argument);
    else if (argument == "--")
      optionsEnded = true;
    else if (isOurs(argument))
      takeOurOption(arguments, at, line);
    else
      passOption(arguments, at, compiler, line);
  }
}

bool isHeader(const std::filesystem::path& file) {
  return isOneOf(file.extension().native(), {".h", ".H", ".hh", ".hpp", ".hxx"});
}

bool isSource(const std::filesystem::path& file) {
  return isOneOf(file.extension().native(),
                 {".c", ".C", ".cc", ".cpp", ".cxx", ".c++", ".f", ".F", ".for", ".f90", ".F90",
                  ".f95", ".F95", ".f03", ".F03", ".f08", ".F08"});
}

bool isLinkerInput(const std::filesystem::path& file) {
  return isOneOf(file.extension().native(), {".o", ".a", ".so", ".lo", ".obj"}) ||
         file.filename().native().find(".so.") != std::string::npos;
}

Argument::Role roleOfFile(const std::filesystem::path& file) {
  if (isSource(file)) return Argument::Role::Source;
  return isLinkerInput(file) ? Argument::Role::Input : Argument::Role::Unknown;
}

std::optional<bool> turnsDebugInfoOn(std::string_view option) {
  if (option == "-g0") return false;
  if (isOneOf(option, {"-g", "-g1", "-g2", "-g3"}) || option.starts_with("-gline-") ||
      option.starts_with("-gdwarf") || option.starts_with("-R") ||
      option == "-fsave-optimization-record")
    return true;
  return std::nullopt;
}

void noteOption(const std::string& option, CommandLine& line) {
  if (isOneOf(option, {"-E", "--preprocess", "-M", "--dependencies", "-MM", "--user-dependencies",
                       "-fsyntax-only", "-emit-ast", "-extract-api", "-module-file-info",
                       "-verify-pch", "--analyze", "--precompile"}))
    line.generatesCode = line.links = false;
  if (isOneOf(option, {"-c", "--compile", "-S", "--assemble"})) line.links = false;
  if (isOneOf(option, {"-w", "--no-warnings"})) line.wantsWarnings = false;
  if (isOneOf(option, {"-shared", "--shared", "-r", "-###", "-fdriver-only"}))
    line.linksProgram = false;
  if (isOneOf(option, {"-static", "--static", "-static-pie", "-r", "-m32", "-mx32"}))
    line.takesRuntime = false;
  if (isOneOf(option, {"-r", "-m32", "-mx32", "-###"})) line.takesWinners = false;
  if (const auto debug = turnsDebugInfoOn(option)) line.wantsDebugInfo = *debug;
}

/// As clang reads them: -fno-fast-math goes back to the last -ffp-contract.
bool contractsAcrossStatements(const CommandWords& words) {
  bool asked = false;
  bool fastMath = false;
  for (const std::string& word : words) {
    if (word.starts_with("-ffp-contract=") || word.starts_with("-ffp-model="))
      asked = word == "-ffp-contract=fast";
    if (word.starts_with("-ffp-contract=") || isOneOf(word, {"-ffast-math", "-fno-fast-math"}))
      fastMath = word == "-ffast-math";
  }
  return asked && !fastMath;
}

bool optimizesAtLinkTime(const CommandWords& words) {
  bool asked = false;
  for (const std::string& word : words)
    if (isOneOf(nameOfOption(word), {"-flto", "-fno-lto"})) asked = word != "-fno-lto";
  return asked;
}

void noteInput(const std::string& input, CommandLine& line) {
  line.inputs.push_back(input);
  line.readsStandardInput |= input == "-";
  std::error_code error;
  line.readsPipe |= std::filesystem::is_fifo(input, error);
  line.hasSources |= !isLinkerInput(input);
  if (isLinkerInput(input) && input.find(".so") != std::string::npos)
    line.sharedLibraries.push_back(input);
}

void readCompilerOptions(const CommandWords& words, CommandLine& line) {
  CommandWords libraries;
  std::string language = "none";
  bool hasInputToLink = false;
  for (std::size_t at = 0; at < words.size(); ++at) {
    std::string word = words[at];
    if (word == "-" || !word.starts_with('-')) {
      noteInput(word, line);
      line.arguments.push_back(
          {language == "none" ? roleOfFile(word) : Argument::Role::Unknown, {word}});
      hasInputToLink |= language == "none" ? !isHeader(word) : !language.ends_with("-header");
      continue;
    }
    Argument& option = line.arguments.emplace_back(Argument{.words = {word}});
    if (word == "--output") word = "-o";
    if (word == "--language") word = "-x";
    if (word == "-module-dir") word = "-J";
    if (takesSeparateValue(word) && at + 1 < words.size())
      word += option.words.emplace_back(words[++at]);
    if (word.starts_with("--output=")) word = "-o" + word.substr(word.find('=') + 1);
    if (word.starts_with("-o")) option.role = Argument::Role::Output;
    if (option.role == Argument::Role::Output)
      line.output = word.substr(2);
    else if (word.starts_with("-L"))
      line.libraryDirectories.push_back(word.substr(2));
    else if (word.starts_with("-l"))
      libraries.push_back("/lib" + word.substr(2) + ".so");
    else if (word.starts_with("-I") || word.starts_with("-J"))
      line.includeDirectories.push_back(word.substr(2));
    else if (word.starts_with("-x"))
      language = word.substr(2);
    else
      noteOption(word, line);
  }
  line.links &= hasInputToLink;
  for (const std::string& library : libraries)
    for (const std::string& directory : line.libraryDirectories)
      line.sharedLibraries.push_back(directory + library);
}

void readPassedArguments(CommandLine& line) {
  CommandWords words;
  for (const std::string& argument : line.passed)
    std::ranges::move(expand(argument), std::back_inserter(words));
  readCompilerOptions(words, line);
  line.contractsAcrossStatements = contractsAcrossStatements(words);
  line.importsCallees |= optimizesAtLinkTime(words);
  line.linksProgram &= line.links;
  line.takesWinners &= line.links && !line.winners.empty();
}

} // namespace

CommandLine parseCommandLine(const CommandWords& arguments, CompilerDriver compiler) {
  CommandLine line;
  sortArguments(withResponseFilesExposed(arguments, compiler), compiler, line);
  readPassedArguments(line);
  return line;
}

CommandLine withArguments(const CommandLine& line, const std::vector<Argument>& arguments) {
  CommandLine changed{static_cast<const WrapperOptions&>(line)};
  for (const Argument& argument : arguments)
    std::ranges::copy(argument.words, std::back_inserter(changed.passed));
  readPassedArguments(changed);
  return changed;
}

} // namespace loopswap::wrapper
