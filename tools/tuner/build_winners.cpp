#include "tools/tuner/build_winners.h"

#include "protocol/bitcode_pack.h"
#include "runtime/engine/config/config.h"
#include "runtime/engine/process/process_info.h"
#include "runtime/store/store.h"
#include "runtime/winners/instruction_sets.h"
#include "runtime/winners/table.h"
#include "tools/report/text_table.h"
#include "tools/tuner/blocking_worker_client.h"
#include "tools/tuner/captured_call.h"
#include "tools/tuner/region_code.h"
#include "tools/tuner/signals.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <iostream>
#include <sstream>

namespace loopswap::tuner {
namespace {

namespace fs = std::filesystem;
using protocol::RegionDescriptor;
using store::Entry;

void warn(const std::string& text) {
  std::cerr << "loopswap: warning: " + report::printable(text) + "\n";
}

std::vector<Entry> readExport(const std::string& file) {
  try {
    return store::decodeEntries(store::readFile(file));
  } catch (const protocol::WireError& error) {
    throw std::runtime_error(file + " is not a readable export: " + error.what());
  }
}

/// The bytes of a linked file, in which regions are found by their hashes.
class Program {
public:
  explicit Program(const std::string& file) {
    std::ostringstream contents;
    contents << std::ifstream(file, std::ios::binary).rdbuf();
    bytes_ = std::move(contents).str();
  }

  /// The descriptors of the regions with the entry's code. Their pointers mean nothing here.
  [[nodiscard]] std::vector<RegionDescriptor> regionsOf(const Entry& entry) const {
    const protocol::Bytes& bitcode = entry.request.bitcode;
    const XXH128_hash_t hash = XXH3_128bits(bitcode.data(), bitcode.size());
    const std::array words{hash.low64, hash.high64};
    const std::string_view wanted(reinterpret_cast<const char*>(words.data()), sizeof words);
    constexpr std::size_t before = offsetof(RegionDescriptor, contentHash);
    std::vector<RegionDescriptor> found;
    for (auto at = bytes_.find(wanted, before); at != bytes_.npos;
         at = bytes_.find(wanted, at + 1)) {
      RegionDescriptor region{};
      std::memcpy(&region, &bytes_[at - before], before + sizeof words);
      if (protocol::isKnownRegionAbi(region.abiVersion) && region.bitcodeSize == bitcode.size() &&
          region.inputCount == entry.request.inputs.size() &&
          region.inputCount == entry.request.roles.size())
        found.push_back(region);
    }
    return found;
  }

  [[nodiscard]] bool hasKernelOf(const Entry& entry) const {
    return bytes_.find(entry.kernel + '\0') != bytes_.npos &&
           bytes_.find(fs::path(entry.file).filename().string() + '\0') != bytes_.npos;
  }

private:
  std::string bytes_;
};

bool isImproved(const Entry& entry) {
  return entry.winner.candidate.schedule != protocol::originalSchedule;
}

/// A store keeps the winners of earlier versions of a program, beside those that replaced them.
void warnOfStale(const std::vector<const Entry*>& absent, const std::vector<const Entry*>& present,
                 const Program& program) {
  std::set<std::pair<std::string, std::uint32_t>> said;
  for (const Entry* old : absent) {
    const bool replaced = std::ranges::any_of(present, [&](const Entry* entry) {
      return entry->kernel == old->kernel &&
             (entry->line == old->line ||
              entry->description.originalLoops == old->description.originalLoops);
    });
    if (!replaced && isImproved(*old) && program.hasKernelOf(*old) &&
        said.emplace(old->kernel, old->line).second)
      warn("the winner for " + titleOf(*old) +
           " is stale, so the original code runs: the source or the compiler's options have "
           "changed since it was tuned");
  }
}

class Builder {
public:
  explicit Builder(const BuildRequest& request)
      : program_(request.program), directory_(request.directory), worker_(request.worker) {}

  /// Takes for each shape the entry for this processor, or else the first. Those that fold more
  /// sizes, and then those with stricter guards, come first, since the first that fits a call runs
  /// it.
  std::vector<Entry> choose(const std::vector<Entry>& entries) const {
    std::vector<const Entry*> absent;
    std::vector<const Entry*> present;
    std::map<std::tuple<std::ptrdiff_t, std::ptrdiff_t, std::string>, const Entry*> byShape;
    for (const Entry& entry : entries) {
      if (!entry.described) continue;
      const std::vector<RegionDescriptor> regions = program_.regionsOf(entry);
      (regions.empty() ? absent : present).push_back(&entry);
      if (entry.key.threads != 1 || std::ranges::none_of(regions, [&](auto& region) {
            return entry.key.fastMath == (fast_ || (region.flags & protocol::FastMathRequested));
          }))
        continue;
      Entry anywhere = entry;
      anywhere.key.cpu.clear();
      const Entry*& kept = byShape[{-std::ssize(entry.key.inputs), -store::strictnessOf(entry),
                                    store::nameOf(anywhere)}];
      if (!kept || entry.key.cpu == cpu_) kept = &entry;
    }
    warnOfStale(absent, present, program_);
    std::vector<Entry> chosen;
    chosen.reserve(byShape.size());
    for (const auto& [shape, entry] : byShape) chosen.push_back(*entry);
    warnOfOtherModes(present, chosen);
    std::erase_if(chosen, std::not_fn(isImproved));
    return chosen;
  }

