#include "tools/doctor/readings_file.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <fstream>

namespace loopswap::doctor {
namespace {

using counters::Prefetches;
using Json = nlohmann::ordered_json;

constexpr const char* formatName = "loopswap-doctor";
constexpr int formatVersion = 1;
/// No walk comes near this, and the model's arithmetic stays exact below it.
constexpr std::int64_t mostWalkBytes = std::int64_t{1} << 40;

Json walkJson(const Walk& walk, const Readings& readings) {
  Json entry{{"pattern", nameOf(walk.pattern)},
             {"bytes", walk.bytes},
             {"ns", walk.nsPerAccess},
             {"counts", nullptr},
             {"checks", Json::array()},
             {"predicted", predictedMissesPerAccess(walk, readings.caches)}};
  if (walk.countsPerAccess)
    entry["counts"] = std::vector(walk.countsPerAccess->begin(),
                                  walk.countsPerAccess->begin() + readings.counters.meters.size());
  for (const CountCheck check : readings.checksOf(walk)) entry["checks"].push_back(nameOf(check));
  return entry;
}

template <typename Enum> Enum named(const Json& name, std::initializer_list<Enum> values) {
  std::vector<const char*> names;
  for (const Enum value : values)
    if (name == names.emplace_back(nameOf(value))) return value;
  throw std::runtime_error(fmt::format("{} is none of: {}", name.dump(), fmt::join(names, ", ")));
}

Walk readWalk(const Json& entry, std::size_t meters) {
  const Json& bytes = entry.at("bytes");
  if (!bytes.is_number_integer() || bytes <= 0 || bytes > mostWalkBytes)
    throw std::runtime_error(fmt::format("a walk cannot have {} bytes", bytes.dump()));
  Walk walk{
      named(entry.at("pattern"), {Pattern::Chase, Pattern::Stream, Pattern::Store, Pattern::Pages}),
      bytes, entry.at("ns")};
  if (entry.at("counts").is_null()) return walk;
  const auto counts = entry.at("counts").get<std::vector<double>>();
  if (counts.size() != meters)
    throw std::runtime_error(
        fmt::format("a walk has {} counts for {} meters", counts.size(), meters));
  std::ranges::copy(counts, walk.countsPerAccess.emplace().begin());
  return walk;
}

Readings readReadings(const Json& file) {
  if (!file.is_object() || file.value("format", "") != formatName)
    throw std::runtime_error("it was not written by `loopswap doctor --save`");
  if (file.at("version") != formatVersion)
    throw std::runtime_error(fmt::format("it has version {}, and this release reads version {}",
                                         file.at("version").dump(), formatVersion));
  Readings readings{file.at("machine"),
                    parseCaches(file.at("caches").get<std::string>()),
                    {.problem = file.at("problem"), .remedy = file.at("remedy")}};
  std::vector<counters::Meter>& meters = readings.counters.meters;
  for (const Json& meter : file.at("meters").get_ref<const Json::array_t&>())
    meters.push_back({meter.at("level"), meter.at("events"),
                      named(meter.at("prefetches"),
                            {Prefetches::Unknown, Prefetches::Included, Prefetches::Excluded})});
  if (meters.size() > counters::maxEvents)
    throw std::runtime_error(fmt::format("it has over {} meters", counters::maxEvents));
  for (const Json& walk : file.at("walks").get_ref<const Json::array_t&>())
    readings.walks.push_back(readWalk(walk, meters.size()));
  if (readings.walks.empty()) throw std::runtime_error("it has no walks");
  return readings;
}

} // namespace

std::string printReadings(const Readings& readings) {
  Json file{{"format", formatName},
            {"version", formatVersion},
            {"passed", readings.pass()},
            {"machine", readings.machine},
            {"caches", printCaches(readings.caches)},
            {"meters", Json::array()},
            {"problem", readings.counters.problem},
            {"remedy", readings.counters.remedy},
            {"walks", Json::array()}};
  for (const counters::Meter& meter : readings.counters.meters)
    file["meters"].push_back(
        {{"level", meter.level}, {"events", meter.name}, {"prefetches", nameOf(meter.prefetches)}});
  for (const Walk& walk : readings.walks) file["walks"].push_back(walkJson(walk, readings));
  return file.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

void saveReadings(const Readings& readings, const std::filesystem::path& path) {
  const std::string text = printReadings(readings);
  if (!(std::ofstream(path) << text << std::flush))
    throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
}

Readings loadReadings(const std::filesystem::path& path) {
  std::ifstream file(path);
  if (!file)
    throw std::system_error(errno, std::generic_category(), "cannot read " + path.string());
  try {
    return readReadings(Json::parse(file));
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format("cannot replay {}: {}", path.string(), error.what()));
  }
}

} // namespace loopswap::doctor
