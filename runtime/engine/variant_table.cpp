#include "runtime/engine/variant_table.h"

#include "runtime/store/store.h"

#include <xxhash.h>

#include <algorithm>

namespace loopswap::engine {
namespace {

using tune::Standing;

constexpr std::size_t keptCounts = 32;

const char* stateName(Standing standing, bool timed) {
  if (standing == Standing::Incumbent) return "winner";
  if (standing == Standing::Banned) return "banned";
  if (!timed) return "untried";
  return standing == Standing::Lost ? "lost" : "testing";
}

} // namespace

VariantTable::VariantTable(Context& context, dispatch::Shape& shape, trace::ShapeId id,
                           const tune::Tournament& tournament)
    : context_(context), shape_(shape), id_(id), tournament_(tournament) {
  members_.push_back({.variant = &shape.original,
                      .compiled = {.candidate = {.schedule = protocol::originalSchedule}}});
}

std::string VariantTable::nameOf(VariantId id) const {
  const protocol::RegionDescriptor& region = shape_.region->descriptor;
  std::string name = std::string(region.kernel) + ":" + std::to_string(region.line) + ".shape" +
                     std::to_string(id_.shape) + ".variant" + std::to_string(id);
  std::ranges::replace_if(name, [](char letter) { return letter == '/' || letter == '\n'; }, '_');
  return name;
}

std::pair<dispatch::Variant*, std::size_t>
VariantTable::load(const protocol::CompiledVariant& compiled, VariantId id) {
  auto* variant = context_.dispatcher.arena().make<dispatch::Variant>();
  if (!variant || context_.code.full()) throw std::runtime_error("the memory for variants is full");
  variant->id = id;
  variant->scratchBytes = compiled.scratchBytes;
  variant->threadScratchBytes = compiled.threadScratchBytes;
  return {variant, context_.code.load(*variant, compiled.object, nameOf(id),
                                      shape_.region->mathFunctions())};
}

std::pair<VariantId, bool> VariantTable::add(protocol::CompiledVariant compiled,
                                             const std::string& origin) {
  const std::uint64_t hash = XXH3_64bits(compiled.object.data(), compiled.object.size());
  // A schedule that the user or a peer chose must be runnable, even if its twin has lost.
  for (VariantId id = 1; id < size(); ++id) {
    VariantRecord& twin = members_[id];
    if (twin.objectHash != hash || (origin != "search" && !twin.variant->entry)) continue;
    if (!find(compiled.candidate.schedule)) twin.synonyms.push_back(compiled.candidate.schedule);
    return {id, false};
  }
  const VariantId id = size();
  const auto [variant, codeBytes] = load(compiled, id);
  context_.trace.variant(id_, id, compiled, origin, codeBytes);
  members_.push_back({.variant = variant, .compiled = std::move(compiled), .objectHash = hash});
  return {id, true};
}

void VariantTable::adopt(protocol::CompiledVariant compiled, dispatch::Variant& variant,
                         std::unique_ptr<jit::Code> code) {
  const std::uint64_t hash = XXH3_64bits(compiled.object.data(), compiled.object.size());
  const std::size_t codeBytes = context_.code.keep(variant, std::move(code));
  context_.trace.variant(id_, variant.id, compiled, "store", codeBytes);
  members_.push_back({.variant = &variant, .compiled = std::move(compiled), .objectHash = hash});
}

void VariantTable::withdraw(VariantId id) {
  VariantRecord& member = members_.at(id);
  context_.code.withdraw(*member.variant);
  member.compiled.object = protocol::Bytes();
  member.compiled.loops = std::string();
}

std::vector<VariantId> VariantTable::runnersUp() const {
  std::vector<VariantId> losers;
  for (VariantId id = 1; id < size(); ++id)
    if (tournament_.standing(id) == Standing::Lost && members_[id].variant->entry)
      losers.push_back(id);
  std::ranges::sort(losers, {}, [&](VariantId id) { return medianNs(id); });
  return losers;
}

std::optional<VariantId> VariantTable::find(const std::string& schedule) const {
  for (VariantId id = size(); id-- > 0;)
    if (members_[id].schedule() == schedule || std::ranges::count(members_[id].synonyms, schedule))
      return id;
  return std::nullopt;
}

void VariantTable::addCounts(VariantId id, const dispatch::Counts& counts) {
  std::vector<dispatch::Counts>& recent = members_.at(id).recentCounts;
  if (recent.size() == keptCounts) recent.erase(recent.begin());
  recent.push_back(counts);
}

std::vector<protocol::LevelMisses> VariantTable::countedMisses(const VariantRecord& member) const {
  std::vector<protocol::LevelMisses> misses;
  const std::vector<std::string>& levels = context_.machine.counterLevels;
  for (std::size_t column = 0; column < levels.size() && !member.recentCounts.empty(); ++column) {
    std::vector<double> values;
    values.reserve(member.recentCounts.size());
    for (const dispatch::Counts& counts : member.recentCounts) values.push_back(counts.at(column));
    if (!levels[column].empty())
      misses.push_back({levels[column], tune::estimateMedian(values).median});
  }
  return misses;
}

double VariantTable::medianNs(VariantId id) const {
  return tournament_.estimate(id).value_or(tune::Estimate{}).median;
}

trace::Result VariantTable::result(VariantId id) const {
  const VariantRecord& member = members_.at(id);
  const tune::Estimate time = tournament_.estimate(id).value_or(tune::Estimate{});
  trace::Result result{.variant = id,
                       .calls = member.variant->calls + member.pieces,
                       .samples = tournament_.sampleCount(id),
                       .medianNs = time.median,
                       .lowNs = time.low,
                       .highNs = time.high,
                       .state = stateName(tournament_.standing(id), time.median > 0),
                       .source = "hardware",
                       .measured = {countedMisses(member)},
                       .speedup = tournament_.speedup(id)};
  if (result.measured.misses.empty()) {
    result.measured = member.simulation.value_or(protocol::Simulation{});
    result.source = result.measured.misses.empty() ? "unavailable" : "simulated";
  }
  return result;
}

std::vector<protocol::Measurement> VariantTable::measurements() const {
  std::vector<protocol::Measurement> all;
  for (VariantId id = 0; id < size(); ++id) {
    const trace::Result known = result(id);
    if (known.samples == 0 || tournament_.standing(id) == Standing::Banned) continue;
    protocol::Measurement measurement{members_[id].schedule(),
                                      known.medianNs,
                                      known.measured.misses,
                                      known.source == "hardware",
                                      context_.machine.levelsWithPrefetches,
                                      known.measured.sampledShare,
                                      known.measured.guessedShare,
                                      known.measured.samplingErrors};
    all.push_back(measurement);
    for (const std::string& synonym : members_[id].synonyms) {
      measurement.schedule = synonym;
      all.push_back(measurement);
    }
  }
  return all;
}

std::optional<VariantId> VariantTable::nextToSimulate() const {
  const auto wanted = [&](VariantId id) {
    const VariantRecord& member = members_[id];
    return !member.simulationAsked && !member.simulation && (id == 0 || member.calls() > 0) &&
           countedMisses(member).empty();
  };
  if (wanted(tournament_.incumbent())) return tournament_.incumbent();
  for (VariantId id = 0; id < size(); ++id)
    if (wanted(id)) return id;
  return std::nullopt;
}

double VariantTable::callsRun() const {
  double total = 0;
  for (const VariantRecord& member : members_) total += member.calls();
  return total;
}

double VariantTable::runNs() const {
  double total = 0;
  for (const VariantRecord& member : members_) total += member.spentNs();
  return total;
}

double
VariantTable::savedNs(const std::function<std::optional<double>(VariantId)>& speedupOf) const {
  double total = 0;
  for (VariantId id = 1; id < size(); ++id)
    total += members_[id].spentNs() * (speedupOf(id).value_or(1) - 1);
  return total;
}

std::string VariantTable::dump(VariantId id, const std::filesystem::path& directory,
                               const protocol::ShapeRequest& request) const {
  const protocol::RegionDescriptor& region = shape_.region->descriptor;
  const protocol::CompiledVariant& compiled = members_.at(id).compiled;
  std::string text = std::string(region.file) + ":" + std::to_string(region.line) + "\n";
  for (std::size_t input = 0; input < request.inputs.size(); ++input)
    text += std::string(region.inputNames[input]) + " = " +
            std::to_string(static_cast<std::int64_t>(request.inputs[input])) + "\n";
  text += "\n" + compiled.candidate.schedule + "\n\n" + compiled.loops;

  std::filesystem::create_directories(directory);
  std::string stem = directory / nameOf(id);
  store::replaceFile(stem + ".txt", {text.begin(), text.end()});
  store::replaceFile(stem + (id == 0 ? ".bc" : ".o"), id == 0 ? request.bitcode : compiled.object);
  return stem;
}

} // namespace loopswap::engine
