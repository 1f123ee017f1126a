#include "passes/pipeline.h"
#include "passes/plan/generators/random_schedules.h"
#include "passes/transform/apply_schedule.h"
#include "passes/tree/error.h"
#include "passes/tree/walk.h"
#include "tools/benchmark/studies/mutate_schedule.h"
#include "tools/benchmark/studies/studies.h"
#include "tools/benchmark/studies/trials.h"

#include <algorithm>
#include <fmt/format.h>
#include <fstream>

namespace loopswap::corpus {
namespace {

constexpr std::size_t topCount = 5;
constexpr std::size_t finalistCount = 6;
constexpr int finalRounds = 25;
constexpr double closeEnough = 1.1;

/// The first that the planner offers. If it has too few to start with, it is told their times.
std::vector<std::string> topFive(const LiveWorkload& workload, Trials& trials) {
  ShapeCompiler planner(workload.request());
  std::vector<std::string> top;
  const auto take = [&](const std::vector<protocol::Measurement>& measurements) {
    for (const protocol::Candidate& candidate : planner.propose(measurements).candidates)
      if (top.size() < topCount && std::ranges::count(top, candidate.schedule) == 0 &&
          trials.variantOf(candidate.schedule) != nullptr)
        top.push_back(candidate.schedule);
  };
  // The first proposal is kept short.
  take({});
  take({});
  if (top.empty()) throw std::runtime_error("the planner offers nothing");
  if (top.size() == topCount) return top;
  std::vector<protocol::Measurement> measurements;
  for (const auto& [schedule, ns] : trials.race({top.begin(), top.end()}, 5))
    measurements.push_back({schedule, ns});
  take(measurements);
  return top;
}

/// Follows the planner for up to two fifths of the way, tries random schedules, and then mutates
/// the fastest ones so far.
class WideSearch {
public:
  WideSearch(LiveWorkload& workload, std::size_t count)
      : request_(workload.request()), count_(count), trials_(workload),
        prepared_(trials_.compiler().prepared()) {}

  std::vector<std::string> finalists() {
    followPlanner();
    for (const Schedule& schedule :
         randomSchedules(prepared_.tree, prepared_.dependences, count_ / 25, 1))
      consider(printSchedule(schedule));
    for (std::size_t tries = 0; tries < 30 * count_ && ranking_.size() < count_; ++tries) mutate();
    std::set<std::string> leaders;
    for (const auto& [ratio, schedule] : ranking_)
      if (leaders.size() < 3 * finalistCount && ratio < 1.3 * ranking_.begin()->first)
        leaders.insert(schedule);
    std::multimap<double, std::string> byTime;
    for (const auto& [schedule, ns] : trials_.race(leaders, 7)) byTime.emplace(ns, schedule);
    std::vector<std::string> best;
    for (const auto& [ns, schedule] : byTime)
      if (best.size() < finalistCount) best.push_back(schedule);
    return best;
  }

  [[nodiscard]] std::size_t timed() const { return ranking_.size(); }

private:
  /// Its time against the first schedule's; 0 if it is refused or nothing new.
  double consider(const std::string& schedule) {
    const std::size_t known = trials_.objectCount();
    if (trials_.variantOf(schedule) == nullptr || trials_.objectCount() == known) return 0;
    if (yardstick_.empty()) yardstick_ = schedule;
    const double toBeat = ranking_.empty() ? 1 : ranking_.begin()->first;
    return ranking_.emplace(trials_.screen(schedule, yardstick_, toBeat), schedule)->first;
  }

  void followPlanner() {
    ShapeCompiler planner(request_);
    std::vector<protocol::Measurement> measurements;
    std::set<std::string> offered;
    for (bool progress = true; progress && 5 * ranking_.size() < 2 * count_;) {
      progress = false;
      for (const protocol::Candidate& candidate : planner.propose(measurements).candidates)
        if (offered.insert(candidate.schedule).second) {
          measurements.push_back({candidate.schedule, consider(candidate.schedule)});
          mostPlannedCopies_ =
              std::max(mostPlannedCopies_, copiesUnder(parseSchedule(candidate.schedule)));
          progress = true;
        }
    }
    if (ranking_.empty()) throw std::runtime_error("the planner offers nothing");
  }

  void mutate() {
    const std::size_t rank = std::geometric_distribution<std::size_t>(0.15)(random_);
    Schedule schedule = parseSchedule(
        std::next(ranking_.begin(), static_cast<std::ptrdiff_t>(rank % ranking_.size()))->second);
    do schedule = mutateSchedule(prepared_.tree, std::move(schedule), random_);
    while (random_() % 3 == 0);
    if (isQuickToCompile(schedule)) consider(printSchedule(schedule));
  }

  /// Strips of skewed or triangular loops can multiply the code beyond any use.
  [[nodiscard]] bool isQuickToCompile(const Schedule& schedule) const {
    bool quick = false;
    refusalOf([&] { quick = copiesUnder(schedule) <= 1.25 * mostPlannedCopies_; });
    return quick;
  }

  /// Of statements in the emitted code.
  [[nodiscard]] double copiesUnder(const Schedule& schedule) const {
    double total = 0;
    forEachStatement(reorderLoops(prepared_.tree, schedule).body, {}, [&](auto&, const Cursor& at) {
      double copies = 1;
      for (const Loop* loop : at.loops)
        if (loop->kind == LoopKind::Unrolled)
          copies *= static_cast<double>(iterationsOf(*loop, {}).count());
      total += copies;
    });
    return total;
  }

  const protocol::ShapeRequest& request_;
  std::size_t count_;
  Trials trials_;
  const PreparedTree& prepared_;
  std::string yardstick_;
  double mostPlannedCopies_ = 64;
  std::multimap<double, std::string> ranking_;
  std::mt19937_64 random_{count_};
};

} // namespace

void searchWidely(LiveWorkload& workload, std::size_t count,
                  const std::filesystem::path& finalists) {
  WideSearch search(workload, count);
  const std::vector<std::string> best = search.finalists();
  if (!(std::ofstream(finalists) << fmt::format("{}\n", fmt::join(best, "\n")) << std::flush))
    throw std::runtime_error("cannot write " + finalists.string());
  fmt::print("{}: {} variants; {}\n", workload.name(), search.timed(), best.front());
}

void raceTopFive(LiveWorkload& workload, const std::filesystem::path& finalists, Series& series) {
  std::ifstream file(finalists);
  if (!file) throw std::runtime_error("cannot read " + finalists.string() + "; run `search` first");
  Trials trials(workload);
  const std::vector<std::string> top = topFive(workload, trials);
  std::set<std::string> runners(top.begin(), top.end());
  for (std::string line; std::getline(file, line);) runners.insert(line);

  const std::map<std::string, double> times = trials.race(runners, finalRounds);
  const auto timeOf = [&](const std::string& schedule) { return times.at(schedule); };
  const auto ours = std::ranges::min_element(top, {}, timeOf);
  const auto& [best, bestNs] =
      *std::ranges::min_element(times, {}, &std::map<std::string, double>::value_type::second);
  const double ratio = timeOf(*ours) / bestNs;
  fmt::print("{:22} {:8.3f} ms  first {:.2f}  top five {:.2f}\n", workload.name(), bestNs / 1e6,
             timeOf(top.front()) / bestNs, ratio);
  if (ratio > closeEnough)
    fmt::print("  number {}: {}\n  search:   {}\n", ours - top.begin() + 1, *ours, best);
  series["top five behind the search, %"].push_back(100 * (ratio - 1));
}

} // namespace loopswap::corpus
