#include "passes/plan/search/feedback.h"

#include <algorithm>
#include <fmt/format.h>
#include <limits>
#include <utility>

namespace loopswap {
namespace {

/// A variant that is further behind the fastest is not worth mending.
constexpr double mendableLag = 1.5;
/// A remedy is dropped if the corrected model puts it this far behind what it mends.
constexpr double plausibleRemedy = 1.1;
/// The model knows what a prefetch instruction costs, and not what it gains.
constexpr double plausiblePrefetch = 1.5;
/// Smaller changes of a predicted time move no candidate.
constexpr double leastShift = 1.03;

} // namespace

Feedback::Feedback(VisitedPoints& visited, RefusalLog& refusals)
    : visited_(visited), refusals_(refusals), assumedCaches_(visited.machine().caches) {}

void Feedback::observe(const std::vector<protocol::Measurement>& measurements) {
  observations_.clear();
  // A measurement from an earlier release may name a schedule that no longer applies.
  for (const protocol::Measurement& measurement : measurements) {
    if (measurement.misses.empty()) continue;
    Schedule schedule;
    refusals_.attempt(schedule, [&] {
      schedule = parseSchedule(measurement.schedule);
      observations_.push_back({&visited_.finishedTree(measurement.schedule), measurement});
    });
  }
  calibration_ = calibrate(observations_, assumedCaches_, visited_.machine().inputs);
  everFoundConflicts_ |= calibration_.finds(Cause::Conflicts);
  for (const protocol::Verdict& verdict : calibration_.verdicts)
    if (reported_.emplace(verdict.schedule, verdict.level, verdict.finding).second)
      news_.push_back(verdict);
}

std::map<Cause, Diagnosis> Feedback::leadingDiagnoses() const {
  const auto timeOf = [&](const Diagnosis& diagnosis) {
    return observations_[diagnosis.observation].measurement.medianNs;
  };
  std::map<Cause, Diagnosis> leading;
  for (const Diagnosis& diagnosis : calibration_.diagnoses) {
    Diagnosis& leader = leading.try_emplace(diagnosis.cause, diagnosis).first->second;
    if (timeOf(diagnosis) < timeOf(leader)) leader = diagnosis;
  }
  return leading;
}

void Feedback::record(const Diagnosis& diagnosis, std::string step) {
  const std::string& schedule = observations_[diagnosis.observation].measurement.schedule;
  if (reported_.emplace("", diagnosis.level, step).second)
    news_.push_back({schedule, diagnosis.level, findingOf(diagnosis.cause), std::move(step)});
}

Feedback::Times Feedback::timesOf(const std::string& schedule) {
  const Machine& machine = visited_.machine();
  const Tree& finished = visited_.finishedTree(schedule);
  const MissPrediction misses = predictMisses(finished, machine.caches, machine.inputs);
  return {estimateTime(finished, misses, machine),
          estimateTime(finished, calibration_.corrected(misses, finished), machine)};
}

/// The planner's order is not by time alone. So the places keep their times, in rising order, and
/// each candidate moves only by what the corrections do to its own.
void Feedback::rerank(std::vector<protocol::Candidate>& candidates, const Diagnosis& reason) {
  std::vector<double> places;
  std::vector<double> shifts;
  for (protocol::Candidate& candidate : candidates) {
    Times times{candidate.predictedNs, candidate.predictedNs};
    refusals_.attempt(parseSchedule(candidate.schedule),
                      [&] { times = timesOf(candidate.schedule); });
    places.push_back(times.plain);
    shifts.push_back(times.plain > 0 ? times.corrected / times.plain : 1);
    candidate.predictedNs = times.corrected;
  }
  if (shifts.empty() || std::ranges::max(shifts) < leastShift * std::ranges::min(shifts)) return;
  std::ranges::sort(places);
  std::multimap<double, std::size_t> order;
  for (std::size_t index = 0; index < places.size(); ++index)
    order.emplace(places[index] * shifts[index], index);
  std::vector<protocol::Candidate> ranked;
  bool moved = false;
  for (const auto& [ns, index] : order) {
    ranked.push_back(std::move(candidates[index]));
    if (index + 1 != ranked.size() && !std::exchange(moved, true))
      record(reason, fmt::format("re-ranked: {} moves from place {} to {}", ranked.back().schedule,
                                 index + 1, ranked.size()));
  }
  candidates = std::move(ranked);
}

void Feedback::addRemedy(const Diagnosis& diagnosis, const std::set<std::string>& measured) {
  const std::string& mended = observations_[diagnosis.observation].measurement.schedule;
  if (!remedied_.emplace(diagnosis.cause, mended).second) return;
  const double tolerance = diagnosis.cause == Cause::Prefetch ? plausiblePrefetch : plausibleRemedy;
  SearchPoint* best = nullptr;
  std::optional<double> toBeat;
  for (SearchPoint* remedy : visited_.scheduleNeighboursOf(mended, diagnosis.cause))
    refusals_.attempt(remedy->schedule, [&] {
      const std::string text = printSchedule(remedy->schedule);
      if (measured.contains(text)) return;
      if (!toBeat) toBeat = timesOf(mended).corrected * tolerance;
      const double ns = timesOf(text).corrected;
      if (ns >= *toBeat || visited_.candidateAt(*remedy) == nullptr) return;
      best = remedy;
      toBeat = ns;
    });
  if (best == nullptr) return;
  remedies_.push_back(best);
  record(diagnosis, "added " + printSchedule(best->schedule));
}

const SearchPoints& Feedback::remedies(const std::vector<protocol::Measurement>& measurements) {
  std::set<std::string> measured;
  double fastestNs = std::numeric_limits<double>::infinity();
  for (const protocol::Measurement& measurement : measurements) {
    measured.insert(measurement.schedule);
    if (measurement.medianNs > 0) fastestNs = std::min(fastestNs, measurement.medianNs);
  }
  for (const auto& [cause, diagnosis] : leadingDiagnoses())
    if (observations_[diagnosis.observation].measurement.medianNs <= mendableLag * fastestNs)
      addRemedy(diagnosis, measured);
  return remedies_;
}

void Feedback::revise(std::vector<protocol::Candidate>& candidates, bool replanned) {
  const std::map<Cause, Diagnosis> diagnoses = leadingDiagnoses();
  if (replanned && diagnoses.contains(Cause::LessCapacity) && !candidates.empty())
    record(diagnoses.at(Cause::LessCapacity),
           "planned again: " + candidates[0].schedule + " is next");
  if (diagnoses.contains(Cause::NotMemoryBound))
    record(diagnoses.at(Cause::NotMemoryBound), "taking as many misses as it has to cost nothing");
  const auto reason = std::ranges::find_if(diagnoses, [&](const auto& entry) {
    return entry.first != Cause::LessCapacity &&
           calibration_.corrections.contains(entry.second.level);
  });
  if (reason != diagnoses.end()) rerank(candidates, reason->second);
}

std::vector<protocol::Verdict> Feedback::takeVerdicts() { return std::exchange(news_, {}); }

} // namespace loopswap
