#include "runtime/engine/variants/variant_table.h"

#include "runtime/store/store.h"

#include <xxhash.h>

#include <algorithm>
#include <utility>

namespace loopswap::engine {
namespace {

using tune::Standing;

constexpr std::size_t keptCounts = 32;
/// An interrupt or a variant's first call can inflate one count, which must not steer the search.
constexpr std::size_t leastTrustedCounts = 3;

const char* stateName(Standing standing, bool timed) {
  if (standing == Standing::Incumbent) return "winner";
  if (standing == Standing::Banned) return "banned";
  if (!timed) return "untried";
  return standing == Standing::Lost ? "lost" : "testing";
}

} // namespace

const char* nameOf(Origin origin) {
  constexpr std::array names{"search", "pinned", "store", "peer"};
  return names.at(static_cast<std::size_t>(origin));
}

VariantTable::VariantTable(Context& context, const ShapeRecord& record)
    : context_(context), record_(record) {
  records_.push_back({.variant = &record.shape().original, .compiled = record.original()});
}

void VariantTable::describeOriginal() {
  records_[0].compiled = record_.original();
  dumpIfAsked(0);
}

std::string VariantTable::symbolOf(VariantId id) const {
  const protocol::RegionDescriptor& region = record_.region();
  std::string name = std::string(region.kernel) + ":" + std::to_string(region.line) + ".shape" +
                     std::to_string(record_.id().shape) + ".variant" + std::to_string(id);
  std::ranges::replace_if(name, [](char letter) { return letter == '/' || letter == '\n'; }, '_');
  return name;
}

std::pair<dispatch::Variant*, std::size_t>
VariantTable::link(const protocol::CompiledVariant& compiled, VariantId id) {
  auto* variant = context_.dispatcher.arena().make<dispatch::Variant>();
  if (!variant || context_.code.full()) throw std::runtime_error("the memory for variants is full");
  variant->id = id;
  variant->scratchBytes = compiled.scratchBytes;
  variant->threadScratchBytes = compiled.threadScratchBytes;
  return {variant, context_.code.load(*variant, compiled.object, symbolOf(id),
                                      record_.shape().region->mathFunctions())};
}

dispatch::Variant& VariantTable::linkReference(const protocol::CompiledVariant& compiled) {
  return *link(compiled, 0).first;
}

VariantTable::Added VariantTable::add(protocol::CompiledVariant compiled, Origin origin) {
  const std::uint64_t hash = XXH3_64bits(compiled.object.data(), compiled.object.size());
  // A schedule that the user or a peer chose must be runnable, even if the same object has lost.
  for (VariantId id = 1; id < size(); ++id) {
    VariantRecord& same = records_[id];
    if (same.objectHash != hash || (origin != Origin::Search && !same.variant->entry)) continue;
    if (!find(compiled.candidate.schedule)) same.synonyms.push_back(compiled.candidate.schedule);
    return {id, false};
  }
  const VariantId id = size();
  const auto [variant, codeBytes] = link(compiled, id);
  context_.trace.variant(record_.id(), id, compiled, nameOf(origin), codeBytes,
                         context_.code.startOf(*variant));
  records_.push_back({.variant = variant, .compiled = std::move(compiled), .objectHash = hash});
  return {id, true};
}

VariantId VariantTable::addCompared(const protocol::CompiledVariant& compiled, Origin origin) {
  if (compiled.object.empty()) return 0;
  const VariantId id = add(compiled, origin).id;
  records_[id].counted = true;
  return id;
}

void VariantTable::adopt(protocol::CompiledVariant compiled, dispatch::Variant& variant,
                         std::unique_ptr<jit::Code> code) {
  const std::uint64_t hash = XXH3_64bits(compiled.object.data(), compiled.object.size());
  const std::size_t codeBytes = context_.code.keep(variant, std::move(code));
  context_.trace.variant(record_.id(), variant.id, compiled, nameOf(Origin::Store), codeBytes,
                         context_.code.startOf(variant));
  records_.push_back({.variant = &variant, .compiled = std::move(compiled), .objectHash = hash});
}

void VariantTable::withdraw(VariantId id) {
  VariantRecord& listed = records_.at(id);
  context_.code.withdraw(*listed.variant);
  listed.compiled.object = protocol::Bytes();
  listed.compiled.loops = std::string();
}

std::vector<VariantId> VariantTable::runnersUp() const {
  std::vector<VariantId> losers;
  for (VariantId id = 1; id < size(); ++id)
    if (tournament_.standing(id) == Standing::Lost && records_[id].variant->entry)
      losers.push_back(id);
  std::ranges::sort(losers, {}, [&](VariantId id) { return medianNs(id); });
  return losers;
}

std::optional<VariantId> VariantTable::find(const std::string& schedule) const {
  for (VariantId id = size(); id-- > 0;)
    if (records_[id].schedule() == schedule || std::ranges::count(records_[id].synonyms, schedule))
      return id;
  return std::nullopt;
}

void VariantTable::addCounts(VariantId id, const dispatch::Counts& counts) {
  std::vector<dispatch::Counts>& recent = records_.at(id).recentCounts;
  if (recent.size() == keptCounts) recent.erase(recent.begin());
  recent.push_back(counts);
}

std::vector<protocol::LevelMisses> VariantTable::countedMisses(VariantId id) const {
  const VariantRecord& listed = records_[id];
  std::vector<protocol::LevelMisses> misses;
  const std::vector<std::string>& levels = context_.node.counterLevels;
  for (std::size_t column = 0; column < levels.size() && !listed.recentCounts.empty(); ++column) {
    std::vector<double> values;
    values.reserve(listed.recentCounts.size());
    for (const dispatch::Counts& counts : listed.recentCounts) values.push_back(counts.at(column));
    if (!levels[column].empty())
      misses.push_back({levels[column], tune::estimateMedian(values).median});
  }
  return misses;
}

double VariantTable::medianNs(VariantId id) const {
  return tournament_.estimate(id).value_or(tune::Estimate{}).median;
}

trace::Result VariantTable::result(VariantId id) const {
  const VariantRecord& listed = records_.at(id);
  const tune::Estimate time = tournament_.estimate(id).value_or(tune::Estimate{});
  trace::Result result{.variant = id,
                       .calls = listed.variant->calls + listed.pieces,
                       .samples = tournament_.sampleCount(id),
                       .medianNs = time.median,
                       .lowNs = time.low,
                       .highNs = time.high,
                       .state = stateName(tournament_.standing(id), time.median > 0),
                       .source = "simulated",
                       .measured = listed.simulation.value_or(protocol::Simulation{}),
                       .speedup = tournament_.speedup(id),
                       .declinedCalls = listed.variant->declinedCalls};
  if (result.measured.misses.empty()) result.source = "unavailable";
  if (std::vector<protocol::LevelMisses> counted = countedMisses(id); !counted.empty()) {
    result.source = "hardware";
    result.simulated = std::exchange(result.measured.misses, std::move(counted));
  }
  return result;
}

std::vector<protocol::Measurement> VariantTable::measurements() const {
  std::vector<protocol::Measurement> all;
  for (VariantId id = 0; id < size(); ++id) {
    const trace::Result known = result(id);
    if (known.samples == 0 || tournament_.standing(id) == Standing::Banned) continue;
    protocol::Measurement measurement{records_[id].schedule(),
                                      known.medianNs,
                                      known.measured.misses,
                                      !countedMisses(id).empty(),
                                      context_.node.levelsWithPrefetches,
                                      known.measured.sampledShare,
                                      known.measured.guessedShare,
                                      known.measured.samplingErrors,
                                      known.simulated};
    if (measurement.missesFromHardware && records_[id].recentCounts.size() < leastTrustedCounts) {
      measurement.misses = std::exchange(measurement.simulatedMisses, {});
      measurement.missesFromHardware = false;
    }
    all.push_back(measurement);
    for (const std::string& synonym : records_[id].synonyms) {
      measurement.schedule = synonym;
      all.push_back(measurement);
    }
  }
  return all;
}

std::optional<VariantId> VariantTable::nextToSimulate() const {
  const auto wanted = [&](VariantId id) {
    const VariantRecord& listed = records_[id];
    if (listed.simulationAsked || listed.simulation || (id != 0 && listed.calls() == 0))
      return false;
    return context_.trace.isOpen() || listed.recentCounts.size() < leastTrustedCounts ||
           countedMisses(id).size() < listed.compiled.candidate.predictedMisses.size();
  };
  if (wanted(tournament_.incumbent())) return tournament_.incumbent();
  for (VariantId id = 0; id < size(); ++id)
    if (wanted(id)) return id;
  return std::nullopt;
}

double VariantTable::callsRun() const {
  double total = 0;
  for (const VariantRecord& listed : records_) total += listed.calls();
  return total;
}

double VariantTable::runNs() const {
  double total = 0;
  for (const VariantRecord& listed : records_) total += listed.spentNs();
  return total;
}

double
VariantTable::savedNs(const std::function<std::optional<double>(VariantId)>& speedupOf) const {
  double total = 0;
  for (VariantId id = 1; id < size(); ++id)
    total += records_[id].spentNs() * (speedupOf(id).value_or(1) - 1);
  return total;
}

std::string VariantTable::dump(VariantId id, const std::filesystem::path& directory) const {
  const protocol::ShapeRequest request = record_.request();
  const protocol::RegionDescriptor& region = record_.region();
  const protocol::CompiledVariant& compiled = records_.at(id).compiled;
  std::string text = std::string(region.file) + ":" + std::to_string(region.line) + "\n";
  for (std::size_t input = 0; input < request.inputs.size(); ++input)
    text += std::string(region.inputNames[input]) + " = " +
            std::to_string(static_cast<std::int64_t>(request.inputs[input])) + "\n";
  text += "\n" + compiled.candidate.schedule + "\n\n" + compiled.loops;

  std::filesystem::create_directories(directory);
  std::string stem = directory / symbolOf(id);
  store::replaceFile(stem + ".txt", {text.begin(), text.end()});
  store::replaceFile(stem + (id == 0 ? ".bc" : ".o"), id == 0 ? request.bitcode : compiled.object);
  return stem;
}

void VariantTable::dumpIfAsked(VariantId id) const {
  try {
    if (!context_.config.dump.empty()) dump(id, context_.config.dump);
  } catch (const std::system_error& error) {
    context_.warn("dump", std::string("cannot write to LOOPSWAP_DUMP: ") + error.what());
  }
}

} // namespace loopswap::engine
