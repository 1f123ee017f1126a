#include "runtime/engine/process/processor_load.h"

#include "runtime/support/read_text.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <sstream>

namespace loopswap::engine {
namespace {

/// The unit of /proc/stat.
constexpr double statTickNs = 1e7;
constexpr double shortestWindowTicks = 10;
/// An average over more says too little of the present.
constexpr double longestWindowTicks = 60;
/// Of one processor. A worker that shares its processor gets half.
constexpr double leastRoom = 0.8;

double quotaOf(const std::string& quotaAndPeriod) {
  double quota = 0;
  double period = 0;
  std::istringstream(quotaAndPeriod) >> quota >> period;
  return quota > 0 && period > 0 ? quota / period : HUGE_VAL;
}

} // namespace

ProcessorLoad::Reader systemFileReader() {
  return [files = std::make_shared<std::map<std::string, Descriptor>>()](const std::string& path) {
    Descriptor& file = (*files)[path];
    if (lseek(file.get(), 0, SEEK_SET) != 0)
      file = Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    return readText(file);
  };
}

ProcessorLoad::ProcessorLoad(const cpu_set_t& allowed, Reader read)
    : allowed_(allowed), read_(std::move(read)) {}

// The least of the quotas of this cgroup and of those above it, in either version of the interface.
double ProcessorLoad::readQuota() const {
  double least = HUGE_VAL;
  std::istringstream groups(read_("/proc/self/cgroup"));
  for (std::string line; std::getline(groups, line);) {
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos)
      continue;
    for (std::string path = line.substr(second + 1) + "/"; !path.empty();) {
      path.erase(std::min(path.size() - 1, path.rfind('/')));
      const std::string folder = "/sys/fs/cgroup/" + controllers + path + "/";
      least =
          std::min(least, quotaOf(controllers.empty() ? read_(folder + "cpu.max")
                                                      : read_(folder + "cpu.cfs_quota_us") + " " +
                                                            read_(folder + "cpu.cfs_period_us")));
    }
  }
  return least;
}

ProcessorLoad::Ticks ProcessorLoad::readTicks(double workerNs) const {
  Ticks ticks{.workerNs = workerNs};
  std::istringstream lines(read_("/proc/stat"));
  std::string line;
  std::getline(lines, line); // The sum over all processors.
  while (std::getline(lines, line) && line.starts_with("cpu")) {
    std::istringstream fields(line.substr(3));
    int processor = 0;
    if (!(fields >> processor) || !CPU_ISSET(processor, &allowed_)) continue;
    // The fourth and fifth are idle and waiting for a disk. The ninth and later repeat others.
    double value = 0;
    for (int field = 1; field <= 8 && fields >> value; ++field) {
      ticks.total += value;
      if (field == 4 || field == 5) ticks.idle += value;
    }
  }
  return ticks;
}

bool ProcessorLoad::hasIdleProcessor(std::size_t workerThreads, double workerNs) {
  if (!quota_) quota_ = readQuota();
  const int processors = CPU_COUNT(&allowed_);
  // Without the count, as in some sandboxes, the application is taken to run one thread.
  double runnable = 2.0 + static_cast<double>(workerThreads);
  std::istringstream load(read_("/proc/loadavg"));
  if (double average = 0, count = 0; load >> average >> average >> average >> count && count > 0)
    runnable = count;
  const double others = runnable - 1 - static_cast<double>(workerThreads);
  if (others + 1 <= std::min<double>(processors, *quota_)) return true;
  if (*quota_ < processors) return false;

  // That count is the whole machine's, and most of it may be outside the mask. Since Linux 6.12 it
  // also holds threads that have gone to sleep and are still to be taken off their queues.
  const Ticks now = readTicks(workerNs);
  const Ticks start = windowStart_.value_or(now);
  const double window = (now.total - start.total) / processors;
  if (window >= shortestWindowTicks)
    maskHadRoom_ =
        window <= longestWindowTicks &&
        now.idle - start.idle + (now.workerNs - start.workerNs) / statTickNs >= leastRoom * window;
  if (!windowStart_ || window >= shortestWindowTicks) windowStart_ = now;
  return maskHadRoom_;
}

} // namespace loopswap::engine
