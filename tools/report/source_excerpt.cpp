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
constexpr std::int64_t longestGap = 30;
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

std::set<std::int64_t> mentionedLines(const TracedShape& shape) {
  std::set<std::int64_t> lines;
  for (const auto& [id, variant] : shape.variants)
    for (const auto& [line, misses] : variant.predictedByLine) lines.insert(line);
  for (const TracedRemark& remark : shape.remarks) lines.insert(remark.line);
  for (const TracedCompile& compile : shape.compiles) lines.insert(compile.line);
  for (const TracedRefusal& refusal : shape.refusedSchedules) lines.insert(refusal.line);
  if (shape.refusal) lines.insert(shape.refusal->line);
  return lines;
}

/// The trace does not say where a loop ends, so it is taken to end before a long stretch of lines
/// that nothing refers to.
std::set<std::int64_t> linesOfLoop(const TracedRegion& region, const TracedShape& shape) {
  if (region.line < 1 || region.line > INT32_MAX) return {};
  std::int64_t last = region.line + std::clamp<std::int64_t>(region.depth, 0, mostLines);
  for (const std::int64_t line : mentionedLines(shape))
    if (line < region.line + mostLines && line <= last + longestGap) last = std::max(last, line);
  std::int64_t first = region.line;
  if (region.run && region.run->first <= region.line && region.line <= region.run->last) {
    first = std::max(region.run->first, region.line - mostLines);
    last = std::min(region.run->last, region.line + mostLines);
  }
  std::set<std::int64_t> lines;
  for (std::int64_t line = first - linesBefore; line <= last + linesAfter; ++line)
    lines.insert(line);
  return lines;
}

/// One excerpt for each run of consecutive lines.
std::vector<SourceExcerpt> readLines(const TracedRegion& region,
                                     const std::set<std::int64_t>& wanted,
                                     const std::vector<std::string>& directories) {
  const std::optional<fs::path> path = find(region.file, directories);
  if (!path || wanted.empty()) return {};
  std::vector<SourceExcerpt> excerpts;
  std::ifstream in(*path);
  std::string line;
  for (std::int64_t number = 1; number <= *wanted.rbegin() && std::getline(in, line); ++number) {
    if (!wanted.contains(number)) continue;
    if (excerpts.empty() || !wanted.contains(number - 1)) excerpts.push_back({number});
    if (line.ends_with('\r')) line.pop_back();
    excerpts.back().lines.push_back(line.substr(0, longestLine));
  }
  return excerpts;
}

} // namespace

SourceExcerpt sourceExcerpt(const TracedRegion& region, const TracedShape& shape,
                            const std::vector<std::string>& directories) {
  std::vector<SourceExcerpt> excerpts = readLines(region, linesOfLoop(region, shape), directories);
  return excerpts.empty() ? SourceExcerpt{} : std::move(excerpts.front());
}

std::vector<SourceExcerpt> distantExcerpts(const TracedRegion& region, const TracedShape& shape,
                                           const std::vector<std::string>& directories) {
  std::set<std::int64_t> lines = mentionedLines(shape);
  for (const std::int64_t line : linesOfLoop(region, shape)) lines.erase(line);
  while (std::ssize(lines) > mostLines) lines.erase(std::prev(lines.end()));
  return readLines(region, lines, directories);
}

} // namespace loopswap::report
