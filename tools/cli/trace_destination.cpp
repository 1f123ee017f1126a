#include "tools/cli/trace_destination.h"

#include "runtime/support/path_setting.h"

#include <glob.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace loopswap::cli {
namespace {

namespace fs = std::filesystem;

std::string globFor(const std::string& pattern) {
  std::string glob;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char next = pattern[i] == '%' ? pattern[i + 1] : '\0';
    if (next == 'r' || next == 'p')
      glob += "[0-9]*";
    else if (std::string_view("*?[\\").find(pattern[i]) != std::string_view::npos)
      glob += {'\\', pattern[i]};
    else
      glob += pattern[i];
    if (next == 'r' || next == 'p' || next == '%') ++i;
  }
  return glob;
}

} // namespace

void requireWritable(const fs::path& name) {
  const fs::path directory = fs::absolute(name).parent_path();
  if (name.parent_path().native().find('%') != std::string::npos) return;
  std::error_code ignored;
  if (fs::is_directory(name, ignored))
    errno = EISDIR;
  else if (access(fs::exists(name, ignored) ? name.c_str() : (directory / ".").c_str(), W_OK) == 0)
    return;
  throw std::system_error(errno, std::generic_category(), "cannot write " + name.string());
}

TraceDestination::TraceDestination(const std::string& name) {
  if (name.empty() || meansNoPath(name)) {
    pattern_ = withPercentEscaped(temporaryDirectory_.emplace().path()) + "/%r-%p.trace";
    return;
  }
  requireWritable(name);
  pattern_ = fs::path(withPercentEscaped(fs::current_path())) / name;
  before_ = matchingFiles();
}

std::vector<std::string> TraceDestination::newTraces() const {
  std::vector<std::string> paths;
  for (const auto& [path, stamp] : matchingFiles())
    if (!before_.contains(path) || before_.at(path) != stamp) paths.push_back(path);
  return paths;
}

TraceDestination::Stamps TraceDestination::matchingFiles() const {
  Stamps stamps;
  // A process that finds the name in use appends its id.
  for (const char* suffix : {"", ".[0-9]*"}) {
    glob_t found{};
    if (glob((globFor(pattern_) + suffix).c_str(), 0, nullptr, &found) == 0)
      for (std::size_t i = 0; i < found.gl_pathc; ++i) {
        std::error_code ignored;
        if (fs::is_regular_file(found.gl_pathv[i], ignored))
          stamps[found.gl_pathv[i]] = fs::last_write_time(found.gl_pathv[i], ignored);
      }
    globfree(&found);
  }
  return stamps;
}

} // namespace loopswap::cli
