// Measures the figures of docs/accuracy.md that come from real programs.
#include "tools/benchmark/studies/studies.h"

#include <fmt/format.h>
#include <functional>
#include <span>

namespace loopswap::corpus {
namespace {

constexpr const char* usage = R"(usage: workload_benchmark STUDY WORKLOAD.c...
  search COUNT FOLDER   time COUNT variants of each, and list the fastest in FOLDER
  top-five FOLDER       time the planner's first five against those
  record FOLDER         time the planner's first candidates, and list them in FOLDER
  estimate FOLDER       the error of the time estimate against those
  fit STIFFNESS FOLDER  fit the machine profile to those; see docs/time-estimate.md
  planning              time planning and compiling
  accuracy              predicted against simulated misses
  cachegrind            simulated misses against Cachegrind's, on a variant's machine code
  misled                search with caches four times their size, with and without feedback
)";

struct Study {
  std::function<void(LiveWorkload&, Series&)> ofWorkload;
  /// After the last workload.
  std::function<void(const Series&)> conclude = printSummary;
};

Study fitting(double stiffness,
              const std::function<std::filesystem::path(const LiveWorkload&)>& recordOf) {
  const auto kernels = std::make_shared<std::vector<cost::TimedKernel>>();
  return {[=](LiveWorkload& workload, Series&) {
            kernels->push_back(readVariants(workload, recordOf(workload)));
          },
          [=](const Series&) {
            if (!kernels->empty()) printFittedProfile(*kernels, stiffness);
          }};
}

/// Removes the words that it reads. Empty if they name no study.
Study takeStudy(std::span<char*>& words) {
  const auto takes = [&](std::string_view name, std::size_t arguments) {
    if (words.size() < arguments + 2 || words[0] != name) return false;
    words = words.subspan(arguments + 1);
    return true;
  };
  const std::span<char*> given = words;
  const auto listIn = [](const std::filesystem::path& folder, const LiveWorkload& workload) {
    return folder / (workload.name() + ".txt");
  };
  if (takes("planning", 0)) return {timePlanning};
  if (takes("search", 2))
    return {[=](LiveWorkload& workload, Series&) {
      std::filesystem::create_directories(given[2]);
      searchWidely(workload, std::stoul(given[1]), listIn(given[2], workload));
    }};
  if (takes("top-five", 1))
    return {[=](LiveWorkload& workload, Series& series) {
      raceTopFive(workload, listIn(given[1], workload), series);
    }};
  if (takes("record", 1))
    return {[=](LiveWorkload& workload, Series&) {
      std::filesystem::create_directories(given[1]);
      recordVariants(workload, listIn(given[1], workload));
    }};
  if (takes("estimate", 1))
    return {[=](LiveWorkload& workload, Series& series) {
      compareWithRecord(workload, listIn(given[1], workload), series);
    }};
  if (takes("fit", 2))
    return fitting(std::strtod(given[1], nullptr),
                   [=](const LiveWorkload& workload) { return listIn(given[2], workload); });
  if (takes("accuracy", 0)) return {compareWithSimulator};
  if (takes("cachegrind", 0)) return {compareWithCachegrind};
  if (takes("misled", 0)) return {searchMisled};
  return {};
}

int run(std::span<char*> words) {
  const Study study = takeStudy(words);
  if (!study.ofWorkload) {
    fmt::print(stderr, "{}", usage);
    return 2;
  }
  Series series;
  int status = 0;
  for (const char* source : words) {
    try {
      LiveWorkload workload(source);
      study.ofWorkload(workload, series);
    } catch (const std::exception& error) {
      fmt::print(stderr, "{}: {}\n", source, error.what());
      status = 1;
    }
    std::fflush(stdout);
  }
  study.conclude(series);
  return status;
}

} // namespace
} // namespace loopswap::corpus

int main(int argc, char** argv) { return loopswap::corpus::run({argv + 1, argv + argc}); }
