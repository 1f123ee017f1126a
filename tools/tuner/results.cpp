#include "tools/tuner/results.h"

#include "tools/report/text_table.h"
#include "tools/tuner/captured_call.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <set>

namespace loopswap::tuner {
namespace {

// With these, the results fit on one screen.
constexpr std::size_t mostResultsShown = 3;
constexpr std::size_t mostProblemsShown = 3;
constexpr std::size_t longestScheduleShown = 100;

/// The best time over the original's.
double timeRatioOf(const ShapeResult& result) {
  const std::optional<SearchStatus>& status = result.status;
  if (!status || status->schedule == protocol::originalSchedule) return 1;
  return status->bestNs / status->originalNs;
}

std::string describeResult(const ShapeResult& result, const SearchStatus& status, bool color,
                           bool details) {
  const std::string title = report::printable(titleOf(result.capture->entry));
  std::string text = report::emphasized(title, report::Emphasis::Strong, color);
  if (result.share > 0)
    text += fmt::format(", {:.3g}% of the time in hot loops{}", 100 * result.share,
                        result.capture->outerRegion.empty() ? "" : ", as part of a larger nest");
  text += "\n  " + report::duration(status.originalNs) + " a call";
  const bool isCut = !details && status.schedule.size() > longestScheduleShown;
  if (status.schedule == protocol::originalSchedule)
    text += ", and no variant is faster";
  else
    text += fmt::format(
        ", now {}: {} with {}", report::duration(status.bestNs),
        report::emphasized(report::ratio(1 / timeRatioOf(result)), report::Emphasis::Good, color),
        report::printable(isCut ? status.schedule.substr(0, longestScheduleShown) + "..."
                                : status.schedule));
  text += "\n  " + report::counted(static_cast<long long>(status.tried), "variant") +
          " checked and timed";
  if (status.inherited > 0) text += fmt::format(", and {} known from the store", status.inherited);
  return text + "\n";
}

} // namespace

void printResults(const std::vector<ShapeResult>& results, Progress& progress, bool color,
                  bool details) {
  std::string text;
  std::size_t tuned = 0, hidden = 0;
  for (const ShapeResult& result : results) {
    if (!result.status) continue;
    if (details || tuned++ < mostResultsShown)
      text += describeResult(result, *result.status, color, details);
    else
      ++hidden;
  }
  progress.erase();
  if (!text.empty()) std::fputs(("\n" + text + "\n").c_str(), stderr);
  std::size_t problems = 0;
  for (const ShapeResult& result : results)
    if (!result.status && (details || problems++ < mostProblemsShown))
      progress.say("not tuned: " + titleOf(result.capture->entry) + ": " + result.capture->problem);
  const std::size_t hiddenProblems = problems - std::min(problems, mostProblemsShown);
  if (hidden + hiddenProblems > 0)
    progress.say(fmt::format("--details also lists the colder shapes: {} tuned, and {} not", hidden,
                             hiddenProblems));
}

double expectedSavingNs(const std::vector<ShapeResult>& results) {
  std::set<std::string> withWinner;
  std::map<std::string, std::string> outerOf;
  for (const ShapeResult& result : results) {
    const std::string& region = result.capture->entry.key.region;
    outerOf[region] = result.capture->outerRegion;
    if (timeRatioOf(result) < 1) withWinner.insert(region);
  }
  double savedNs = 0;
  for (const ShapeResult& result : results) {
    auto outer = outerOf.find(result.capture->outerRegion);
    while (outer != outerOf.end() && !withWinner.contains(outer->first))
      outer = outerOf.find(outer->second);
    if (outer == outerOf.end()) savedNs += result.capture->totalNs * (1 - timeRatioOf(result));
  }
  return savedNs;
}

std::string expectedSpeedUpText(const std::vector<ShapeResult>& results, double runNs) {
  if (const double savedNs = expectedSavingNs(results); runNs > savedNs)
    return fmt::format("Expected speed-up of the whole program: about {}, from {} to {}.",
                       report::ratio(runNs / (runNs - savedNs)), report::duration(runNs),
                       report::duration(runNs - savedNs));
  double logarithms = 0, count = 0;
  for (const ShapeResult& result : results)
    if (result.status) {
      logarithms -= std::log(timeRatioOf(result));
      ++count;
    }
  return fmt::format("Speed-up of these loops alone, as a geometric mean: {}.",
                     report::ratio(std::exp(logarithms / std::max(count, 1.0))));
}

} // namespace loopswap::tuner
