#include "tools/profile/attribute_samples.h"

#include "passes/embed/symbol_names.h"

#include <cxxabi.h>

#include <algorithm>
#include <memory>

namespace loopswap::profile {
namespace {

using embed::SpanKind;
using report::PlaceKind;
using report::SampledPlace;

constexpr std::string_view runtimeLibrary = "libloopswap.so";

bool isRegion(const Span* span) { return span->kind == SpanKind::Region; }

SampledPlace placeOf(const Span& span) {
  const PlaceKind kind = span.kind == SpanKind::Region ? PlaceKind::Region
                         : span.kind == SpanKind::Loop ? PlaceKind::Loop
                                                       : PlaceKind::Function;
  return {kind, span.kernel, span.file, span.line, {span.reasonLine, span.reason}};
}

std::string demangled(std::string symbol) {
  // Compilers name the parts and copies of a function as in "solve.omp_outlined".
  symbol.erase(std::min(symbol.find('.'), symbol.size()));
  if (const std::string_view library = embed::runtimeLibraryOf(symbol); !library.empty())
    return std::string(library);
  if (symbol == "_QQmain") return "the main program";
  if (symbol.starts_with("_Q")) return embed::demangleFortran(symbol);
  const std::unique_ptr<char, decltype(&std::free)> text(
      symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr)
                               : nullptr,
      std::free);
  if (!text) return symbol;
  std::string name = text.get();
  // The parameters are in the last pair of parentheses.
  int depth = 0;
  for (std::size_t end = name.rfind(')') + 1; end-- > 0;) {
    depth += int(name[end] == ')') - int(name[end] == '(');
    if (depth == 0) return name.substr(0, end);
  }
  return name;
}

/// Adds up the samples of each place, and of each of its callees.
class PlaceTimes {
public:
  void add(const SampledPlace& place, bool inSystem, double ns) {
    auto& [sum, callees] = places_.try_emplace(place.key(), place, Callees()).first->second;
    sum.ns += ns;
    if (inSystem) sum.systemNs += ns;
    if (!place.callee.empty()) callees[place.callee] += ns;
  }

  std::vector<SampledPlace> finish() && {
    std::vector<SampledPlace> places;
    for (auto& [key, entry] : places_) {
      auto& [sum, callees] = entry;
      if (!callees.empty())
        std::tie(sum.callee, sum.calleeNs) =
            *std::ranges::max_element(callees, {}, &Callees::value_type::second);
      places.push_back(std::move(sum));
    }
    return places;
  }

private:
  using Callees = std::map<std::string, double>;
  std::map<SampledPlace::Key, std::pair<SampledPlace, Callees>> places_;
};

} // namespace

ObjectFile& SampleAttributor::fileAt(const std::string& path) {
  return files_.try_emplace(path, path).first->second;
}

bool SampleAttributor::knowsLoopsOf(std::uint32_t process) {
  return std::ranges::any_of(recording_.samples, [&](const StackSample& sample) {
    return sample.process == process &&
           std::ranges::any_of(framesOf(sample),
                               [](const Frame& frame) { return frame.file->listsLoops(); });
  });
}

const Mapping* SampleAttributor::mappingAt(std::uint64_t address, const StackSample& sample) const {
  // A child of `fork` starts with its parent's mappings. Ids that were used twice may form a cycle.
  constexpr int mostAncestors = 8;
  std::uint32_t process = sample.process;
  for (int ancestors = 0; ancestors < mostAncestors; ++ancestors) {
    const Mapping* latest = nullptr;
    if (const auto own = recording_.mappings.find(process); own != recording_.mappings.end())
      for (const Mapping& each : own->second)
        if (each.start <= address && address < each.end && each.time <= sample.time &&
            (latest == nullptr || each.time >= latest->time))
          latest = &each;
    const auto parent = recording_.parents.find(process);
    if (latest != nullptr || parent == recording_.parents.end()) return latest;
    process = parent->second;
  }
  return nullptr;
}

SampleAttributor::Frames SampleAttributor::unwind(Registers registers, const StackSample& sample) {
  Frames frames;
  while (const Mapping* mapping = mappingAt(registers.address, sample)) {
    ObjectFile& file = fileAt(mapping->path);
    const std::optional<std::uint64_t> address =
        file.addressOf(registers.address - mapping->start + mapping->fileOffset);
    frames.push_back({&file, address.value_or(0)});
    const std::optional<Registers> caller =
        address ? file.unwind(*address, registers, sample) : std::nullopt;
    if (!caller) break;
    registers = *caller;
  }
  return frames;
}

