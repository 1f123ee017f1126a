#include "passes/plan/feedback.h"

#include "passes/plan/answers_to.h"
#include "passes/transform/apply_schedule.h"
#include "passes/tree/error.h"

#include <algorithm>
#include <fmt/format.h>
#include <limits>
#include <utility>

namespace loopswap {
namespace {

/// A variant that is further behind the fastest is not worth mending.
constexpr double mendableLag = 1.5;
/// An answer is dropped if the corrected model puts it this far behind what it mends.
constexpr double plausibleAnswer = 1.1;
/// The model knows what a prefetch instruction costs, and not what it gains.
constexpr double plausiblePrefetch = 1.5;
/// Smaller changes of a predicted time move no candidate.
constexpr double leastShift = 1.03;

} // namespace

Feedback::Feedback(const Tree& tree, const Dependences& dependences, Machine assumed)
    : tree_(tree), legality_(tree, dependences), assumedCaches_(assumed.caches),
      machine_(std::move(assumed)) {}

/// Unchecked, so only for predictions.
const Tree& Feedback::finishedTree(const std::string& schedule) {
  if (const auto known = finishedTrees_.find(schedule); known != finishedTrees_.end())
    return known->second;
  const Schedule commands = parseSchedule(schedule);
  Tree finished = arrangeStorage(reorderLoops(tree_, commands), commands);
  return finishedTrees_[schedule] = std::move(finished);
}

void Feedback::observe(const std::vector<protocol::Measurement>& measurements) {
  observations_.clear();
  // A measurement from an earlier release may name a schedule that no longer applies.
  for (const protocol::Measurement& measurement : measurements)
    if (!measurement.misses.empty())
      refusalOf(
          [&] { observations_.push_back({&finishedTree(measurement.schedule), measurement}); });
  calibration_ = calibrate(observations_, assumedCaches_, machine_.inputs);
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

std::pair<double, double> Feedback::timesOf(const std::string& schedule) {
  const Tree& finished = finishedTree(schedule);
  const MissPrediction misses = predictMisses(finished, machine_.caches, machine_.inputs);
  return {estimateTime(finished, misses, machine_),
          estimateTime(finished, calibration_.corrected(misses, finished), machine_)};
}

/// The planner's order is not by time alone. So the places keep their times, in rising order, and
/// each candidate moves only by what the corrections do to its own.
void Feedback::rerank(std::vector<protocol::Candidate>& candidates, const Diagnosis& reason) {
  std::vector<double> places;
  std::vector<double> shifts;
  for (protocol::Candidate& candidate : candidates) {
    const auto [plain, corrected] = timesOf(candidate.schedule);
    places.push_back(plain);
    shifts.push_back(plain > 0 ? corrected / plain : 1);
    candidate.predictedNs = corrected;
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

void Feedback::answer(const Diagnosis& diagnosis, const std::set<std::string>& known) {
  const Observation& observed = observations_[diagnosis.observation];
  const std::string& text = observed.measurement.schedule;
  if (!answered_.emplace(diagnosis.cause, text).second) return;
  const MissPrediction misses = predictMisses(*observed.tree, machine_.caches, machine_.inputs);
  std::optional<Schedule> best;
  double toBeat = timesOf(text).second *
                  (diagnosis.cause == Cause::Prefetch ? plausiblePrefetch : plausibleAnswer);
  for (const Schedule& schedule :
       answersTo(diagnosis.cause, parseSchedule(text), *observed.tree, misses))
    refusalOf([&] {
      if (known.contains(printSchedule(schedule))) return;
      const double ns = timesOf(printSchedule(schedule)).second;
      if (ns >= toBeat || !legality_.allows(schedule)) return;
      best = schedule;
      toBeat = ns;
    });
  if (!best) return;
  answers_.push_back(describeCandidate(finishedTree(printSchedule(*best)), *best, machine_));
  record(diagnosis, "added " + printSchedule(*best));
}

protocol::Proposal Feedback::propose(Planner& planner,
                                     const std::vector<protocol::Measurement>& measurements,
                                     std::size_t limit) {
  observe(measurements);
  const bool resized = calibration_.caches != machine_.caches;
  machine_.caches = calibration_.caches;
  if (resized) planner.recalibrate(machine_.caches);
  if (calibration_.finds(Cause::Conflicts)) planner.preferPacking();
  std::vector<protocol::Candidate> candidates = planner.propose(measurements, limit);

  const std::map<Cause, Diagnosis> diagnoses = leadingDiagnoses();
  if (resized && diagnoses.contains(Cause::LessCapacity) && !candidates.empty())
    record(diagnoses.at(Cause::LessCapacity),
           "planned again: " + candidates[0].schedule + " is next");
  if (diagnoses.contains(Cause::NotMemoryBound))
    record(diagnoses.at(Cause::NotMemoryBound), "taking as many misses as it has to cost nothing");
  const auto reason = std::ranges::find_if(diagnoses, [&](const auto& entry) {
    return entry.first != Cause::LessCapacity &&
           calibration_.corrections.contains(entry.second.level);
  });
  if (reason != diagnoses.end()) rerank(candidates, reason->second);

  std::set<std::string> known;
  double fastestNs = std::numeric_limits<double>::infinity();
  for (const protocol::Measurement& measurement : measurements) {
    known.insert(measurement.schedule);
    if (measurement.medianNs > 0) fastestNs = std::min(fastestNs, measurement.medianNs);
  }
  for (const protocol::Candidate& candidate : candidates) known.insert(candidate.schedule);
  for (const auto& [cause, diagnosis] : diagnoses)
    if (observations_[diagnosis.observation].measurement.medianNs <= mendableLag * fastestNs)
      answer(diagnosis, known);
  offerAnswers(candidates, known);
  candidates.resize(std::min(candidates.size(), limit));
  return {std::move(candidates), std::exchange(news_, {})};
}

/// Behind the planner's best, which was chosen from far more.
void Feedback::offerAnswers(std::vector<protocol::Candidate>& candidates,
                            std::set<std::string> known) const {
  for (const protocol::Candidate& answer : answers_)
    if (known.insert(answer.schedule).second)
      candidates.insert(candidates.begin() + (candidates.empty() ? 0 : 1), answer);
}

} // namespace loopswap
