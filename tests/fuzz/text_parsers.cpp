#include "passes/cache/cache_geometry.h"
#include "passes/transform/schedule.h"
#include "passes/tree/error.h"
#include "passes/tree/parse.h"
#include "passes/tree/print.h"
#include "passes/tree/verify.h"
#include "runtime/engine/config/pins.h"
#include "tests/fuzz/parsers.h"
#include "tools/report/read_traces.h"
#include "tools/report/report_json.h"
#include "tools/report/write_csv.h"
#include "tools/report/write_perfetto.h"
#include "tools/report/write_text.h"

#include <sstream>

namespace loopswap::fuzz {
namespace {

/// Nothing if the input is refused with this type of error.
template <typename Refusal, typename Parse> auto attempt(const Parse& parse) {
  try {
    return std::optional(parse());
  } catch (const Refusal& refusal) {
    require(*refusal.what() != '\0', "a refusal has a reason");
    return std::optional<decltype(parse())>();
  }
}

void readSchedule(std::string_view text) {
  if (const auto schedule = attempt<Error>([&] { return parseSchedule(text); }))
    require(parseSchedule(printSchedule(*schedule)) == *schedule, "a schedule reads back");
}

void readTree(std::string_view text) {
  const auto tree = attempt<Error>([&] {
    Tree parsed = parseTree(text);
    verifyTree(parsed);
    return parsed;
  });
  if (tree) require(!printTree(*tree).empty(), "a sound tree prints");
}

void readCaches(std::string_view text) {
  const auto caches = attempt<Error>([&] { return parseCaches(text); });
  if (!caches) return;
  require(parseCaches(printCaches(*caches)) == *caches, "a geometry reads back");
  for (const CacheLevel& level : caches->levels) require(level.sets() > 0, "a cache has sets");
}

void readPins(std::string_view text) {
  const auto pins = attempt<std::invalid_argument>([&] { return engine::parsePins(text); });
  for (const engine::Pin& pin : pins.value_or(std::vector<engine::Pin>()))
    require(!pin.schedule.empty() &&
                engine::findPin(*pins, pin.kernel, pin.line,
                                pin.isForRun ? engine::RegionKind::Run : engine::RegionKind::Nest),
            "a pin is found by its own heading");
}

/// Whatever the reader lets through, the writers must bear.
void readTrace(std::string_view text) {
  std::istringstream in{std::string(text)};
  const auto trace = attempt<std::runtime_error>([&] { return report::readTrace(in, "fuzz", 8); });
  if (!trace) return;
  std::ostringstream out;
  report::writeText(out, *trace, {});
  report::writeCsv(out, *trace);
  report::writeJson(out, *trace);
  report::writePerfetto(out, *trace);
}

} // namespace

std::vector<Parser> textParsers() {
  return {{"schedule", readSchedule},
          {"tree", readTree},
          {"caches", readCaches},
          {"pins", readPins},
          {"trace", readTrace}};
}

} // namespace loopswap::fuzz
