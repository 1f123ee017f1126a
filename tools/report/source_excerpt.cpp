#include "tools/report/source_excerpt.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

namespace loopswap::report {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t linesBefore = 2;
constexpr std::int64_t linesAfter = 3;
constexpr std::int64_t mostLines = 200;
constexpr std::size_t longestLine = 300;

// Someone else's trace must not pull any file of ours into a page that is then passed on.
bool isSource(const fs::path& path) {
  static const std::set<std::string> extensions{
      ".c",   ".cc",  ".cpp", ".cxx", ".c++", ".h",   ".hh",  ".hpp", ".hxx", ".inc",
      ".inl", ".ipp", ".tcc", ".f",   ".for", ".f77", ".f90", ".f95", ".f03", ".f08"};
  std::string extension = path.extension();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char c) { return std::tolower(c); });
  std::error_code ignored;
  return extensions.contains(extension) && fs::is_regular_file(path, ignored);
}

std::optional<fs::path> find(const fs::path& file, const std::vector<std::string>& directories) {
  if (isSource(file)) return file;
  const fs::path relative = file.relative_path();
  for (auto start = relative.begin(); start != relative.end(); ++start)
    for (fs::path candidate : directories) {
      for (auto part = start; part != relative.end(); ++part) candidate /= *part;
      if (isSource(candidate)) return candidate;
    }
  return std::nullopt;
}

std::int64_t lastLineOf(const TracedRegion& region, const TracedShape& shape) {
  std::int64_t last = region.line + std::clamp<std::int64_t>(region.depth, 0, mostLines);
  const auto include = [&](std::int64_t line) {
    if (line < region.line + mostLines) last = std::max(last, line);
  };
  for (const auto& [id, variant] : shape.variants)
    for (const auto& [line, misses] : variant.predictedByLine) include(line);
  for (const TracedRemark& remark : shape.remarks) include(remark.line);
  for (const TracedCompile& compile : shape.compiles) include(compile.line);
  for (const TracedRefusal& refusal : shape.refusedSchedules) include(refusal.line);
  if (shape.refusal) include(shape.refusal->line);
  return last;
}

} // namespace

SourceExcerpt sourceExcerpt(const TracedRegion& region, const TracedShape& shape,
                            const std::vector<std::string>& directories) {
  const std::optional<fs::path> path = find(region.file, directories);
  if (!path || region.line < 1 || region.line > INT32_MAX) return {};
  SourceExcerpt excerpt{.firstLine = std::max<std::int64_t>(1, region.line - linesBefore)};
  const std::int64_t last = lastLineOf(region, shape) + linesAfter;
  std::ifstream in(*path);
  std::string line;
  for (std::int64_t number = 1; number <= last && std::getline(in, line); ++number) {
    if (line.ends_with('\r')) line.pop_back();
    if (number >= excerpt.firstLine) excerpt.lines.push_back(line.substr(0, longestLine));
  }
  return excerpt;
}

} // namespace loopswap::report
