#include "runtime/trace/trace.h"

#include "runtime/support/read_text.h"

#include <nlohmann/json.hpp>

#include <sys/utsname.h>

#include <chrono>
#include <sstream>

namespace loopswap::trace {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::uint64_t unthinnedSamples = 4096;
constexpr std::uint64_t samplesPerHalving = 1024;
constexpr std::size_t mostRefusalsPerShape = 64;

std::string lineOf(const Json& record) {
  return record.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json toJson(const std::vector<protocol::LevelMisses>& levels) {
  Json array = Json::array();
  for (const auto& [level, misses] : levels)
    array.push_back({{"level", level}, {"misses", misses}});
  return array;
}

Json toJson(const protocol::Remark& remark) {
  return {{"line", remark.line}, {"text", remark.text}};
}

std::vector<std::string> commandLine() {
  std::vector<std::string> words;
  std::istringstream file(readText("/proc/self/cmdline"));
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  return words;
}

} // namespace

std::string expandPath(const std::string& pattern, std::uint32_t rank, pid_t process) {
  std::string path;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char next = pattern[i] == '%' && i + 1 < pattern.size() ? pattern[i + 1] : '\0';
    if (next == 'r')
      path += std::to_string(rank);
    else if (next == 'p')
      path += std::to_string(process);
    else
      path += pattern[i];
    if (next == 'r' || next == 'p' || next == '%') ++i;
  }
  return path;
}

void Trace::open(const std::string& path, const Header& header) {
  file_.open(path);
  utsname machine{};
  uname(&machine);
  const std::chrono::nanoseconds unixTime = std::chrono::system_clock::now().time_since_epoch();
  file_.append(lineOf({{"type", "header"},
                       {"format", "loopswap-trace"},
                       {"version", 1},
                       {"runtime", header.release},
                       {"pid", getpid()},
                       {"rank", header.rank},
                       {"host", std::string(machine.nodename)},
                       {"command", commandLine()},
                       {"start_unix_ns", unixTime.count() - (clock_() - origin_)},
                       {"cpu", header.cpu},
                       {"mode", header.mode},
                       {"fp", header.fastMath ? "fast" : "exact"},
                       {"threads", header.threads}}));
  counterColumns_ = header.counterEvents.size();
  write("counters", {},
        {{"source", header.counterSource},
         {"events", header.counterEvents},
         {"note", header.counterNote}});
}

void Trace::write(const char* type, std::optional<ShapeId> id, const Json& fields) {
  if (!file_) return;
  Json record{{"type", type}, {"t", clock_() - origin_}};
  if (id) record.update({{"region", id->region}, {"shape", id->shape}});
  record.update(fields);
  file_.append(lineOf(record));
}

void Trace::flush() {
  writeSamples();
  if (ended_)
    file_.drain();
  else
    file_.flush();
}

void Trace::region(std::uint32_t id, const protocol::RegionDescriptor& region,
                   const std::string& hash, const std::string& outerHash,
                   protocol::RunLines runLines) {
  Json fields{{"region", id},        {"kernel", region.kernel},   {"file", region.file},
              {"line", region.line}, {"depth", region.loopDepth}, {"hash", hash}};
  if (!outerHash.empty()) fields["outer"] = outerHash;
  if ((region.flags & protocol::IsRun) != 0)
    fields["run"] = {{"first_line", runLines.first}, {"last_line", runLines.last}};
  write("region", {}, fields);
}

void Trace::shape(ShapeId id, const ShapeFacts& facts,
                  const protocol::ShapeDescription& description) {
  Json fields{{"sizes", Json::array()},
              {"symbolic", facts.symbolic},
              {"aliases", description.guard.distances.size()},
              {"flops", description.flops},
              {"bytes", facts.bytes},
              {"steps", description.stepCount},
              {"remarks", Json::array()}};
  for (const auto& [name, value] : facts.sizes)
    fields["sizes"].push_back({{"name", name}, {"value", value}});
  for (const protocol::Remark& remark : description.remarks)
    fields["remarks"].push_back(toJson(remark));
  if (description.refusal) fields["refusal"] = toJson(*description.refusal);
  write("shape", id, fields);
}

void Trace::variant(ShapeId id, std::uint32_t variant, const protocol::CompiledVariant& compiled,
                    const std::string& origin, std::size_t codeBytes, std::uintptr_t codeAddress) {
  const protocol::Candidate& candidate = compiled.candidate;
  Json byLine = Json::array();
  for (const auto& [line, levels] : candidate.predictedMissesByLine)
    byLine.push_back({{"line", line}, {"levels", toJson(levels)}});
  Json onHardware = Json::array();
  for (const auto& [level, warm, cold] : candidate.predictedOnHardware)
    onHardware.push_back({{"level", level}, {"misses", warm}, {"cold", cold}});
  write("variant", id,
        {{"variant", variant},
         {"schedule", candidate.schedule},
         {"vector_width", candidate.vectorWidth},
         {"loop_order", candidate.loopOrder},
         {"loops", compiled.loops},
         {"origin", origin},
         {"predicted_ns", candidate.predictedNs},
         {"predicted_is_guessed", candidate.isGuessed},
         {"predicted", toJson(candidate.predictedMisses)},
         {"predicted_by_line", byLine},
         {"predicted_on_hardware", onHardware},
         {"code_bytes", codeBytes},
         {"code_address", codeAddress}});
}

void Trace::compile(ShapeId id, const Compilation& compilation) {
  Json fields{{"t", compilation.start - origin_},
              {"ns", std::max<std::int64_t>(clock_() - compilation.start, 0)},
              {"schedule", compilation.schedule},
              {"outcome", compilation.outcome}};
  if (compilation.variant)
    fields["variant"] = *compilation.variant;
  else
    fields.update({{"reason", compilation.reason.text}, {"line", compilation.reason.line}});
  if (compilation.unknown) fields["unknown"] = true;
  write("compile", id, fields);
}

