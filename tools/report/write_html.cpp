#include "tools/report/write_html.h"

#include "tools/report/coverage.h"
#include "tools/report/measure_peak.h"
#include "tools/report/nesting.h"
#include "tools/report/note_groups.h"
#include "tools/report/overview_text.h"
#include "tools/report/report_json.h"
#include "tools/report/source_excerpt.h"
#include "tools/report/source_loops.h"
#include "tools/report/text_table.h"
#include "tools/report/write_summary.h"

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
constexpr std::size_t shapeBytes = 3'200'000;
constexpr std::size_t loopBytes = 1'000'000;
constexpr std::size_t mostShapesOfLoop = 50;
constexpr std::size_t samplesPerShape = 4000;
constexpr std::size_t mostEvents = 300;

/// The tolerance of the verdict "agrees", which a trace does not record.
constexpr double agreementFactor = 1.35;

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

Json sourceJson(const ShapeOfRegion& entry, const std::vector<std::string>& directories) {
  std::vector excerpts = distantExcerpts(*entry.region, *entry.shape, directories);
  excerpts.insert(excerpts.begin(), sourceExcerpt(*entry.region, *entry.shape, directories));
  Json source = Json::array();
  for (const SourceExcerpt& excerpt : excerpts)
    if (!excerpt.lines.empty())
      source.push_back({{"first_line", excerpt.firstLine}, {"lines", excerpt.lines}});
  return source;
}

Json pageShape(const ShapeOfRegion& entry, const Diagnoser& diagnoser,
               const std::vector<std::string>& sourceDirectories) {
  const TracedShape& shape = *entry.shape;
  Json json = shapeJson(entry.shapeId, shape, diagnoser.diagnose(*entry.region, shape));
  json["kernel"] = entry.region->kernel;
  json["location"] = entry.region->location();
  json["region"] = entry.regionId;
  json["line"] = entry.region->line;
  json["source"] = sourceJson(entry, sourceDirectories);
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

using ShapeIndices = std::map<const TracedShape*, std::size_t>;

/// Every loop gets the details of one shape before any gets those of a second.
Json pageShapes(const std::vector<SourceLoop>& loops, const Diagnoser& diagnoser,
                const std::vector<std::string>& sourceDirectories, ShapeIndices& indices) {
  Json shapes = Json::array();
  std::size_t bytes = 0;
  for (std::size_t rank = 0; rank < mostShapesOfLoop; ++rank)
    for (const SourceLoop& loop : loops) {
      if (rank >= loop.shapes.size()) continue;
      Json shape = pageShape(loop.shapes[rank], diagnoser, sourceDirectories);
      bytes += scriptSafe(shape).size();
      if (!shapes.empty() && bytes > shapeBytes) return shapes;
      indices.emplace(loop.shapes[rank].shape, shapes.size());
      shapes.push_back(std::move(shape));
    }
  return shapes;
}

Json shapeRow(const TracedShape& shape, const Totals& shown, double runNs,
              const ShapeIndices& indices) {
  const std::optional<double> speedUp = shape.speedUp(shape.variants.at(shape.winner));
  return {{"label", shape.label(Copies::Hidden)},
          {"time_ns", shown.timeNs()},
          {"estimated", shown.isEstimate()},
          {"saved_ns", shape.lacksBaseline() ? Json()
                                             : Json(shownSavingNs(shape.totals.netSavedNs(),
                                                                  shape.winner != 0, runNs))},
          {"outcome", keyOf(outcomeOf(shape))},
          {"winner", shape.winner},
          {"speed_up", speedUp ? Json(*speedUp) : Json()},
          {"index", indices.contains(&shape) ? Json(indices.at(&shape)) : Json()}};
}

Json loopRow(const SourceLoop& loop, double runNs, const Nesting& nesting,
             const Diagnoser& diagnoser, const ShapeIndices& indices) {
  Json shapes = Json::array();
  for (const ShapeOfRegion& entry : loop.shapes)
    if (shapes.size() < mostShapesOfLoop)
      shapes.push_back(
          shapeRow(*entry.shape, nesting.totalsOf(*entry.region, *entry.shape), runNs, indices));
  const std::optional<double> savedNs = loop.savedNs();
  return {
      {"kernel", loop.kernel()},
      {"location", loop.location()},
      {"is_run", loop.isRun()},
      {"is_loop", loop.isLoop()},
      {"outer_line", loop.outer != nullptr ? Json(loop.outer->line) : Json()},
      {"time_ns", loop.totals.timeNs()},
      {"estimated", loop.totals.isEstimate()},
      {"finding", findingJson(diagnoser.diagnose(loop))},
      {"saved_ns", savedNs ? Json(shownSavingNs(*savedNs, loop.winnerCount() > 0, runNs)) : Json()},
      {"shape_count", loop.shapes.size()},
      {"won_count", loop.winnerCount()},
      {"shapes", shapes}};
}

Json pageLoops(const std::vector<SourceLoop>& loops, const TracedRun& trace,
               const Diagnoser& diagnoser, const ShapeIndices& indices) {
  const Nesting nesting(trace);
  Json rows = Json::array();
  std::size_t bytes = 0;
  for (const SourceLoop& loop : loops) {
    Json row = loopRow(loop, trace.runNs(), nesting, diagnoser, indices);
    bytes += scriptSafe(row).size();
    if (!rows.empty() && bytes > loopBytes) break;
    rows.push_back(std::move(row));
  }
  return rows;
}

Json pageNotes(const TracedRun& trace) {
  Json notes = Json::array();
  for (const NoteGroup& group : groupNotes(trace.notes))
    notes.push_back({{"level", group.level}, {"text", group.text}, {"subjects", group.subjects}});
  return notes;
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
  page["whole_ns"] = coverageOf(trace).wholeNs;
  page["elsewhere_note"] = noteOnElsewhere(trace);
  page["busy_note"] = noteOnBusyProcessors(trace);
  page["cost"] = costText(trace.totals());
  // The command of one rank lacks its launcher.
  const std::string program =
      trace.processes.size() == 1 ? shellWords(trace.processes.front().command) : "PROGRAM";
  page["next_command"] = commandThatHelps(trace, program).value_or("");
  page["shape_count"] = trace.shapesByTime().size();
  page["complete"] = std::ranges::all_of(trace.processes, &TracedProcess::exitedInOrder);
  page["agreement_factor"] = agreementFactor;
  const std::vector<SourceLoop> loops = sourceLoops(trace);
  const Diagnoser diagnoser(trace);
  ShapeIndices indices;
  page["shapes"] = pageShapes(loops, diagnoser, sourceDirectories, indices);
  page["loops"] = pageLoops(loops, trace, diagnoser, indices);
  page["loop_count"] = loops.size();
  page["notes"] = pageNotes(trace);
  page["roofs"] = page["shapes"].empty() ? Json() : roofs(trace.processes.front());
  keepFirst(page["processes"], 1);
  keepFirst(page["notes"], mostEvents);
  keepFirst(page["warnings"], mostEvents);
  out << pageStart << scriptSafe(page) << pageEnd;
}

} // namespace loopswap::report
