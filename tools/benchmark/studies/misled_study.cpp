#include "tools/benchmark/studies/studies.h"
#include "tools/benchmark/studies/trials.h"

#include <algorithm>
#include <fmt/format.h>

namespace loopswap::corpus {
namespace {

constexpr std::size_t searchLength = 16;
constexpr double nearWinner = 1.1;

struct Trial {
  std::string schedule;
  double ratio = 0;
  std::size_t callsSoFar = 0;
};

/// Each schedule is timed and simulated once, so that all searches see the same figures.
class Searches {
public:
  explicit Searches(LiveWorkload& workload) : workload_(workload), trials_(workload) {}

  std::vector<Trial> search(const std::string& caches, bool seesMisses) {
    protocol::ShapeRequest request = workload_.request();
    request.options.caches = caches;
    ShapeCompiler planner(request);
    std::vector<protocol::Measurement> measurements;
    std::vector<Trial> tried;
    std::size_t calls = 0;
    while (tried.size() < searchLength) {
      const std::vector<protocol::Candidate> offers = planner.propose(measurements).candidates;
      const auto next = std::ranges::find_if(offers, [&](const protocol::Candidate& offer) {
        return std::ranges::count(tried, offer.schedule, &Trial::schedule) == 0 &&
               trials_.variantOf(offer.schedule) != nullptr;
      });
      if (next == offers.end()) break;
      const Known& known = measure(next->schedule);
      tried.push_back({next->schedule, known.ratio, calls += known.calls});
      measurements.push_back({next->schedule, known.ratio * yardstickNs_});
      if (seesMisses) measurements.back().misses = known.misses;
    }
    return tried;
  }

  /// Of the schedules that could be near the best. The cut is set by the median, since one
  /// disturbed duel can make a schedule look far ahead.
  std::map<std::string, double> race() {
    std::vector<double> ratios;
    ratios.reserve(known_.size());
    for (const auto& [schedule, known] : known_) ratios.push_back(known.ratio);
    std::ranges::sort(ratios);
    std::set<std::string> contenders;
    for (const auto& [schedule, known] : known_)
      if (known.ratio < 1.2 * ratios[ratios.size() / 2]) contenders.insert(schedule);
    return trials_.race(contenders, 11);
  }

private:
  struct Known {
    double ratio = 0;
    std::size_t calls = 0;
    std::vector<protocol::LevelMisses> misses;
  };

  const Known& measure(const std::string& schedule) {
    const auto [entry, isNew] = known_.try_emplace(schedule);
    if (!isNew) return entry->second;
    if (yardstick_.empty()) {
      yardstick_ = schedule;
      yardstickNs_ = trials_.race({schedule}, 3).at(schedule);
    }
    const std::size_t before = trials_.screeningCalls();
    const double ratio = trials_.screen(schedule, yardstick_, bestRatio_);
    bestRatio_ = std::min(bestRatio_, ratio);
    return entry->second = {ratio, trials_.screeningCalls() - before,
                            trials_.compiler().simulate(schedule).misses};
  }

  LiveWorkload& workload_;
  Trials trials_;
  std::string yardstick_;
  double yardstickNs_ = 0;
  double bestRatio_ = 1;
  std::map<std::string, Known> known_;
};

bool changesTheStart(const protocol::ShapeRequest& request, const std::string& caches) {
  protocol::ShapeRequest misled = request;
  misled.options.caches = caches;
  return ShapeCompiler(request).propose({}).candidates.at(0).schedule !=
         ShapeCompiler(misled).propose({}).candidates.at(0).schedule;
}

} // namespace

void searchMisled(LiveWorkload& workload, Series& series) {
  CacheGeometry told = hostCaches();
  for (CacheLevel& level : told.levels) level.bytes *= 4;
  if (!changesTheStart(workload.request(), printCaches(told))) {
    fmt::print("{:22} starts with the same schedule\n", workload.name());
    return;
  }
  Searches searches(workload);
  const std::vector<Trial> usual = searches.search("", true);
  const std::map<std::string, std::vector<Trial>> misled{
      {"feedback", searches.search(printCaches(told), true)},
      {"time alone", searches.search(printCaches(told), false)}};
  const std::map<std::string, double> times = searches.race();
  const auto timeOf = [&](const Trial& trial) {
    return times.contains(trial.schedule) ? times.at(trial.schedule) : 1e300;
  };
  const double usualNs = timeOf(std::ranges::min(usual, {}, timeOf));
  fmt::print("{:22}", workload.name());
  for (const auto& [name, tried] : misled) {
    const double ratio = timeOf(std::ranges::min(tried, {}, timeOf)) / usualNs;
    const auto near = std::ranges::find_if(
        tried, [&](const Trial& trial) { return timeOf(trial) <= nearWinner * usualNs; });
    const std::size_t calls = (near == tried.end() ? tried.back() : *near).callsSoFar;
    fmt::print("  {}: ends at {:.2f}, {} {} calls", name, std::min(ratio, 9.99),
               near == tried.end() ? "not near after" : "near after", calls);
    series[name + ": behind the usual winner, %"].push_back(100 * (std::min(ratio, 9.99) - 1));
    series[name + ": calls"].push_back(static_cast<double>(calls));
  }
  fmt::print("\n");
}

} // namespace loopswap::corpus
