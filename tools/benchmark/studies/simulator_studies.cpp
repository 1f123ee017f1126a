#include "passes/cache/analytic/predict_misses.h"
#include "passes/cache/index_data.h"
#include "passes/cache/simulator/simulate_misses.h"
#include "passes/lower/lower.h"
#include "passes/pipeline.h"
#include "passes/shape_compiler.h"
#include "passes/transform/apply_schedule.h"
#include "runtime/engine/process/copy_data.h"
#include "tests/runtime/scratch_directory.h"
#include "tools/benchmark/studies/cachegrind.h"
#include "tools/benchmark/studies/studies.h"

#include <fmt/format.h>
#include <sstream>

namespace loopswap::corpus {
namespace {

/// Enough for two whole calls of every sample workload.
constexpr double generousBudget = 1e9;

Tree treeUnder(const ShapeCompiler& compiler, const std::string& schedule) {
  const PreparedTree& prepared = compiler.prepared();
  return applySchedule(prepared.tree, prepared.dependences, parseSchedule(schedule));
}

std::vector<protocol::DataCopy> indexCopies(const ShapeCompiler& compiler,
                                            const LiveWorkload& workload) {
  return engine::copyData(compiler.description().indexData, workload.request().inputs);
}

void compareOneTree(const Tree& tree, std::span<const protocol::Word> inputs,
                    std::span<const protocol::DataCopy> data, Series& series) {
  const std::string kind = hasIrregularAccesses(tree) ? "indirect, " : "";
  const double start = processorNs();
  const MissPrediction prediction = predictMisses(tree, caches(), inputs);
  const double predicted = processorNs();
  const auto sampled = simulateInDetail(tree, caches(), inputs, defaultSimulationBudget, data);
  series[kind + "million accesses a second"].push_back(1e3 * sampled.simulatedAccesses /
                                                       (processorNs() - predicted));
  series["prediction, us"].push_back((predicted - start) / 1e3);
  const DetailedSimulation whole =
      sampled.sampledShare == 1 ? sampled
                                : simulateInDetail(tree, caches(), inputs, generousBudget, data);
  for (const std::size_t index : {0, 1}) {
    const LevelPrediction& level = prediction.levels[index];
    const double misses = whole.levels[index].misses;
    const double error = Comparison{std::clamp(misses, level.fewest, level.most), misses}.error();
    const double samplingError = Comparison{sampled.levels[index].misses, misses}.error();
    fmt::print(" {:10.0f} {:10.0f} {:6.1f}% ({:5.1f}%)", level.misses, misses, 100 * error,
               100 * samplingError);
    if (std::max(misses, level.misses) <= whole.accesses / 1000) continue;
    series[kind + level.level + (kind.empty() ? " error, %" : " outside the range, %")].push_back(
        100 * error);
    if (sampled.sampledShare < 1)
      series[kind + level.level + " sampling error, %"].push_back(100 * samplingError);
  }
  fmt::print(" {:4.0f} M/s", series[kind + "million accesses a second"].back());
}

/// Valgrind does not run AVX-512.
Target valgrindTarget() {
  if (hostTarget().vectorBytes.front() < 64) return hostTarget();
  return {.cpu = "x86-64-v3", .vectorBytes = {32, 16}};
}

/// Returns the misses of one call, and fills in the inputs that it had.
double runUnderCachegrind(const LiveWorkload& workload, const protocol::CompiledVariant& variant,
                          std::int64_t steps, std::vector<protocol::Word>& inputs) {
  const fixture::ScratchDirectory folder;
  compileWorkload(workload.source(), folder / "workload.o", valgrindTarget().cpu);
  std::ofstream(folder / "variant.o") << std::string(variant.object.begin(), variant.object.end());
  // Valgrind cannot read all of the debug information that LLVM writes.
  runCommand({"clang++-22", "-std=c++20", "-I", PROTOCOL_HEADERS, "-Wl,--strip-debug",
              fmt::format("-DLINE={}", workload.line()), fmt::format("-DSTEPS={}", steps),
              fmt::format("-DSCRATCH_BYTES={}", variant.scratchBytes),
              std::string(STUDY_SOURCES) + "/variant_runner.cpp", folder / "workload.o",
              folder / "variant.o", "-o", folder / "runner"});
  const CacheLevel level = caches().levels[0];
  std::istringstream said(
      runCommand({"valgrind", "-q", "--tool=cachegrind", "--cache-sim=yes",
                  fmt::format("--D1={},{},{}", level.bytes, level.ways, level.lineBytes),
                  "--cachegrind-out-file=" + (folder / "profile").string(), folder / "runner"}));
  for (std::string word; said >> word;)
    if (word == "input") said >> inputs.emplace_back();
  std::ifstream profile(folder / "profile");
  const auto isVariant = [](std::string_view name) { return name == protocol::variantSymbolName; };
  return missesInProfile(profile, isVariant) / 2;
}

} // namespace

void compareWithSimulator(LiveWorkload& workload, Series& series) {
  ShapeCompiler compiler(workload.request());
  workload.accept(compiler.description());
  // The first proposal is kept short.
  compiler.propose({});
  std::vector<protocol::Candidate> candidates = compiler.propose({}).candidates;
  std::erase_if(candidates, [](auto& c) { return c.schedule == protocol::originalSchedule; });
  candidates.resize(std::min<std::size_t>(candidates.size(), 3));
  candidates.insert(candidates.begin(), compiler.description().original);
  for (const protocol::Candidate& candidate : candidates) {
    fmt::print("{:20}", workload.name());
    compareOneTree(treeUnder(compiler, candidate.schedule), workload.request().inputs,
                   indexCopies(compiler, workload), series);
    fmt::print("  {}\n", candidate.schedule);
  }
}

void compareWithCachegrind(LiveWorkload& workload, Series& series) {
  ShapeCompiler compiler(workload.request(), valgrindTarget());
  workload.accept(compiler.description());
  const std::string schedule = compiler.propose({}).candidates.at(0).schedule;
  std::vector<protocol::Word> inputs;
  const double counted = runUnderCachegrind(workload, compiler.compile(schedule),
                                            compiler.description().stepCount, inputs);
  const DetailedSimulation simulation =
      simulateInDetail(treeUnder(compiler, schedule), caches(), inputs, generousBudget,
                       indexCopies(compiler, workload));
  const Comparison comparison{simulation.levels[0].misses, counted};
  fmt::print("{:22} {:10.0f} {:10.0f} {:6.1f}%  {}\n", workload.name(), comparison.predicted,
             counted, 100 * comparison.error(), schedule);
  // Otherwise the first call's cold misses, which Cachegrind's figure includes, would show.
  if (counted > 100 * static_cast<double>(caches().levels[0].lines()) / 2)
    series["difference from Cachegrind, %"].push_back(100 * comparison.error());
}

} // namespace loopswap::corpus
