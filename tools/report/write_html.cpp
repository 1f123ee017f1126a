#include "tools/report/write_html.h"

#include "tools/report/measure_peak.h"
#include "tools/report/report_json.h"
#include "tools/report/source_excerpt.h"

#include <nlohmann/json.hpp>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace loopswap::report {

// Made from page/ by embed_page.py. The data goes between the two.
extern const char* const pageStart;
extern const char* const pageEnd;

namespace {

using Json = nlohmann::json;

// These keep the page under 5 MB, and quick to open, whatever the trace holds.
constexpr std::size_t shapeBytes = 3'500'000;
constexpr std::size_t mostShapes = 100;
constexpr std::size_t samplesPerShape = 4000;
constexpr std::size_t mostEvents = 300;

void keepFirst(Json& array, std::size_t count) {
  if (array.size() > count) array.erase(array.begin() + std::ptrdiff_t(count), array.end());
}

/// Rows of start, call and time, followed by the counts.
Json samplesJson(const TracedVariant& variant, std::size_t limit) {
  Json rows = Json::array();
  const std::size_t stride = variant.samples.size() / limit + 1;
  for (std::size_t i = 0; i < variant.samples.size(); i += stride) {
    const TracedSample& sample = variant.samples[i];
    Json row{std::llround(sample.at), sample.call, std::round(sample.ns * 10) / 10};
    for (const double count : sample.counts)
      row.push_back(std::isnan(count) ? Json() : Json(std::llround(count)));
    rows.push_back(std::move(row));
  }
  return rows;
}

Json pageShape(const ShapeOfRegion& entry, const std::vector<std::string>& sourceDirectories) {
  const TracedShape& shape = *entry.shape;
  Json json = shapeJson(entry.shapeId, shape);
  json["kernel"] = entry.region->kernel;
  json["location"] = entry.region->location();
  const SourceExcerpt source = sourceExcerpt(*entry.region, shape, sourceDirectories);
  json["source"] = {{"first_line", source.firstLine}, {"lines", source.lines}};
  for (const char* events : {"swaps", "compiles", "refused_schedules", "phases"})
    keepFirst(json[events], mostEvents);
  const std::size_t limit = samplesPerShape / shape.variants.size() + 1;
  for (Json& variant : json["variants"])
    variant["samples"] = samplesJson(shape.variants.at(variant["id"].get<Id>()), limit);
  return json;
}

/// So that no text can end the script element that holds it.
std::string scriptSafe(const Json& json) {
  std::string safe;
  for (const char character : jsonText(json))
    if (character == '<')
      safe += "\\u003c";
    else
      safe += character;
  return safe;
}

Json pageShapes(const TracedRun& trace, const std::vector<std::string>& sourceDirectories) {
  Json shapes = Json::array();
  std::size_t bytes = 0;
  for (const ShapeOfRegion& entry : trace.shapesByTime()) {
    Json shape = pageShape(entry, sourceDirectories);
    bytes += scriptSafe(shape).size();
    if (!shapes.empty() && (bytes > shapeBytes || shapes.size() == mostShapes)) break;
    shapes.push_back(std::move(shape));
  }
  return shapes;
}

/// The speed of arithmetic, and of reading data that misses each level.
Json roofs(const TracedProcess& process) {
  std::array<char, 256> host{};
  if (gethostname(host.data(), host.size() - 1) != 0 || process.host != host.data()) return nullptr;
  constexpr double seconds = 0.04;
  constexpr long largestArray = 192L << 20;
  Json bandwidth = Json::object();
  for (const auto& [level, name] : {std::pair("L1", _SC_LEVEL1_DCACHE_SIZE),
                                    {"L2", _SC_LEVEL2_CACHE_SIZE},
                                    {"L3", _SC_LEVEL3_CACHE_SIZE}})
    if (const long bytes = sysconf(name); bytes > 0)
      bandwidth[level] = streamGigabytesPerSecond(std::min(4 * bytes, largestArray), seconds);
  return {{"gigaflops", peakGigaflops(seconds)}, {"bandwidth", bandwidth}};
}

} // namespace

void writeHtml(std::ostream& out, const TracedRun& trace,
               const std::vector<std::string>& sourceDirectories) {
  Json page = runJson(trace);
  page["process_count"] = trace.processes.size();
  page["run_ns"] = trace.runNs();
  page["shape_count"] = trace.shapesByTime().size();
  page["shapes"] = pageShapes(trace, sourceDirectories);
  page["roofs"] = page["shapes"].empty() ? Json() : roofs(trace.processes.front());
  keepFirst(page["processes"], 1);
  keepFirst(page["notes"], mostEvents);
  keepFirst(page["warnings"], mostEvents);
  out << pageStart << scriptSafe(page) << pageEnd;
}

} // namespace loopswap::report
