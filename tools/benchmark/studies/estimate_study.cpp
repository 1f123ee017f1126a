#include "passes/cost/estimate_time.h"
#include "passes/cost/predict.h"
#include "passes/lower/host_target.h"
#include "passes/pipeline.h"
#include "tools/benchmark/studies/studies.h"
#include "tools/benchmark/studies/trials.h"

#include <cmath>
#include <fmt/format.h>
#include <fstream>

namespace loopswap::corpus {
namespace {

constexpr std::size_t recordedVariants = 14;
constexpr int recordingRounds = 5;

/// Estimated over measured time.
std::vector<double> ratiosOf(std::span<const cost::TimedKernel> kernels,
                             const cost::MachineProfile& profile) {
  std::vector<double> ratios;
  for (const cost::TimedKernel& kernel : kernels)
    for (const cost::TimedVariant& variant : kernel)
      ratios.push_back(cost::predict(variant.features, profile).nanoseconds / variant.ns);
  return ratios;
}

/// In percent of the measured time, after dividing each estimate by `shared`.
std::vector<double> errorsOf(std::vector<double> ratios, double shared = 1) {
  for (double& ratio : ratios) ratio = 100 * std::abs((ratio / shared) - 1);
  return ratios;
}

} // namespace

void recordVariants(LiveWorkload& workload, const std::filesystem::path& record) {
  Trials trials(workload);
  ShapeCompiler planner(workload.request());
  std::set<std::string> schedules{protocol::originalSchedule};
  std::vector<protocol::Measurement> offered;
  // With no time among the measurements, the planner goes on to ever less likely candidates.
  for (bool progress = true; progress && schedules.size() < recordedVariants;) {
    const std::vector<protocol::Candidate> candidates = planner.propose(offered).candidates;
    for (const protocol::Candidate& candidate : candidates) {
      offered.push_back({candidate.schedule});
      if (schedules.size() < recordedVariants) schedules.insert(candidate.schedule);
    }
    progress = !candidates.empty();
  }
  std::ofstream file(record);
  for (const auto& [schedule, ns] : trials.race(schedules, recordingRounds))
    file << fmt::format("{:.0f} {}\n", ns, schedule);
  if (!(file << std::flush)) throw std::runtime_error("cannot write " + record.string());
}

cost::TimedKernel readVariants(const LiveWorkload& workload, const std::filesystem::path& record) {
  std::ifstream file(record);
  if (!file) throw std::runtime_error("cannot read " + record.string() + "; run `record` first");
  const ShapeCompiler compiler(workload.request());
  const Machine machine{hostTarget(), hostCaches(), 1, workload.request().inputs};
  cost::TimedKernel kernel;
  double ns = 0;
  for (std::string schedule; file >> ns && ns > 0 && std::getline(file, schedule);) {
    const Tree tree = applySchedule(compiler.prepared(), parseSchedule(schedule));
    kernel.push_back(
        {featuresOf(tree, predictMisses(tree, machine.caches, machine.inputs), machine), ns});
  }
  if (!file.eof())
    throw std::runtime_error(fmt::format("{}, line {}: expected a time and a schedule",
                                         record.string(), kernel.size() + 1));
  return kernel;
}

void compareWithRecord(const LiveWorkload& workload, const std::filesystem::path& record,
                       Series& series) {
  const cost::TimedKernel kernel = readVariants(workload, record);
  const std::vector<double> ratios = ratiosOf({&kernel, 1}, cost::profileFor(hostTarget()));
  const std::vector<double> errors = errorsOf(ratios);
  fmt::print("{:22} {:2} variants, median error {:3.0f}%\n", workload.name(), errors.size(),
             quantile(errors, 0.5));
  std::ranges::copy(errors, std::back_inserter(series["error of the estimate, %"]));
  std::ranges::copy(errorsOf(ratios, quantile(ratios, 0.5)),
                    std::back_inserter(series["without the workload's median error, %"]));
}

void printFittedProfile(std::span<const cost::TimedKernel> kernels, double stiffness) {
  cost::MachineProfile before = cost::parseProfile(cost::typicalCoreText());
  cost::MachineProfile after = cost::fitProfile(before, kernels, stiffness);
  const std::vector<cost::ProfileEntry> old = cost::entriesOf(before);
  for (std::size_t index = 0; const cost::ProfileEntry& entry : cost::entriesOf(after))
    if (const double was = *old[index++].value; *entry.value != was)
      fmt::print("\"{}\": {:.3g}, // was {:g}\n", entry.name, *entry.value, was);
  fmt::print("median error on these variants: {:.0f}% before, {:.0f}% after\n",
             quantile(errorsOf(ratiosOf(kernels, before)), 0.5),
             quantile(errorsOf(ratiosOf(kernels, after)), 0.5));
}

} // namespace loopswap::corpus
