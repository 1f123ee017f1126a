#include "tools/wrapper/check_kernels.h"

#include "tools/wrapper/name_records.h"

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <set>
#include <utility>

namespace loopswap::wrapper {
namespace {

using embed::RecordKind;

constexpr std::size_t nearNamesShown = 5;

bool namesFunction(const NameRecord& record) {
  return record.kind == RecordKind::Kernel || record.kind == RecordKind::OtherFunction;
}

std::size_t editDistance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 1; at < row.size(); ++at) {
      const bool same =
          std::tolower(letter) == std::tolower(static_cast<unsigned char>(to[at - 1]));
      const std::size_t best = std::min({row[at] + 1, row[at - 1] + 1, diagonal + (same ? 0 : 1)});
      diagonal = std::exchange(row[at], best);
    }
  }
  return row.back();
}

std::string nearNames(const std::string& pattern, const std::vector<NameRecord>& functions) {
  std::set<std::pair<std::size_t, std::string>> ranked;
  for (const NameRecord& function : functions) {
    const std::string name = embed::withoutTemplateArguments(function.name);
    const std::string last = name.substr(name.find_last_of(':') + 1);
    ranked.emplace(std::min(editDistance(pattern, name), editDistance(pattern, last)), name);
  }
  std::string list;
  std::size_t shown = 0;
  for (const auto& [distance, name] : ranked)
    if (shown++ < nearNamesShown) list += (list.empty() ? "" : ", ") + name;
  return list;
}

std::string complaintAbout(const std::string& pattern, const std::vector<NameRecord>& functions) {
  std::string unselected;
  for (const NameRecord& function : functions) {
    if (!embed::matchesKernel(pattern, function.name, function.language)) continue;
    if (function.kind == RecordKind::Kernel) return {};
    unselected = function.name;
  }
  const std::string option = "--kernel '" + pattern + "'";
  if (!unselected.empty())
    return option + " matches " + unselected + ", whose file was compiled without that option";
  if (functions.empty())
    return option + " matches nothing: no part of the program was compiled by loopswap";
  return option + " matches no function in the program; nearest: " + nearNames(pattern, functions);
}

} // namespace

bool isConfigurationProbe(const CommandLine& line) {
  // Autoconf's first link names no output.
  const auto isAutoconfs = [](const std::filesystem::path& file) {
    return file.filename().native().starts_with("conftest");
  };
  std::error_code error;
  const std::filesystem::path output = std::filesystem::absolute(line.output, error);
  const auto isBeneath = [&](const char* directory) {
    return std::ranges::find(output, directory) != output.end();
  };
  return isAutoconfs(output) || std::ranges::any_of(line.inputs, isAutoconfs) ||
         output.filename().native().starts_with("cmTC_") || isBeneath("CMakeFiles") ||
         isBeneath("meson-private");
}

std::vector<std::string> checkKernels(const CommandLine& line) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(line.output, error) || isConfigurationProbe(line))
    return {};
  std::set<std::string> patterns(line.kernels.begin(), line.kernels.end());
  patterns.insert(line.fastKernels.begin(), line.fastKernels.end());
  std::vector<NameRecord> functions;
  for (const NameRecord& record : readRecords(line.output)) {
    if (record.kind == RecordKind::Pattern)
      patterns.insert(record.name);
    else if (namesFunction(record))
      functions.push_back(record);
  }
  for (const std::string& library : line.sharedLibraries)
    for (const NameRecord& record : readRecords(library))
      if (namesFunction(record)) functions.push_back(record);

  std::vector<std::string> complaints;
  for (const std::string& pattern : patterns)
    if (std::string complaint = complaintAbout(pattern, functions); !complaint.empty())
      complaints.push_back(std::move(complaint));
  return complaints;
}

} // namespace loopswap::wrapper