void Trace::refusal(ShapeId id, const protocol::Refusal& refusal) {
  if (!file_) return;
  std::set<std::size_t>& written = refused_[id];
  if (written.size() == mostRefusalsPerShape ||
      !written.insert(std::hash<std::string>()(refusal.schedule)).second)
    return;
  write("refusal", id,
        {{"schedule", refusal.schedule},
         {"reason", refusal.reason.text},
         {"line", refusal.reason.line},
         {"unknown", refusal.unknown}});
  if (written.size() == mostRefusalsPerShape)
    note("info",
         "only the first " + std::to_string(mostRefusalsPerShape) +
             " schedules that the planner left out are listed",
         id);
}

void Trace::sample(ShapeId id, const SampleRow& sample) {
  if (!file_) return;
  SampleBuffer& buffer = samples_[id];
  const std::uint64_t halvings =
      buffer.kept < unthinnedSamples ? 0 : 1 + (buffer.kept - unthinnedSamples) / samplesPerHalving;
  if (++buffer.seen >> halvings == 0) return;
  buffer.seen = 0;
  ++buffer.kept;
  buffer.byVariant[sample.variant].push_back(sample);
}

void Trace::writeSamples() {
  for (auto& [id, buffer] : samples_)
    for (const auto& [variant, samples] : std::exchange(buffer.byVariant, {}))
      writeSamples(id, samples);
}

void Trace::writeSamples(ShapeId id, const std::vector<SampleRow>& samples) {
  Json fields{{"variant", samples.front().variant}};
  for (const SampleRow& sample : samples) {
    fields["at"].push_back(sample.start - origin_);
    fields["call"].push_back(sample.call);
    fields["ns"].push_back(std::llround(sample.ns));
    fields["thread"].push_back(sample.thread);
    for (std::size_t column = 0; column < counterColumns_; ++column)
      fields["counts"][column].push_back(
          column < sample.counts.size() ? Json(std::llround(sample.counts[column])) : Json());
  }
  write("samples", id, fields);
}

void Trace::result(ShapeId id, const Result& result) {
  const auto time = [&](double ns) { return result.samples > 0 ? Json(ns) : Json(); };
  Json fields{{"variant", result.variant},
              {"calls", result.calls},
              {"samples", result.samples},
              {"median_ns", time(result.medianNs)},
              {"low_ns", time(result.lowNs)},
              {"high_ns", time(result.highNs)},
              {"state", result.state},
              {"source", result.source},
              {"measured", toJson(result.measured.misses)}};
  if (result.declinedCalls > 0) fields["declined_calls"] = result.declinedCalls;
  if (result.speedup) fields["speedup"] = *result.speedup;
  if (!result.simulated.empty()) fields["simulated"] = toJson(result.simulated);
  if (result.source == "simulated" || !result.simulated.empty())
    fields["sampled_share"] = result.measured.sampledShare;
  if (result.measured.guessedShare > 0) fields["guessed_share"] = result.measured.guessedShare;
  if (!result.measured.samplingErrors.empty())
    fields["sampling_errors"] = toJson(result.measured.samplingErrors);
  write("result", id, fields);
}

void Trace::missesByArray(ShapeId id, std::uint32_t variant,
                          const std::vector<protocol::ArrayMisses>& arrays) {
  Json entries = Json::array();
  for (const auto& [line, array, predicted, simulated] : arrays)
    entries.push_back({{"line", line},
                       {"array", array},
                       {"predicted", toJson(predicted)},
                       {"simulated", toJson(simulated)}});
  write("arrays", id, {{"variant", variant}, {"arrays", entries}});
}

void Trace::verdict(ShapeId id, std::optional<std::uint32_t> variant,
                    const protocol::Verdict& verdict) {
  Json fields{{"schedule", verdict.schedule},
              {"level", verdict.level},
              {"finding", verdict.finding},
              {"response", verdict.response}};
  if (variant) fields["variant"] = *variant;
  write("verdict", id, fields);
}

void Trace::swap(ShapeId id, std::uint64_t call, std::uint32_t from, std::uint32_t to,
                 const std::string& reason) {
  write("swap", id, {{"call", call}, {"from", from}, {"to", to}, {"reason", reason}});
}

void Trace::phase(ShapeId id, std::uint64_t call, const std::string& phase,
                  const std::string& reason) {
  write("phase", id, {{"call", call}, {"phase", phase}, {"reason", reason}});
}

void Trace::summary(ShapeId id, const Summary& summary) {
  write("summary", id,
        {{"calls", summary.calls},
         {"winner", summary.winner},
         {"run_ns", summary.runNs},
         {"saved_ns", summary.savedNs},
         {"trial_ns", summary.trialNs},
         {"blocked_ns", summary.blockedNs},
         {"worker_ns", summary.workerNs},
         {"shared_ns", summary.sharedNs},
         {"exit_worker_ns", summary.exitWorkerNs},
         {"estimated_unwatched_ns", summary.unwatchedNs}});
}

void Trace::note(const std::string& level, const std::string& text, std::optional<ShapeId> id) {
  write("note", id, {{"level", level}, {"text", text}});
}

void Trace::mark(const std::string& name) { write("mark", {}, {{"name", name}}); }

void Trace::end(double heldBackNs) {
  writeSamples();
  write("end", {}, {{"held_back_ns", heldBackNs}});
  ended_ = true;
}

} // namespace loopswap::trace