// A variant is in no file, and has no unwind table. Its caller is the runtime, so the stack is
// searched for a return address in the runtime from which unwinding leads to a region. Empty if
// there is none.
SampleAttributor::Frames SampleAttributor::framesOf(const StackSample& sample) {
  Frames frames = unwind(sample.registers, sample);
  if (frames.empty() || frames.back().address != 0) return frames;
  for (std::size_t word = 0; word < sample.stack.size(); ++word) {
    const Mapping* mapping = mappingAt(sample.stack[word], sample);
    if (mapping == nullptr || !fileAt(mapping->path).name().starts_with(runtimeLibrary)) continue;
    frames = unwind({sample.registers.framePointer, sample.registers.stackPointer + 8 * (word + 1),
                     sample.stack[word] - 1},
                    sample);
    if (!regionsIn(frames).empty()) return frames;
  }
  return {};
}

Spans SampleAttributor::regionsIn(const Frames& frames) {
  Spans regions;
  bool isBeyondOwnLoops = false;
  for (const Frame& frame : frames)
    for (const Spans& spans : frame.file->spansAt(frame.address)) {
      // A Fortran array statement is a loop on one line, and the calls there run before it.
      for (std::size_t inner = spans.size(); inner-- > 0;)
        if (const Span* span = spans[inner];
            isRegion(span) && (!isBeyondOwnLoops || span->lastLine > span->line))
          regions.push_back(span);
      isBeyondOwnLoops |= !spans.empty();
    }
  return regions;
}

std::string SampleAttributor::functionAt(const Frame& frame) {
  const std::string symbol = frame.file->symbolAt(frame.address);
  return symbol.empty() ? frame.file->name() : demangled(symbol);
}

/// The library function that the program called, or else the function that was running.
std::string SampleAttributor::calleeOf(std::span<const Frame> below) {
  if (below.empty()) return "";
  std::size_t outside = 0;
  while (outside < below.size() && below[outside].file->spansAt(below[outside].address).empty())
    ++outside;
  return functionAt(below[std::max<std::size_t>(outside, 1) - 1]);
}

SampledPlace SampleAttributor::nearestPlaceIn(const Frames& frames) {
  for (std::size_t depth = 0; depth < frames.size(); ++depth)
    for (const Spans& spans : frames[depth].file->spansAt(frames[depth].address))
      if (!spans.empty()) {
        SampledPlace place = placeOf(*spans.back());
        place.callee = calleeOf(std::span(frames).first(depth));
        return place;
      }
  const auto own = std::ranges::find_if(frames, [](auto& each) { return each.file->listsLoops(); });
  if (own == frames.end()) return {.kernel = frames.front().file->name()};
  return {.kernel = functionAt(*own), .callee = calleeOf({frames.begin(), own})};
}

std::vector<SampledPlace> SampleAttributor::placesOf(const report::TracedRun& trace) {
  std::vector<const StackSample*> samples;
  std::map<std::uint32_t, std::size_t> samplesByThread;
  std::size_t busiest = 0;
  for (const StackSample& sample : recording_.samples)
    if (sample.process == trace.processes.front().pid && !recording_.ours.contains(sample.thread)) {
      samples.push_back(&sample);
      busiest = std::max(busiest, ++samplesByThread[sample.thread]);
    }
  std::set<std::pair<std::string_view, std::int64_t>> hot;
  for (const auto& [id, region] : trace.regions)
    if (!region.shapes.empty()) hot.emplace(region.file, region.line);

  PlaceTimes times;
  for (const StackSample* sample : samples) {
    const Frames frames = framesOf(*sample);
    if (frames.empty()) continue;
    const double ns = recording_.periodNs * double(busiest) / double(samples.size());
    const Spans regions = regionsIn(frames);
    decltype(hot) counted;
    for (const Span* region : regions)
      if (hot.contains({region->file, region->line}) &&
          counted.emplace(region->file, region->line).second)
        times.add(placeOf(*region), sample->inSystem, ns);
    if (counted.empty())
      times.add(regions.empty() ? nearestPlaceIn(frames) : placeOf(*regions.back()),
                sample->inSystem, ns);
  }
  return std::move(times).finish();
}

} // namespace loopswap::profile
