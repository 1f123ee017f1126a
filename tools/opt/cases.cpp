#include "tools/opt/cases.h"

#include "passes/tree/error.h"

#include <fmt/core.h>
#include <llvm/Support/MemoryBuffer.h>

#include <sstream>

namespace loopswap::opt {
namespace {

constexpr std::string_view caseMark = "// CASE ";

bool holdsText(const std::string& line) {
  const std::size_t start = line.find_first_not_of(" \t\r");
  return start != std::string::npos && line.compare(start, 2, "//") != 0;
}

std::vector<InputCase> splitTreeText(const std::string& contents) {
  std::vector<InputCase> cases;
  std::string common;
  // The lines of other cases are left empty, so that errors give the line in the file.
  std::string start;
  bool hasOwnText = false;
  std::istringstream lines(contents);
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number, start += '\n') {
    if (line.starts_with(caseMark)) {
      const std::size_t colon = line.find(':');
      if (colon == std::string::npos || colon == caseMark.size())
        throw Error(Error::Kind::BadInput,
                    fmt::format("{}:1: expected '{}name: options'", number, caseMark));
      cases.push_back({line.substr(caseMark.size(), colon - caseMark.size()),
                       line.substr(colon + 1),
                       cases.empty() ? common : std::get<std::string>(cases.back().program)});
      hasOwnText = false;
    } else if (cases.empty()) {
      common += line + '\n';
      start += line;
    } else if (hasOwnText) {
      std::get<std::string>(cases.back().program) += '\n' + line;
    } else if (holdsText(line)) {
      cases.back().program = start + line;
      hasOwnText = true;
    }
  }
  if (cases.empty()) cases.push_back({.program = contents});
  return cases;
}

} // namespace

std::vector<InputCase> readCases(const Options& options) {
  const auto buffer = llvm::MemoryBuffer::getFileOrSTDIN(options.file);
  if (!buffer) throw Error(Error::Kind::BadInput, "cannot be read: " + buffer.getError().message());
  const std::string contents = (*buffer)->getBuffer().str();
  if (!isIr(options.file, contents)) return splitTreeText(contents);
  std::vector<IrRegion> regions = readIr(contents, options.function, options.asRegions);
  std::vector<InputCase> cases;
  for (IrRegion& region : regions) {
    std::string name = regions.size() > 1 ? region.name : "";
    cases.push_back({.name = std::move(name), .program = std::move(region)});
  }
  return cases;
}

} // namespace loopswap::opt
