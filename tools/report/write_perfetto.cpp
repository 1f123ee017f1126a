#include "tools/report/write_perfetto.h"

#include "tools/report/report_json.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace loopswap::report {
namespace {

/// A call that runs in pieces has a sample for each, whose time is scaled to the whole call. A
/// piece really lasts until the next begins, and the last is taken to be like the one before it.
std::unordered_map<const TracedSample*, double> lengthsOfPieces(const TracedShape& shape) {
  std::vector<const TracedSample*> samples;
  for (const auto& [id, variant] : shape.variants)
    for (const TracedSample& sample : variant.samples) samples.push_back(&sample);
  const auto threadOf = [](const TracedSample* s) { return std::pair(s->process, s->thread); };
  std::ranges::sort(samples, {},
                    [&](const TracedSample* s) { return std::pair(threadOf(s), s->at); });

  std::unordered_map<const TracedSample*, double> lengths;
  for (std::size_t index = 1; index < samples.size(); ++index) {
    const TracedSample *previous = samples[index - 1], *sample = samples[index];
    if (threadOf(previous) != threadOf(sample)) continue;
    const double gap = sample->at - previous->at;
    if (previous->call == sample->call && previous->ns > 0) {
      lengths[previous] = std::min(previous->ns, gap);
      lengths[sample] = sample->ns * lengths[previous] / previous->ns;
    } else if (lengths.contains(previous)) {
      lengths[previous] = std::min(lengths[previous], gap);
    }
  }
  return lengths;
}

// Events are written as they are made: there can be millions.
class EventWriter {
public:
  EventWriter(std::ostream& out, const TracedRun& trace)
      : out_(out), trace_(trace),
        firstStartNs_(std::ranges::min_element(trace.processes, {}, &TracedProcess::startUnixNs)
                          ->startUnixNs) {}

  void write() {
    out_ << R"({"displayTimeUnit":"ns","traceEvents":[)";
    for (std::uint32_t index = 0; const TracedProcess& process : trace_.processes) {
      const std::string name = fmt::format("rank {} on {}", process.rank, process.host);
      event('M', "\"process_name\"", {0, index++}, 0,
            R"("args":{"name":)" + jsonString(name) + "}");
    }
    for (const ShapeOfRegion& entry : trace_.shapesByTime())
      writeShape(entry.region->kernel + " " + entry.region->location(), *entry.shape);
    for (const TracedNote& note : trace_.notes) instant(note.text, note.when, note.level);
    out_ << "\n]}\n";
  }

private:
  void writeShape(const std::string& region, const TracedShape& shape) {
    const std::string name = region + " " + shape.label(Copies::Hidden);
    const auto pieces = lengthsOfPieces(shape);
    for (const auto& [id, variant] : shape.variants) writeSamples(name, id, variant, pieces);
    for (const TracedCompile& compile : shape.compiles) writeCompile(name, compile);
    for (const TracedSwap& swap : shape.swaps)
      instant(fmt::format("swap #{} to #{}", swap.from, swap.to), swap.when,
              fmt::format("{}, call {}: {}", name, swap.call, swap.reason));
    for (const TracedPhase& phase : shape.phases)
      instant(phase.phase, phase.when, name + ": " + phase.reason);
  }

  void writeSamples(const std::string& shape, Id id, const TracedVariant& variant,
                    const std::unordered_map<const TracedSample*, double>& pieces) {
    const std::string slice = jsonString(fmt::format("#{} {}", id, shape));
    const std::string track = jsonString(shape);
    for (const TracedSample& sample : variant.samples) {
      const Moment when{sample.at, sample.process};
      const double ns = pieces.contains(&sample) ? pieces.at(&sample) : sample.ns;
      event('X', slice, when, sample.thread,
            fmt::format(R"("dur":{:.3f},"args":{{"call":{}}})", ns / 1e3, sample.call));
      std::string values = fmt::format(R"("args":{{"ns":{})", sample.ns);
      const std::vector<std::string>& events = trace_.processes[sample.process].events;
      for (std::size_t i = 0; i < std::min(events.size(), sample.counts.size()); ++i)
        if (!std::isnan(sample.counts[i]))
          values += fmt::format(",{}:{}", jsonString(events[i]), sample.counts[i]);
      event('C', track, when, sample.thread, values + "}");
    }
  }

  // Compiles overlap, which only asynchronous slices may.
  void writeCompile(const std::string& shape, const TracedCompile& compile) {
    const std::string key = fmt::format(R"("cat":"compile","id":{})", ++compiles_);
    event('b', "\"compile\"", compile.start, 0,
          fmt::format(R"({},"args":{{"shape":{},"schedule":{},"outcome":{}}})", key,
                      jsonString(shape), jsonString(compile.schedule),
                      jsonString(compile.unknown ? "unknown" : compile.outcome)));
    event('e', "\"compile\"", {compile.start.at + compile.ns, compile.start.process}, 0, key);
  }

  void instant(const std::string& name, Moment when, const std::string& detail) {
    event('i', jsonString(name), when, 0,
          R"("s":"p","args":{"detail":)" + jsonString(detail) + "}");
  }

  void event(char kind, const std::string& quotedName, Moment when, int thread,
             const std::string& fields) {
    const double offsetNs = double(trace_.processes[when.process].startUnixNs - firstStartNs_);
    out_ << fmt::format(R"({}{{"ph":"{}","name":{},"pid":{},"tid":{},"ts":{:.3f},{}}})", separator_,
                        kind, quotedName, when.process + 1, thread + 1LL,
                        (offsetNs + when.at) / 1e3, fields);
    separator_ = ",\n";
  }

  std::ostream& out_;
  const TracedRun& trace_;
  std::int64_t firstStartNs_;
  std::size_t compiles_ = 0;
  const char* separator_ = "\n";
};

} // namespace

void writePerfetto(std::ostream& out, const TracedRun& trace) { EventWriter(out, trace).write(); }

} // namespace loopswap::report
