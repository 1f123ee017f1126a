#include "tools/cli/list_regions.h"

#include "runtime/support/text.h"
#include "tools/wrapper/wrapper.h"

#include <charconv>
#include <filesystem>
#include <sstream>

namespace loopswap::cli {
namespace {

namespace fs = std::filesystem;

wrapper::CompilerDriver compilerFor(const fs::path& file) {
  if (lowerCase(file.extension()).starts_with(".f")) return wrapper::CompilerDriver::Fortran;
  return file.extension() == ".c" ? wrapper::CompilerDriver::C : wrapper::CompilerDriver::Cxx;
}

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text + separator);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(trimmed(part));
  return parts;
}

} // namespace

std::optional<std::string> listRegions(const std::string& file,
                                       const std::vector<std::string>& kernels,
                                       const std::vector<std::string>& flags,
                                       const std::string& directory) {
  const wrapper::CompilerDriver compiler = compilerFor(file);
  std::vector<std::string> arguments{"--list-regions",       directory, "-O3", "-c", file, "-o",
                                     directory + "/unused.o"};
  if (compiler == wrapper::CompilerDriver::Fortran)
    arguments.insert(arguments.end(), {"-module-dir", directory});
  for (const std::string& kernel : kernels) arguments.insert(arguments.end(), {"--kernel", kernel});
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  if (wrapper::runCompiler(compiler, arguments, wrapper::Unnamed::EveryFunction) != 0)
    return std::nullopt;
  // It is named after the source, which for bitcode is another file.
  for (const fs::path& listing : fs::directory_iterator(directory))
    if (listing.extension() == ".json") return listing;
  throw std::runtime_error(file + " has no functions, or has already been compiled by loopswap");
}

std::optional<SizeSetting> parseSizeSetting(const std::string& text) {
  SizeSetting setting{.names = split(text, '=')};
  for (const std::string& number : split(setting.names.back(), ',')) {
    const char* end = number.data() + number.size();
    const auto parsed = std::from_chars(number.data(), end, setting.values.emplace_back());
    if (parsed.ec != std::errc() || parsed.ptr != end) return std::nullopt;
  }
  setting.names.pop_back();
  if (setting.names.empty()) return std::nullopt;
  return setting;
}

} // namespace loopswap::cli
