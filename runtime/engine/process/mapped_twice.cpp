#include "runtime/engine/process/mapped_twice.h"

#include <algorithm>
#include <sstream>
#include <vector>

namespace loopswap::engine {
namespace {

struct Mapping {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::string permissions;
  std::uint64_t offset = 0;
  std::string device;
  std::uint64_t inode = 0;

  [[nodiscard]] bool writesToFile() const {
    return permissions.ends_with('s') && permissions.find('w') != std::string::npos;
  }
  [[nodiscard]] bool sharesBytesWith(const Mapping& other) const {
    return inode == other.inode && device == other.device && begin != other.begin &&
           offset < other.offset + (other.end - other.begin) &&
           other.offset < offset + (end - begin) && (writesToFile() || other.writesToFile());
  }
};

std::vector<Mapping> filesIn(const std::string& maps) {
  std::vector<Mapping> mappings;
  std::istringstream lines(maps);
  for (std::string line; std::getline(lines, line);) {
    Mapping each;
    char dash = 0;
    std::istringstream(line) >> std::hex >> each.begin >> dash >> each.end >> each.permissions >>
        each.offset >> each.device >> std::dec >> each.inode;
    // The first segment of System V shared memory has inode 0, as anonymous memory does.
    if (each.inode != 0 || each.permissions.ends_with('s')) mappings.push_back(each);
  }
  return mappings;
}

} // namespace

bool isMappedTwice(const std::string& maps, std::span<const std::uint64_t> addresses) {
  const std::vector<Mapping> mappings = filesIn(maps);
  return std::ranges::any_of(mappings, [&](const Mapping& mapping) {
    const auto isInside = [&](std::uint64_t at) { return at >= mapping.begin && at < mapping.end; };
    return std::ranges::any_of(addresses, isInside) &&
           std::ranges::any_of(mappings,
                               [&](auto& other) { return mapping.sharesBytesWith(other); });
  });
}

} // namespace loopswap::engine
