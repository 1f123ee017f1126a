#include "passes/shape_compiler.h"
#include "tools/benchmark/studies/studies.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <ctime>

namespace loopswap::corpus {
namespace {

double processorMs() { return 1e3 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

} // namespace

void timePlanning(LiveWorkload& workload, Series& series) {
  const double start = processorMs();
  ShapeCompiler compiler(workload.request());
  const protocol::Proposal first = compiler.propose({});
  const double planning = processorMs() - start;
  std::vector<double> compiling;
  for (const protocol::Candidate& candidate : first.candidates) {
    const double before = processorMs();
    if (!compiler.compile(candidate.schedule).object.empty())
      compiling.push_back(processorMs() - before);
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("{:<22} planned in {:5.0f} ms, compiled in {:5.0f} ms, peak so far {} MB\n",
             workload.name(), planning, fmt::join(compiling, " and "), usage.ru_maxrss / 1024);
  series["planning, ms"].push_back(planning);
  for (const double ms : compiling) series["compiling, ms"].push_back(ms);
}

} // namespace loopswap::corpus
