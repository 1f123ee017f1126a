#include "tools/report/report_json.h"

#include "tools/report/coverage.h"
#include "tools/report/source_loops.h"

#include <nlohmann/json.hpp>

namespace loopswap::report {
namespace {

using Json = nlohmann::json;

template <typename T> Json orNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <typename Range, typename Convert> Json arrayOf(const Range& range, Convert convert) {
  Json array = Json::array();
  for (const auto& element : range) array.push_back(convert(element));
  return array;
}

Json remarkJson(const TracedRemark& remark) {
  return {{"line", remark.line}, {"text", remark.text}};
}

Json runLinesJson(const TracedRegion& region) {
  if (!region.run) return nullptr;
  return {{"first_line", region.run->first}, {"last_line", region.run->last}};
}

Json totalsJson(const Totals& totals) {
  return {{"calls", totals.calls},
          {"run_ns", totals.runNs},
          {"saved_ns", totals.savedNs},
          {"net_saved_ns", totals.netSavedNs()},
          {"trial_ns", totals.trialNs},
          {"blocked_ns", totals.blockedNs},
          {"worker_ns", totals.workerNs},
          {"shared_ns", totals.sharedNs},
          {"exit_worker_ns", totals.exitWorkerNs},
          {"estimated_unwatched_ns", totals.unwatchedNs}};
}

Json coverageJson(const Coverage& coverage) {
  Json shares{{"elsewhere", coverage.elsewhere}};
  for (const auto& [outcome, share] : coverage.shares) shares[keyOf(outcome)] = share;
  return shares;
}

/// The simulator's figure stands beside the hardware's, or in for it if the level was not counted.
Json missesJson(const TracedVariant& variant, const std::string& level) {
  const std::optional<double> measured = missesAt(variant.measured, level);
  const std::optional<double> simulated = missesAt(variant.simulated, level);
  Json ideal{{"level", level},
             {"predicted", orNull(missesAt(variant.predicted, level))},
             {"measured", orNull(simulated)},
             {"source", simulated ? "simulated" : "unavailable"}};
  if (!measured) return ideal;
  Json entry{{"level", level},
             {"predicted", orNull(predictedAt(variant, level))},
             {"measured", *measured},
             {"source", variant.source}};
  if (variant.source == "hardware")
    entry["predicted_cold"] = orNull(missesAt(variant.predictedCold, level));
  if (simulated) entry["beside"] = std::move(ideal);
  return entry;
}

Json arrayJson(const TracedArray& array) {
  return {{"line", array.line},
          {"array", array.array},
          {"misses", arrayOf(array.predicted, [&](const TracedMisses& entry) -> Json {
             return {{"level", entry.level},
                     {"predicted", entry.misses},
                     {"simulated", orNull(missesAt(array.simulated, entry.level))}};
           })}};
}

Json lineJson(const std::pair<const std::int64_t, Misses>& line) {
  return {{"line", line.first},
          {"misses", arrayOf(line.second, [](const TracedMisses& entry) -> Json {
             return {{"level", entry.level}, {"predicted", entry.misses}};
           })}};
}

Json verdictJson(const TracedVerdict& verdict) {
  return {{"level", verdict.level}, {"finding", verdict.finding}, {"response", verdict.response}};
}

Json variantJson(const TracedShape& shape, Id id, const TracedVariant& variant) {
  return {{"id", id},
          {"schedule", variant.schedule},
          {"vector_width", variant.vectorWidth},
          {"loop_order", variant.loopOrder},
          {"loops", variant.loops},
          {"origin", variant.origin},
          {"state", variant.state},
          {"calls", variant.calls},
          {"timed_calls", variant.timedCalls},
          {"declined_calls", variant.declinedCalls},
          {"median_ns", orNull(variant.medianNs)},
          {"low_ns", orNull(variant.lowNs)},
          {"high_ns", orNull(variant.highNs)},
          {"speed_up", orNull(shape.speedUp(variant))},
          {"predicted_ns", variant.predictedNs > 0 ? Json(variant.predictedNs) : Json()},
          {"misses", arrayOf(levelsOf(variant),
                             [&](const std::string& level) { return missesJson(variant, level); })},
          {"sampled_share", orNull(variant.sampledShare)},
          {"guessed_share", orNull(variant.guessedShare)},
          {"lines", arrayOf(variant.predictedByLine, lineJson)},
          {"arrays", arrayOf(variant.arrays, arrayJson)},
          {"verdicts", arrayOf(variant.verdicts, verdictJson)}};
}

Json swapJson(const TracedSwap& swap) {
  return {{"call", swap.call},     {"from", swap.from},     {"to", swap.to},
          {"reason", swap.reason}, {"at_ns", swap.when.at}, {"process", swap.when.process}};
}

Json compileJson(const TracedCompile& compile) {
  return {{"at_ns", compile.start.at},  {"process", compile.start.process},
          {"ns", compile.ns},           {"schedule", compile.schedule},
          {"outcome", compile.outcome}, {"variant", orNull(compile.variant)},
          {"reason", compile.reason},   {"line", compile.line},
          {"unknown", compile.unknown}};
}

Json refusalJson(const TracedRefusal& refusal) {
  return {{"schedule", refusal.schedule},
          {"reason", refusal.reason},
          {"line", refusal.line},
          {"unknown", refusal.unknown}};
}

Json phaseJson(const TracedPhase& phase) {
  return {{"at_ns", phase.when.at},
          {"process", phase.when.process},
          {"call", phase.call},
          {"phase", phase.phase},
          {"reason", phase.reason}};
}

Json regionJson(const std::pair<const Id, TracedRegion>& entry, const Diagnoser& diagnoser) {
  const TracedRegion& region = entry.second;
  const auto shape = [&](const auto& s) {
    return shapeJson(s.first, s.second, diagnoser.diagnose(region, s.second));
  };
  return {{"id", entry.first},           {"kernel", region.kernel},
          {"file", region.file},         {"line", region.line},
          {"depth", region.depth},       {"hash", region.hash},
          {"run", runLinesJson(region)}, {"shapes", arrayOf(region.shapes, shape)}};
}

Json loopJson(const SourceLoop& loop, const Diagnoser& diagnoser) {
  const auto reference = [](const ShapeOfRegion& entry) -> Json {
    return {{"region", entry.regionId}, {"shape", entry.shapeId}};
  };
  Json json{{"kernel", loop.kernel()},
            {"file", loop.file()},
            {"line", loop.line()},
            {"outer_line", loop.outer != nullptr ? Json(loop.outer->line) : Json()},
            {"run", loop.isRun() ? runLinesJson(loop.region()) : Json()},
            {"totals", totalsJson(loop.totals)},
            {"shapes", arrayOf(loop.shapes, reference)}};
  json.update(findingJson(diagnoser.diagnose(loop)));
  return json;
}

Json processJson(const TracedProcess& process) {
  return {{"pid", process.pid},
          {"rank", process.rank},
          {"host", process.host},
          {"command", process.command},
          {"cpu", process.cpu},
          {"mode", process.mode},
          {"fp", process.fp},
          {"threads", process.threads},
          {"counters", process.counterSource},
          {"counters_note", process.counterNote},
          {"events", process.events},
          {"run_ns", process.runNs},
          {"preempted_ns", process.preemptedNs},
          {"held_back_ns", process.heldBackNs},
          {"complete", process.exitedInOrder}};
}

Json noteJson(const TracedNote& note) {
  return {{"at_ns", note.when.at},
          {"process", note.when.process},
          {"level", note.level},
          {"text", note.text}};
}

} // namespace

Json findingJson(const Finding& finding) {
  return {{"outcome", keyOf(finding.outcome)},
          {"reason", finding.reason},
          {"reason_line", finding.line},
          {"advice", finding.advice}};
}

Json shapeJson(Id id, const TracedShape& shape, const Finding& finding) {
  const auto size = [](const Size& s) -> Json { return {{"name", s.name}, {"value", s.value}}; };
  const auto variant = [&](const auto& v) { return variantJson(shape, v.first, v.second); };
  Json json{{"id", id},
            {"label", shape.label()},
            {"sizes", arrayOf(shape.sizes, size)},
            {"symbolic", shape.symbolic},
            {"flops", shape.flops},
            {"bytes", shape.bytes},
            {"refusal", shape.refusal ? remarkJson(*shape.refusal) : Json()},
            {"remarks", arrayOf(shape.remarks, remarkJson)},
            {"totals", totalsJson(shape.totals)},
            {"winner", shape.winner},
            {"swaps", arrayOf(shape.swaps, swapJson)},
            {"phases", arrayOf(shape.phases, phaseJson)},
            {"compiles", arrayOf(shape.compiles, compileJson)},
            {"refused_schedules", arrayOf(shape.refusedSchedules, refusalJson)},
            {"variants", arrayOf(shape.variants, variant)}};
  json.update(findingJson(finding));
  return json;
}

Json runJson(const TracedRun& trace) {
  const Coverage coverage = coverageOf(trace);
  return {{"format", 1},
          {"speed_up", orNull(trace.speedUp())},
          {"coverage", coverageJson(coverage)},
          {"has_profile", coverage.hasProfile},
          {"estimated_share", coverage.estimated},
          {"processes", arrayOf(trace.processes, processJson)},
          {"totals", totalsJson(trace.totals())},
          {"lacks_baseline", trace.lacksBaseline()},
          {"predicted_saved_ns", orNull(trace.predictedSavedNs())},
          {"notes", arrayOf(trace.notes, noteJson)},
          {"warnings", trace.warnings}};
}

std::string jsonText(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string jsonString(const std::string& text) { return jsonText(Json(text)); }

void writeJson(std::ostream& out, const TracedRun& trace) {
  Json report = runJson(trace);
  const Diagnoser diagnoser(trace);
  report["regions"] =
      arrayOf(trace.regions, [&](const auto& entry) { return regionJson(entry, diagnoser); });
  report["loops"] = arrayOf(sourceLoops(trace),
                            [&](const SourceLoop& loop) { return loopJson(loop, diagnoser); });
  out << jsonText(report) << '\n';
}

} // namespace loopswap::report
