#include "tools/wrapper/gfortran_libraries.h"

#include "tools/wrapper/gfortran/rename_plugin.h"
#include "tools/wrapper/installation.h"
#include "tools/wrapper/process.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <utility>

namespace loopswap::wrapper {
namespace {

namespace fs = std::filesystem;

/// These libraries pass little but addresses and integers, and do no input or output on Fortran
/// units. In general, code from the two compilers cannot be mixed safely.
constexpr std::array translatedModules = {"mpi",
                                          "mpi_ext",
                                          "mpi_f08",
                                          "mpi_f08_callbacks",
                                          "mpi_f08_ext",
                                          "mpi_f08_interfaces",
                                          "mpi_f08_interfaces_callbacks",
                                          "mpi_f08_types",
                                          "pmpi_f08_interfaces",
                                          "pnetcdf"};

std::optional<fs::path> findFile(const std::vector<std::string>& directories,
                                 const std::string& name) {
  std::error_code error;
  for (const fs::path directory : directories)
    if (fs::exists(directory / name, error)) return (directory / name).lexically_normal();
  return std::nullopt;
}

std::string readFile(const fs::path& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>()};
}

void writeFile(const fs::path& path, const std::string& contents) {
  std::ofstream file(path);
  if (!(file << contents).flush()) throw std::runtime_error("cannot write " + path.string());
}

/// Open MPI's header declares MPI_Sizeof for each type, in one paragraph each.
std::string withoutQuadruplePrecision(const std::string& header) {
  std::string kept;
  for (std::size_t start = 0, end = 0; start < header.size(); start = end) {
    end = std::min(header.find("\n\n", start + 1), header.size());
    const std::string_view paragraph = std::string_view(header).substr(start, end - start);
    if (paragraph.find("REAL128") == std::string_view::npos) kept += paragraph;
  }
  return kept;
}

std::set<std::string> unreadableModules(const std::string& diagnostics) {
  constexpr std::string_view lead = " module file for module '";
  std::set<std::string> modules;
  for (std::size_t at = 0; (at = diagnostics.find(lead, at)) != std::string::npos;) {
    at += lead.size();
    modules.insert(diagnostics.substr(at, diagnostics.find('\'', at) - at));
  }
  return modules;
}

std::set<std::string> wordsOf(const std::string& text) {
  std::set<std::string> words;
  std::string word;
  for (const unsigned char letter : text + ' ') {
    if (std::isalnum(letter) != 0 || letter == '_')
      word += static_cast<char>(std::tolower(letter));
    else
      words.insert(std::exchange(word, {}));
  }
  return words;
}

std::runtime_error unusable(const std::string& module, const fs::path& file,
                            const std::string& detail) {
  return std::runtime_error(
      "the module '" + module + "' (" + file.string() +
      ") was compiled by gfortran, and flang cannot read gfortran's modules" + detail +
      ". Compile its source with loopswap-fortran or flang 22, after removing what gfortran built");
}

} // namespace

GfortranLibraries::GfortranLibraries(const CommandLine& line, std::string flang)
    : searchPath_{"."}, flang_(std::move(flang)) {
  searchPath_.insert(searchPath_.end(), line.includeDirectories.begin(),
                     line.includeDirectories.end());
  if (!line.hasSources) return;
  // This cannot wait for a failure: preprocessing alone succeeds, and copies the header out.
  adaptMpiHeader(line.includeDirectories);
  // flang reports each bad byte of a module once for every name that is taken from it, which can
  // take minutes and gigabytes. It fails on an empty file at once.
  for (const std::string module : translatedModules)
    if (findGfortranModule(module)) writeFile(directory() + "/" + module + ".mod", "");
}

const std::string& GfortranLibraries::directory() {
  if (!directory_) directory_ = std::make_unique<TemporaryDirectory>();
  return directory_->path();
}

std::optional<fs::path> GfortranLibraries::findGfortranModule(const std::string& module) const {
  const std::optional<fs::path> file = findFile(searchPath_, module + ".mod");
  return file && gfortran::isModuleFile(*file) ? file : std::nullopt;
}

void GfortranLibraries::adaptMpiHeader(const std::vector<std::string>& includeDirectories) {
  const std::optional<fs::path> header = findFile(includeDirectories, "mpif.h");
  if (!header) return;
  const std::string sizes = readFile(header->parent_path() / "mpif-sizeof.h");
  if (sizes.find("REAL128") == std::string::npos) return;
  // flang looks beside mpif.h first for the files that it includes.
  writeFile(directory() + "/mpif.h", readFile(*header));
  writeFile(directory() + "/mpif-sizeof.h", withoutQuadruplePrecision(sizes));
}

std::vector<std::string> GfortranLibraries::options() const {
  std::vector<std::string> words;
  if (directory_) words.push_back("-I" + directory_->path());
  if (!translations_.empty())
    words.push_back("-fpass-plugin=" + requirePart(Part::GfortranPlugin).string());
  return words;
}

/// Appends to `source` the module and, before it, those that it needs.
const gfortran::Translation* GfortranLibraries::translate(const std::string& module,
                                                          std::string& source) {
  if (const auto known = translations_.find(module); known != translations_.end())
    return &known->second;
  const std::optional<fs::path> file = findGfortranModule(module);
  if (!file) return nullptr;
  // The entry is made first, so that a cycle among damaged files ends.
  gfortran::Translation& translation = translations_[module];
  translation =
      gfortran::translateModule(module, gfortran::readModuleFile(*file),
                                [&](const std::string& other) { return translate(other, source); });
  source += translation.source;
  return &translation;
}

void GfortranLibraries::compile(const std::string& source) {
  const std::string file = directory() + "/modules.f90";
  writeFile(file, source);
  const ProcessResult outcome =
      runProcess({flang_, "-fsyntax-only", "-w", "-module-dir", directory(), file}, "");
  if (outcome.status != 0)
    throw std::runtime_error("flang refuses its declarations:\n" + outcome.diagnostics);
}

bool GfortranLibraries::translateModulesMissedIn(const std::string& diagnostics) {
  const std::size_t before = translations_.size();
  for (const std::string& module : unreadableModules(diagnostics)) {
    const std::optional<fs::path> file = findGfortranModule(module);
    if (!file) continue;
    // flang looks in the current directory before any other.
    if (std::ranges::count(translatedModules, module) == 0 || !file->has_parent_path())
      throw unusable(module, *file, "");
    try {
      std::string source;
      translate(module, source);
      if (!source.empty()) compile(source);
    } catch (const std::exception& error) {
      throw unusable(module, *file, std::string(". It cannot be translated, as ") + error.what());
    }
  }
  std::string names;
  for (const auto& [module, translation] : translations_) names += module + '\n';
  setenv(gfortran::modulesVariable, names.c_str(), 1);
  return translations_.size() > before;
}

std::vector<std::string> GfortranLibraries::notesOn(const std::string& diagnostics) const {
  const std::set<std::string> words = wordsOf(diagnostics);
  std::vector<std::string> notes;
  for (const auto& [module, translation] : translations_)
    for (const auto& [name, reason] : translation.incompatible)
      if (words.contains(name))
        notes.push_back("the module '" + module +
                        "' was compiled by gfortran, so flang cannot use '" + name +
                        "' where that needs " + reason + ". Build the library with flang 22");
  return notes;
}

} // namespace loopswap::wrapper