  void add(Entry entry) {
    if (entry.key.cpu != cpu_ && otherCpus_.insert(entry.key.cpu).second)
      warn("schedules that were tuned on " + entry.key.cpu + " are compiled for this " + cpu_);
    entry.request.options = {.fastMath = entry.key.fastMath,
                             .limitsTripCounts = entry.request.options.limitsTripCounts};
    worker_.open(entry);
    const TimeLimit unlimited(std::numeric_limits<double>::infinity());
    const auto described = worker_.describe(unlimited);
    const auto compiled = worker_.compile({entry.winner.candidate.schedule}, unlimited).front();
    if (!described || !compiled) throw std::runtime_error("interrupted");
    const protocol::ShapeDescription& description = *described;
    const protocol::Reply& reply = *compiled;
    if (!reply.variant) {
      if (reply.outcome == protocol::Outcome::Failed)
        throw std::runtime_error("cannot compile the winner for " + titleOf(entry) + ": " +
                                 reply.reason.text);
      return warn("the winner for " + titleOf(entry) +
                  " is refused, so the original code runs: " + reply.reason.text);
    }
    const RegionDescriptor region = program_.regionsOf(entry).front();
    winners::Winner winner{.region = {region.contentHash[0], region.contentHash[1]},
                           .fastMath = entry.key.fastMath,
                           .needsFastKernel = entry.key.fastMath && !fast_,
                           .guard = description.guard,
                           .stepCount = description.stepCount,
                           .scratchBytes = reply.variant->scratchBytes,
                           .threadScratchBytes = reply.variant->threadScratchBytes};
    for (std::uint32_t input = 0; input < region.inputCount; ++input)
      if (entry.request.roles[input] == protocol::InputRole::Size)
        winner.sizes.push_back({input, entry.request.inputs[input]});
    table_.winners.push_back(std::move(winner));

    std::string name = fmt::format("loopswap_winner{}_{}", names_.size(), entry.kernel);
    std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    store::replaceFile(directory_ / fmt::format("{}.o", names_.size()),
                       withEntryNamed(reply.variant->object, name));
    names_.push_back(name);
  }

  void writeTable() {
    std::string text;
    for (const std::string& name : names_) text += "int " + name + "(void*, void*);\n";
    names_.emplace_back("0");
    text += fmt::format("int (*const loopswap_winner_entries[])(void*, void*) = {{{}}};\n"
                        "const unsigned long long loopswap_winner_table[] = {{{:#x}}};\n",
                        fmt::join(names_, ", "), fmt::join(winners::flatten(table_), ", "));
    store::replaceFile(directory_ / "table.c", {text.begin(), text.end()});
  }

private:
  static void warnOfOtherModes(const std::vector<const Entry*>& present,
                               const std::vector<Entry>& chosen) {
    std::set<std::string> covered;
    for (const Entry& entry : chosen) covered.insert(entry.key.region);
    for (const Entry* entry : present)
      if (isImproved(*entry) && covered.insert(entry->key.region).second)
        warn("the winner for " + titleOf(*entry) + " is left out: it was tuned " +
             (entry->key.threads != 1 ? "for several threads, which need the runtime"
              : entry->key.fastMath   ? "in fast mode, and this build lacks LOOPSWAP_FP=fast"
                                      : "in exact mode, and this build is in fast mode"));
  }

  Program program_;
  fs::path directory_;
  BlockingWorkerClient worker_;
  std::string cpu_ = engine::describeCpu();
  bool fast_ = engine::parseConfig(engine::environmentSettings(), 1).fastMath;
  std::set<std::string> otherCpus_;
  winners::Table table_{.instructionSets = winners::instructionSets()};
  std::vector<std::string> names_;
};

} // namespace

void buildWinners(const BuildRequest& request) {
  const std::vector<Entry> entries = readExport(request.winners);
  Builder builder(request);
  const std::vector<Entry> chosen = builder.choose(entries);
  if (chosen.empty())
    warn(request.winners + " has no winner that fits the file " + request.program);
  for (const Entry& entry : chosen) builder.add(entry);
  builder.writeTable();
}

} // namespace loopswap::tuner
