// The studies measure the cache model and the planner, and give the figures in the documentation.
// They assert nothing, and `ninja studies` builds them.
//
// `model_benchmark` works on the trees of the tests' corpus. `workload_benchmark` loads a real
// program as a `LiveWorkload`, and runs one of the functions below on it. Each prints rows of a
// table, and adds its figures to the series that are summed up at the end. `recorded_benchmark`
// compares the model with counts that were recorded on real hardware.
#pragma once

#include "passes/cost/fit_profile.h"
#include "tests/cache/accuracy.h"
#include "tools/benchmark/studies/live_workload.h"

namespace loopswap::corpus {

/// Times so many different variants, and writes the fastest few schedules to `finalists`.
void searchWidely(LiveWorkload& workload, std::size_t count,
                  const std::filesystem::path& finalists);

/// Times the planner's first five candidates against the schedules in `finalists`.
void raceTopFive(LiveWorkload& workload, const std::filesystem::path& finalists, Series& series);

/// Times the planner's first candidates, and writes a line for each: nanoseconds, and its schedule.
void recordVariants(LiveWorkload& workload, const std::filesystem::path& record);
/// Finds their features anew, so that a record outlives changes to the model.
cost::TimedKernel readVariants(const LiveWorkload& workload, const std::filesystem::path& record);
/// The errors of the time estimate against a record.
void compareWithRecord(const LiveWorkload& workload, const std::filesystem::path& record,
                       Series& series);
/// Prints the weights of the machine profile that a fit changes.
void printFittedProfile(std::span<const cost::TimedKernel> kernels, double stiffness);

/// The processor time to raise, analyse and plan it, and to compile the first candidates.
void timePlanning(LiveWorkload& workload, Series& series);

/// Predicts and simulates the misses of the original and of the planner's first three candidates.
void compareWithSimulator(LiveWorkload& workload, Series& series);

/// Simulates the planner's first candidate, and runs its machine code under Cachegrind.
void compareWithCachegrind(LiveWorkload& workload, Series& series);

/// Searches with caches four times their size, once with measured misses and once by time alone.
void searchMisled(LiveWorkload& workload, Series& series);

} // namespace loopswap::corpus
