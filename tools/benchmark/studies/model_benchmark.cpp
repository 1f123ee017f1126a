// model_benchmark accuracy|powers|cachegrind|speed|sampling [KERNEL]
// Measures the figures of docs/accuracy.md.
#include "passes/cache/analytic/predict_misses.h"
#include "passes/cache/count_instances.h"
#include "passes/cache/simulator/simulate_misses.h"
#include "tests/cache/accuracy.h"
#include "tools/benchmark/studies/cachegrind.h"

#include <bit>
#include <chrono>
#include <cmath>
#include <fmt/format.h>

namespace loopswap::corpus {
namespace {

constexpr double fitsL1 = 24 * 1024;
constexpr double fitsL2 = 300 * 1024;
constexpr double fitsNeither = 1536 * 1024;

using Measure = std::function<void(const Instance&, Series&)>;

template <typename Function> double microsecondsOf(int repeats, const Function& function) {
  std::vector<double> times;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    function();
    const auto time = std::chrono::steady_clock::now() - start;
    times.push_back(std::chrono::duration<double, std::micro>(time).count());
  }
  return quantile(times, 0.5);
}

void measureAccuracy(const Instance& instance, Series& series) {
  const std::vector<Comparison> levels = compare(instance, caches());
  for (const std::size_t level : {0, 1}) {
    const Comparison& comparison = levels[level];
    fmt::print(" {:10.0f} {:10.0f} {:>6}", comparison.predicted, comparison.simulated,
               comparison.counts ? fmt::format("{:.1f}%", 100 * comparison.error()) : "-");
    if (comparison.counts)
      series[fmt::format("L{} error, %", level + 1)].push_back(100 * comparison.error());
  }
}

void measureSpeed(const Instance& instance, Series& series) {
  const CacheGeometry geometry = caches();
  const double time =
      microsecondsOf(5, [&] { predictMisses(instance.tree, geometry, instance.inputs); });
  fmt::print(" {:8.0f} us", time);
  series["prediction, us"].push_back(time);
  forEachStatement(instance.tree.body, {}, [&](const Statement&, const Cursor& cursor) {
    series["instance count, us"].push_back(microsecondsOf(3, [&] { countInstances(cursor, {}); }));
  });
}

void measureSampling(const Instance& instance, Series& series) {
  const std::clock_t start = std::clock();
  const DetailedSimulation sampled = simulateInDetail(instance.tree, caches(), instance.inputs);
  const double time = 1e6 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  series["simulation, ms"].push_back(time / 1000);
  series["million accesses a second"].push_back(sampled.simulatedAccesses / time);
  fmt::print(" {:5.0f} ms", time / 1000);
  if (sampled.sampledShare == 1) return;
  const std::vector<Comparison> whole = compare(instance, caches());
  for (const std::size_t level : {0, 1}) {
    const SimulatedLevel& estimate = sampled.levels[level];
    const double error = Comparison{estimate.misses, whole[level].simulated}.error();
    fmt::print(" {:10.0f} +- {:8.0f} ({:8.0f} doubtful) {:10.0f}", estimate.misses,
               estimate.samplingError, estimate.doubtful, whole[level].simulated);
    if (whole[level].counts)
      series[fmt::format("L{} sampling error, %", level + 1)].push_back(100 * error);
  }
}

void measureCachegrind(const Instance& instance, Series& series) {
  const Comparison comparison{compare(instance, caches())[0].simulated,
                              cachegrindMisses(instance, caches().levels[0])};
  fmt::print(" {:10.0f} {:10.0f} {:5.1f}%", comparison.predicted, comparison.simulated,
             100 * comparison.error());
  series["difference from Cachegrind, %"].push_back(100 * comparison.error());
}

void run(const Measure& measure, const std::vector<double>& footprints, bool powersOfTwo,
         std::string_view only) {
  Series series;
  for (const Kernel& kernel : kernels()) {
    if (!only.empty() && kernel.name != only) continue;
    std::vector<std::string> schedules = kernel.schedules;
    schedules.insert(schedules.begin(), "original");
    for (const double bytes : footprints) {
      auto size = static_cast<std::uint64_t>(sizeFor(kernel, bytes));
      if (powersOfTwo) size = std::bit_floor(size);
      for (const std::string& schedule : schedules) {
        fmt::print("{:18} {:6}", kernel.name, size);
        try {
          measure(instantiate(kernel, static_cast<std::int64_t>(size), schedule), series);
        } catch (const std::exception& error) {
          fmt::print(" FAILED: {}", error.what());
          series["failures"].push_back(1);
        }
        fmt::print("  {}\n", schedule);
      }
    }
  }
  printSummary(series);
}

} // namespace
} // namespace loopswap::corpus

int main(int argc, char** argv) {
  using namespace loopswap::corpus;
  const std::string_view mode = argc > 1 ? argv[1] : "";
  const std::string_view only = argc > 2 ? argv[2] : "";
  if (mode == "accuracy") {
    run(measureAccuracy, {fitsL1, fitsL2, fitsNeither}, false, only);
  } else if (mode == "powers") {
    run(measureAccuracy, {fitsL2, fitsNeither}, true, only);
  } else if (mode == "cachegrind") {
    run(measureCachegrind, {fitsL2}, false, only);
  } else if (mode == "speed") {
    run(measureSpeed, {fitsNeither, 1e3 * fitsNeither}, false, only);
  } else if (mode == "sampling") {
    run(measureSampling, {fitsNeither}, false, only);
  } else {
    fmt::print(stderr,
               "usage: model_benchmark accuracy|powers|cachegrind|speed|sampling [KERNEL]\n");
    return 2;
  }
  return 0;
}
