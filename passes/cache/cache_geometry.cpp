#include "passes/cache/cache_geometry.h"

#include "passes/tree/error.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <fmt/format.h>
#include <hwloc.h>
#include <sstream>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace loopswap {
namespace {

constexpr std::int64_t kibibyte = 1024;
/// The simulator holds a tag for each line.
constexpr std::int64_t mostLines = std::int64_t{1} << 26;
/// Last-level TLBs have had about this size and shape for years.
constexpr std::int64_t commonTlbEntries = 2048;
constexpr std::int64_t commonTlbWays = 8;
/// A smaller figure from CPUID is not believed, since other vendors leave the field empty.
constexpr unsigned leastReportedTlbEntries = 1024;

/// For a system that tells nothing of its caches.
std::vector<CacheLevel> commonLevels() {
  return {
      {"L1", 32 * kibibyte, 64, 8}, {"L2", 512 * kibibyte, 64, 8}, {"L3", 8192 * kibibyte, 64, 16}};
}

CacheLevel levelOf(const hwloc_obj_attr_u::hwloc_cache_attr_s& cache) {
  CacheLevel level{.name = fmt::format("L{}", cache.depth),
                   .bytes = static_cast<std::int64_t>(cache.size)};
  if (std::has_single_bit(cache.linesize)) level.lineBytes = cache.linesize;
  if (cache.associativity != 0) level.ways = cache.associativity;
  if (level.ways < 0 || level.ways > level.lines()) level.ways = level.lines();
  return level;
}

/// Those above the first CPU that this process may run on.
std::vector<CacheLevel> levelsFromHwloc() {
  std::vector<CacheLevel> levels;
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) return levels;
  // The x86 backend visits every CPU in turn, which takes long on a large or busy node.
  hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM |
                                         HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING);
  if (hwloc_topology_load(topology) == 0) {
    for (hwloc_obj_t object = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, 0); object != nullptr;
         object = object->parent) {
      if (hwloc_obj_type_is_dcache(object->type) == 0 || object->attr->cache.depth > 3) continue;
      const CacheLevel level = levelOf(object->attr->cache);
      if (level.lines() > 0) levels.push_back(level);
    }
  }
  hwloc_topology_destroy(topology);
  return levels;
}

/// hwloc knows no TLBs. Only AMD tells the size of its own, through CPUID.
CacheLevel hostTlb() {
  std::int64_t entries = commonTlbEntries;
#ifdef __x86_64__
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  if (__get_cpuid(0x80000006, &eax, &ebx, &ecx, &edx) != 0 &&
      ((ebx >> 16U) & 0xfffU) >= leastReportedTlbEntries)
    entries = (ebx >> 16U) & 0xfffU;
#endif
  const std::int64_t page = sysconf(_SC_PAGESIZE);
  return {.name = "TLB", .bytes = entries * page, .lineBytes = page, .ways = commonTlbWays};
}

[[noreturn]] void reject(std::string_view item, std::string_view why) {
  throw Error(Error::Kind::BadInput,
              fmt::format("cannot read the cache '{}': {}; an example is L1=32K/8/64", item, why));
}

std::int64_t parseSize(std::string_view text, std::string_view item) {
  std::uint32_t number = 0;
  const auto [rest, status] = std::from_chars(text.begin(), text.end(), number);
  if (status != std::errc{}) reject(item, fmt::format("'{}' is not a size", text));
  const std::string_view unit(rest, text.end());
  std::int64_t scale = 1;
  for (const std::string prefix : {"", "K", "M", "G"}) {
    if (unit == prefix || unit == prefix + "B" || unit == prefix + "IB") return number * scale;
    scale *= kibibyte;
  }
  reject(item, "a size is a whole number, and the units are K, M and G");
}

/// `fields` are "SIZE/WAYS/LINE", or the first of them.
void update(CacheLevel& level, const std::string& fields, std::string_view item) {
  std::vector<std::int64_t> numbers;
  std::istringstream stream(fields);
  for (std::string field; std::getline(stream, field, '/');)
    numbers.push_back(parseSize(field, item));
  if (numbers.empty() || numbers.size() > 3) reject(item, "give a size, ways and a line size");
  level.bytes = numbers[0];
  if (numbers.size() > 1) level.ways = numbers[1];
  if (numbers.size() > 2) level.lineBytes = numbers[2];
  if (level.bytes == 0 && level.name != "L1" && level.name != "TLB") return;
  if (level.lineBytes < 8 || !std::has_single_bit(static_cast<std::uint64_t>(level.lineBytes)))
    reject(item, "the line size must be a power of two, from 8");
  if (level.ways == 0 || level.sets() == 0) reject(item, "it must hold at least one set of lines");
  if (level.lines() > mostLines) reject(item, fmt::format("it has over {} lines", mostLines));
}

CacheLevel& levelNamed(CacheGeometry& caches, const std::string& name, std::string_view item) {
  if (name == "TLB") return caches.tlb;
  if (name != "L1" && name != "L2" && name != "L3")
    reject(item, "the levels are L1, L2, L3 and TLB");
  const auto place = std::ranges::lower_bound(caches.levels, name, {}, &CacheLevel::name);
  if (place != caches.levels.end() && place->name == name) return *place;
  return *caches.levels.insert(place, {.name = name});
}

std::string printSize(std::int64_t bytes) {
  for (const char* unit : {"", "K", "M"}) {
    if (bytes % kibibyte != 0) return fmt::format("{}{}", bytes, unit);
    bytes /= kibibyte;
  }
  return fmt::format("{}G", bytes);
}

} // namespace

CacheGeometry hostCaches() {
  static const CacheGeometry host = [] {
    const std::vector<CacheLevel> levels = levelsFromHwloc();
    return CacheGeometry{levels.empty() ? commonLevels() : levels, hostTlb()};
  }();
  return host;
}

CacheGeometry parseCaches(std::string_view text) {
  std::string plain;
  for (const unsigned char c : text)
    if (std::isspace(c) == 0) plain += static_cast<char>(std::toupper(c));
  CacheGeometry caches = hostCaches();
  std::istringstream items(plain);
  for (std::string item; std::getline(items, item, ',');) {
    if (item.empty()) continue;
    const std::size_t equals = item.find('=');
    if (equals == std::string::npos) reject(item, "it needs a level, '=' and a size");
    update(levelNamed(caches, item.substr(0, equals), item), item.substr(equals + 1), item);
  }
  std::erase_if(caches.levels, [](const CacheLevel& level) { return level.bytes == 0; });
  return caches;
}

std::string printCaches(const CacheGeometry& caches) {
  const auto print = [](const CacheLevel& level) {
    return fmt::format("{}={}/{}/{}", level.name, printSize(level.bytes), level.ways,
                       printSize(level.lineBytes));
  };
  std::string text;
  for (const std::string name : {"L1", "L2", "L3"}) {
    const auto level = std::ranges::find(caches.levels, name, &CacheLevel::name);
    text += (level == caches.levels.end() ? name + "=0" : print(*level)) + ",";
  }
  return text + print(caches.tlb);
}

} // namespace loopswap
