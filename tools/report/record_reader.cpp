#include "tools/report/record_reader.h"

#include "tools/report/apply_profile.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

namespace loopswap::report {
namespace {

using Json = nlohmann::json;

constexpr std::int64_t newestVersion = 1;

template <typename T> T as(const Json& value, const char* name) {
  if constexpr (std::is_same_v<T, std::string>) {
    if (value.is_string()) return value.get<T>();
    throw DamagedRecord(fmt::format("\"{}\" is not text", name));
  } else if constexpr (std::is_same_v<T, bool>) {
    if (value.is_boolean()) return value.get<T>();
    throw DamagedRecord(fmt::format("\"{}\" is neither true nor false", name));
  } else {
    if (!value.is_number()) throw DamagedRecord(fmt::format("\"{}\" is not a number", name));
    if (std::is_integral_v<T> && value.is_number_float() && std::abs(value.get<double>()) > 9e18)
      throw DamagedRecord(fmt::format("\"{}\" is out of range", name));
    return value.get<T>();
  }
}

template <typename T> std::optional<T> maybe(const Json& record, const char* name) {
  const auto found = record.find(name);
  if (found == record.end() || found->is_null()) return std::nullopt;
  return as<T>(*found, name);
}

template <typename T> T required(const Json& record, const char* name) {
  std::optional<T> value = maybe<T>(record, name);
  if (!value) throw DamagedRecord(fmt::format("\"{}\" is missing", name));
  return *std::move(value);
}

std::string text(const Json& record, const char* name) {
  return maybe<std::string>(record, name).value_or("");
}
double number(const Json& record, const char* name) {
  return maybe<double>(record, name).value_or(0);
}
std::int64_t integer(const Json& record, const char* name) {
  return maybe<std::int64_t>(record, name).value_or(0);
}
bool flag(const Json& record, const char* name) {
  return maybe<bool>(record, name).value_or(false);
}

const Json& list(const Json& record, const char* name) {
  static const Json none = Json::array();
  const auto found = record.find(name);
  if (found == record.end() || found->is_null()) return none;
  if (!found->is_array()) throw DamagedRecord(fmt::format("\"{}\" is not an array", name));
  return *found;
}

std::vector<std::string> texts(const Json& record, const char* name) {
  std::vector<std::string> result;
  for (const Json& value : list(record, name)) result.push_back(as<std::string>(value, name));
  return result;
}

Misses misses(const Json& record, const char* name, const char* figure = "misses") {
  Misses result;
  for (const Json& entry : list(record, name))
    result.push_back({required<std::string>(entry, "level"), required<double>(entry, figure)});
  return result;
}

TracedRemark remark(const Json& entry) { return {integer(entry, "line"), text(entry, "text")}; }

Moment moment(const Json& record) { return {.at = number(record, "t")}; }

std::optional<LineRange> linesOfRun(const Json& region) {
  const auto run = region.find("run");
  if (run == region.end() || !run->is_object()) return std::nullopt;
  return LineRange{integer(*run, "first_line"), integer(*run, "last_line")};
}

TracedProcess readHeader(const Json& header) {
  const auto format = header.find("format");
  if (format == header.end() || *format != "loopswap-trace")
    throw DamagedRecord(header.contains("regions")
                            ? "is a JSON report, not a trace; name the file it was made from"
                            : "is not a loopswap trace: it does not start with a trace header");
  try {
    const auto version = required<std::int64_t>(header, "version");
    if (version > newestVersion)
      throw std::out_of_range(fmt::format("is a trace of version {}, but this loopswap reads up to "
                                          "version {}; use a newer loopswap",
                                          version, newestVersion));
    return {.pid = integer(header, "pid"),
            .rank = integer(header, "rank"),
            .host = text(header, "host"),
            .command = texts(header, "command"),
            .startUnixNs = integer(header, "start_unix_ns"),
            .cpu = text(header, "cpu"),
            .mode = text(header, "mode"),
            .fp = text(header, "fp"),
            .threads = maybe<std::int64_t>(header, "threads").value_or(1)};
  } catch (const DamagedRecord& damage) {
    throw DamagedRecord(fmt::format("has a damaged header: {}", damage.what()));
  } catch (const std::out_of_range& tooNew) {
    throw DamagedRecord(tooNew.what());
  }
}

void describeShape(TracedRegion& region, const Json& record) {
  const Id id = required<Id>(record, "shape");
  const auto known = region.shapes.find(id);
  TracedShape read{.symbolic = texts(record, "symbolic"),
                   .aliases = integer(record, "aliases"),
                   .flops = number(record, "flops"),
                   .bytes = number(record, "bytes")};
  for (const Json& size : list(record, "sizes"))
    read.sizes.push_back({text(size, "name"), required<std::int64_t>(size, "value")});
  for (const Json& entry : list(record, "remarks")) read.remarks.push_back(remark(entry));
  if (const auto found = record.find("refusal"); found != record.end() && !found->is_null())
    read.refusal = remark(*found);

  if (known == region.shapes.end()) {
    read.variants[0] = {.schedule = "original", .origin = "original"};
    region.shapes.emplace(id, std::move(read));
    return;
  }
  TracedShape& shape = known->second;
  std::tie(shape.sizes, shape.symbolic, shape.aliases, shape.flops, shape.bytes, shape.remarks,
           shape.refusal) = std::tie(read.sizes, read.symbolic, read.aliases, read.flops,
                                     read.bytes, read.remarks, read.refusal);
}

void describeVariant(TracedShape& shape, const Json& record) {
  std::map<std::int64_t, Misses> byLine;
  for (const Json& entry : list(record, "predicted_by_line"))
    byLine[integer(entry, "line")] = misses(entry, "levels");
  auto read = std::tuple(
      required<std::string>(record, "schedule"),
      maybe<std::int64_t>(record, "vector_width").value_or(1), text(record, "loop_order"),
      text(record, "loops"), text(record, "origin"), number(record, "predicted_ns"),
      misses(record, "predicted"), flag(record, "predicted_is_guessed"),
      misses(record, "predicted_on_hardware"), misses(record, "predicted_on_hardware", "cold"));
  const TracedCode code{static_cast<std::uint64_t>(integer(record, "code_address")),
                        static_cast<std::uint64_t>(integer(record, "code_bytes")),
                        number(record, "t")};
  TracedVariant& variant = shape.variants[required<Id>(record, "variant")];
  std::tie(variant.schedule, variant.vectorWidth, variant.loopOrder, variant.loops, variant.origin,
           variant.predictedNs, variant.predicted, variant.isGuessed, variant.predictedWarm,
           variant.predictedCold) = std::move(read);
  variant.predictedByLine = std::move(byLine);
  variant.code = code;
}

void readResult(TracedVariant& variant, const Json& record) {
  std::tie(variant.calls, variant.timedCalls, variant.medianNs, variant.lowNs, variant.highNs,
           variant.state, variant.source, variant.measured, variant.sampledShare,
           variant.guessedShare, variant.speedup, variant.simulated, variant.declinedCalls) =
      std::tuple(integer(record, "calls"), integer(record, "samples"),
                 maybe<double>(record, "median_ns"), maybe<double>(record, "low_ns"),
                 maybe<double>(record, "high_ns"), text(record, "state"),
                 maybe<std::string>(record, "source").value_or("unavailable"),
                 misses(record, "measured"), maybe<double>(record, "sampled_share"),
                 maybe<double>(record, "guessed_share"), maybe<double>(record, "speedup"),
                 misses(record, "simulated"), integer(record, "declined_calls"));
  if (variant.source == "unavailable") variant.measured.clear();
}

std::vector<TracedArray> readArrays(const Json& record) {
  std::vector<TracedArray> arrays;
  for (const Json& entry : list(record, "arrays"))
    arrays.push_back({integer(entry, "line"), text(entry, "array"), misses(entry, "predicted"),
                      misses(entry, "simulated")});
  return arrays;
}

Id variantId(const TracedShape& shape, const Json& record, const char* name) {
  const Id id = required<Id>(record, name);
  if (!shape.variants.contains(id))
    throw DamagedRecord(fmt::format("variant {} is not defined", id));
  return id;
}

void readVerdict(TracedShape& shape, const Json& record) {
  TracedVerdict verdict{text(record, "level"), text(record, "finding"), text(record, "response")};
  const std::optional<Id> named = maybe<Id>(record, "variant");
  const std::string schedule = text(record, "schedule");
  for (auto& [id, variant] : shape.variants)
    if (named ? id == *named : variant.schedule == schedule) {
      variant.verdicts.push_back(std::move(verdict));
      return;
    }
}

void readSummary(TracedShape& shape, const Json& record) {
  std::tie(shape.winner, shape.totals) = std::tuple(
      variantId(shape, record, "winner"),
      Totals{integer(record, "calls"), number(record, "run_ns"), number(record, "saved_ns"),
             number(record, "trial_ns"), number(record, "blocked_ns"), number(record, "worker_ns"),
             number(record, "shared_ns"), number(record, "estimated_unwatched_ns"),
             number(record, "exit_worker_ns")});
}

std::map<SampledPlace::Key, SampledPlace> readPlaces(const Json& record) {
  std::map<SampledPlace::Key, SampledPlace> places;
  for (const Json& entry : list(record, "places")) {
    const auto* kind = std::ranges::find(placeKindNames, required<std::string>(entry, "kind"));
    if (kind == placeKindNames.end()) continue;
    const auto time = [&](const char* name) { return std::max(0.0, number(entry, name)); };
    const SampledPlace place{static_cast<PlaceKind>(kind - placeKindNames.begin()),
                             text(entry, "kernel"),
                             text(entry, "file"),
                             integer(entry, "line"),
                             remark(entry.value("reason", Json::object())),
                             time("ns"),
                             time("system_ns"),
                             text(entry, "callee"),
                             time("callee_ns")};
    places.emplace(place.key(), place);
  }
  return places;
}

std::vector<TracedSample> readSamples(const Json& record) {
  const Json& times = list(record, "ns");
  const Json &starts = list(record, "at"), &calls = list(record, "call");
  const Json &threads = list(record, "thread"), &events = list(record, "counts");
  const auto fits = [&](const Json& column) {
    return column.is_array() && column.size() == times.size();
  };
  const auto fitsIfCounted = [&](const Json& column) { return column.is_null() || fits(column); };
  if (!fits(starts) || !fits(calls) || !fits(threads) ||
      !std::all_of(events.begin(), events.end(), fitsIfCounted))
    throw DamagedRecord("its arrays differ in length");

  std::vector<TracedSample> samples(times.size());
  for (std::size_t i = 0; i < samples.size(); ++i)
    samples[i] = {.at = as<double>(starts[i], "at"),
                  .ns = as<double>(times[i], "ns"),
                  .call = as<std::int64_t>(calls[i], "call"),
                  .thread = static_cast<std::int32_t>(as<std::int64_t>(threads[i], "thread"))};
  for (const Json& counts : events)
    for (std::size_t i = 0; i < samples.size(); ++i) {
      const Json& count = counts.is_null() ? counts : counts[i];
      samples[i].counts.push_back(count.is_null() ? std::nan("") : as<double>(count, "counts"));
    }
  return samples;
}

} // namespace

RecordReader::RecordReader(const std::string& headerLine, std::size_t sampleLimit)
    : sampleLimit_(sampleLimit) {
  trace_.processes.push_back(readHeader(Json::parse(headerLine, nullptr, false)));
}

bool RecordReader::add(const std::string& line) {
  const Json record = Json::parse(line, nullptr, false);
  if (!record.is_object()) throw DamagedRecord("not a JSON object");
  const auto type = required<std::string>(record, "type");
  if (type == "header") return false;
  const double at = number(record, "t");
  addRecord(type, record);
  double& runNs = trace_.processes.front().runNs;
  runNs = std::max(runNs, at);
  return true;
}

TracedRun RecordReader::finish() && {
  if (const TracedProcess& process = trace_.processes.front(); !process.exitedInOrder)
    for (const auto& [shape, lateCalls] : lateCalls_) lateCalls.addTo(*shape, process.runNs);
  applyProfile(trace_);
  return std::move(trace_);
}

void RecordReader::addRecord(const std::string& type, const Json& record) {
  TracedProcess& process = trace_.processes.front();
  if (type == "counters") {
    std::tie(process.counterSource, process.counterNote, process.events) =
        std::tuple(text(record, "source"), text(record, "note"), texts(record, "events"));
  } else if (type == "region") {
    trace_.regions.try_emplace(required<Id>(record, "region"),
                               TracedRegion{text(record, "kernel"), text(record, "file"),
                                            integer(record, "line"), integer(record, "depth"),
                                            text(record, "hash"), text(record, "outer"),
                                            linesOfRun(record)});
  } else if (type == "shape") {
    describeShape(regionOf(record), record);
  } else if (type == "note") {
    std::string prefix = maybe<Id>(record, "region") ? regionOf(record).kernel + ": " : "";
    if (text(record, "text").find(": " + prefix) != std::string::npos) prefix.clear();
    trace_.notes.push_back({moment(record), text(record, "level"), prefix + text(record, "text")});
  } else if (type == "mark") {
    trace_.notes.push_back({moment(record), "mark", text(record, "name")});
  } else if (type == "profile") {
    std::tie(trace_.places, process.samplePeriodNs, process.profileNote, process.preemptedNs) =
        std::tuple(readPlaces(record), number(record, "period_ns"), text(record, "note"),
                   std::max(0.0, number(record, "preempted_ns")));
  } else if (type == "end") {
    process.heldBackNs = number(record, "held_back_ns");
    process.exitedInOrder = true;
  } else {
    addToShape(type, record);
  }
}

void RecordReader::addToShape(const std::string& type, const Json& record) {
  const auto variant = [&] { return variantId(shapeOf(record), record, "variant"); };
  if (type == "samples") {
    addSamples(shapeOf(record), variant(), record);
  } else if (type == "variant") {
    describeVariant(shapeOf(record), record);
  } else if (type == "result") {
    readResult(shapeOf(record).variants.at(variant()), record);
    lateCalls_[&shapeOf(record)].noteResult(variant(), number(record, "t"));
  } else if (type == "arrays") {
    shapeOf(record).variants.at(variant()).arrays = readArrays(record);
  } else if (type == "verdict") {
    readVerdict(shapeOf(record), record);
  } else if (type == "summary") {
    readSummary(shapeOf(record), record);
    lateCalls_[&shapeOf(record)].noteSummary(number(record, "t"));
  } else if (type == "compile") {
    shapeOf(record).compiles.push_back({moment(record), number(record, "ns"),
                                        text(record, "schedule"), text(record, "outcome"),
                                        maybe<Id>(record, "variant"), text(record, "reason"),
                                        integer(record, "line"), flag(record, "unknown")});
  } else if (type == "refusal") {
    shapeOf(record).refusedSchedules.push_back({text(record, "schedule"), text(record, "reason"),
                                                integer(record, "line"), flag(record, "unknown")});
  } else if (type == "swap") {
    TracedShape& shape = shapeOf(record);
    shape.swaps.push_back({moment(record), integer(record, "call"),
                           variantId(shape, record, "from"), variantId(shape, record, "to"),
                           text(record, "reason")});
    shape.winner = shape.swaps.back().to;
  } else if (type == "phase") {
    shapeOf(record).phases.push_back(
        {moment(record), integer(record, "call"), text(record, "phase"), text(record, "reason")});
  }
}

void RecordReader::addSamples(TracedShape& shape, Id id, const Json& record) {
  std::vector<TracedSample> samples = readSamples(record);
  for (const TracedSample& sample : samples) lateCalls_[&shape].noteSample(id, sample);
  if (sampleLimit_ == 0) return;
  TracedVariant& variant = shape.variants.at(id);
  Thinning& thinning = thinning_[&variant];
  for (TracedSample& sample : samples) {
    if (thinning.seen++ % thinning.stride != 0) continue;
    variant.samples.push_back(std::move(sample));
    if (variant.samples.size() <= sampleLimit_) continue;
    std::size_t index = 0;
    std::erase_if(variant.samples, [&](const TracedSample&) { return index++ % 2 != 0; });
    thinning.stride *= 2;
  }
}

TracedRegion& RecordReader::regionOf(const Json& record) {
  const Id id = required<Id>(record, "region");
  const auto found = trace_.regions.find(id);
  if (found == trace_.regions.end())
    throw DamagedRecord(fmt::format("region {} is not defined", id));
  return found->second;
}

TracedShape& RecordReader::shapeOf(const Json& record) {
  TracedRegion& region = regionOf(record);
  const Id id = required<Id>(record, "shape");
  const auto found = region.shapes.find(id);
  if (found == region.shapes.end()) throw DamagedRecord(fmt::format("shape {} is not defined", id));
  return found->second;
}

} // namespace loopswap::report
