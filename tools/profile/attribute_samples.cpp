#include "tools/profile/attribute_samples.h"

#include "passes/embed/symbol_names.h"
#include "tools/profile/variant_map.h"
#include "tools/report/nesting.h"

#include <cxxabi.h>

#include <algorithm>
#include <memory>

namespace loopswap::profile {
namespace {

using embed::SpanKind;
using report::PlaceKind;
using report::SampledPlace;

constexpr std::array<std::string_view, 3> openMpLibraries{"libomp.", "libiomp5.", "libgomp."};

bool isRun(const Span* span) { return span->kind == SpanKind::Run; }
bool isRegion(const Span* span) { return span->kind == SpanKind::Region || isRun(span); }

SampledPlace placeOf(const Span& span) {
  const PlaceKind kind = span.kind == SpanKind::Region ? PlaceKind::Region
                         : span.kind == SpanKind::Run  ? PlaceKind::Run
                         : span.kind == SpanKind::Loop ? PlaceKind::Loop
                                                       : PlaceKind::Function;
  return {kind, span.kernel, span.file, span.line, {span.reasonLine, span.reason}};
}

/// A run that stands beside its nests is no place, since the runtime times its variants.
bool isPlace(const report::TracedRegion& region, const report::Nesting& nesting) {
  return !region.shapes.empty() && !nesting.isBesideItsNests(region) &&
         nesting.runInPlaceOf(region) == nullptr;
}

std::vector<SampledPlace> placesOfVariant(const report::TracedRegion& region,
                                          const report::Nesting& nesting) {
  std::vector<SampledPlace> places;
  for (const report::TracedRegion* each : nesting.chainOf(region))
    if (const auto key = each->placeKey();
        isPlace(*each, nesting) && std::ranges::count(places, key, &SampledPlace::key) == 0)
      places.push_back(
          {std::get<PlaceKind>(key), each->kernel, each->file, std::get<std::int64_t>(key)});
  return places;
}

double timeInRun(const StackSample& sample, const Recording& recording,
                 const report::TracedProcess& process) {
  return double(sample.time) + double(recording.originUnixNs) - double(process.startUnixNs);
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

} // namespace

ObjectFile& SampleAttributor::fileAt(const std::string& path) {
  return files_.try_emplace(path, path).first->second;
}

bool SampleAttributor::knowsLoopsOf(std::uint32_t process) {
  return std::ranges::any_of(mappingsOf(process), [&](std::span<const Mapping> mappings) {
    return std::ranges::any_of(mappings,
                               [&](const Mapping& each) { return fileAt(each.path).listsLoops(); });
  });
}

// A child of `fork` starts with its parent's mappings. Ids that were used twice may form a cycle.
std::vector<std::span<const Mapping>> SampleAttributor::mappingsOf(std::uint32_t process) const {
  constexpr int mostAncestors = 8;
  std::vector<std::span<const Mapping>> all;
  for (int ancestors = 0; ancestors < mostAncestors; ++ancestors) {
    if (const auto own = recording_.mappings.find(process); own != recording_.mappings.end())
      all.emplace_back(own->second);
    const auto parent = recording_.parents.find(process);
    if (parent == recording_.parents.end()) break;
    process = parent->second;
  }
  return all;
}

const Mapping* SampleAttributor::mappingAt(std::uint64_t address, const StackSample& sample) const {
  const Mapping* latest = nullptr;
  for (const std::span<const Mapping> mappings : mappingsOf(sample.process)) {
    for (const Mapping& each : mappings)
      if (each.start <= address && address < each.end && each.time <= sample.time &&
          (latest == nullptr || each.time >= latest->time))
        latest = &each;
    if (latest != nullptr) break;
  }
  return latest;
}

SampleAttributor::Stack SampleAttributor::unwind(const StackSample& sample) {
  Frames frames;
  Registers registers = sample.registers;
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
  return {frames, registers.address};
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
      if (const auto nearest = std::find_if_not(spans.rbegin(), spans.rend(), isRun);
          nearest != spans.rend()) {
        SampledPlace place = placeOf(**nearest);
        place.callee = calleeOf(std::span(frames).first(depth));
        return place;
      }
  const auto own = std::ranges::find_if(frames, [](auto& each) { return each.file->listsLoops(); });
  if (own == frames.end()) return {.kernel = frames.front().file->name()};
  return {.kernel = functionAt(*own), .callee = calleeOf({frames.begin(), own})};
}

// The barrier after a parallel loop has the loop's line, but its time is no part of the loop's.
bool SampleAttributor::waitsForThreads(const Frames& frames) {
  const auto caller = std::ranges::find_if(
      frames, [](const Frame& frame) { return !frame.file->name().starts_with("libc."); });
  return caller != frames.end() && std::ranges::any_of(openMpLibraries, [&](std::string_view name) {
           return caller->file->name().starts_with(name);
         });
}

std::vector<SampledPlace> SampleAttributor::placesIn(const Frames& frames, const PlaceKeys& hot) {
  Spans regions = regionsIn(frames);
  std::vector<SampledPlace> places;
  for (const Span* region : regions) {
    SampledPlace place = placeOf(*region);
    if (!hot.contains(place.key())) continue;
    if (isRun(region)) return {place};
    if (std::ranges::count(places, place.key(), &SampledPlace::key) == 0)
      places.push_back(std::move(place));
  }
  std::erase_if(regions, isRun);
  if (places.empty())
    places.push_back(regions.empty() ? nearestPlaceIn(frames) : placeOf(*regions.back()));
  return places;
}

std::vector<const StackSample*>
SampleAttributor::samplesOf(const report::TracedProcess& process) const {
  std::vector<const StackSample*> samples;
  for (const StackSample& sample : recording_.samples) {
    const double at = timeInRun(sample, recording_, process);
    if (sample.process == process.pid && at >= 0 && (at <= process.runNs || !process.exitedInOrder))
      samples.push_back(&sample);
  }
  return samples;
}

ProcessProfile SampleAttributor::profileOf(const report::TracedRun& trace) {
  const report::Nesting nesting(trace);
  PlaceKeys hot;
  for (const auto& [id, region] : trace.regions)
    if (isPlace(region, nesting)) hot.insert(region.placeKey());

  const std::vector<const StackSample*> samples = samplesOf(trace.processes.front());
  if (samples.empty()) return {};
  const VariantMap variants(trace);
  std::vector<PlacedSample> placed;
  for (const StackSample* sample : samples) {
    const auto [frames, lastAddress] = unwind(*sample);
    PlacedSample entry{.share = 1 / double(sample->awakeThreads),
                       .shareOfPreempted =
                           double(sample->preemptedThreads) / double(sample->awakeThreads),
                       .inSystem = sample->inSystem,
                       .onMainThread = sample->thread == sample->process,
                       .isWaiting = waitsForThreads(frames)};
    const double at = timeInRun(*sample, recording_, trace.processes.front());
    if (const report::TracedRegion* region = variants.regionAt(lastAddress, at))
      entry.places = placesOfVariant(*region, nesting);
    else if (entry.isWaiting)
      entry.places = {{.kernel = report::openMpRuntime}};
    else if (!frames.empty() && frames.back().address != 0)
      entry.places = placesIn(frames, hot);
    if (!entry.places.empty()) placed.push_back(std::move(entry));
  }
  return addUpSamples(placed, recording_.periodNs,
                      samples.back()->preemptedNs - samples.front()->preemptedNs);
}

} // namespace loopswap::profile
