#pragma once

#include "passes/plan/search/visited_points.h"

namespace loopswap {

/// Lets measured misses steer the search. Each disagreement between the cache model and a
/// measurement recalibrates the model, re-ranks the untried candidates, and adds a remedy for its
/// cause.
class Feedback {
public:
  /// Both must outlive it. `visited` has the caches that were assumed.
  Feedback(VisitedPoints& visited, RefusalLog& refusals);

  /// Takes all the measurements so far.
  void observe(const std::vector<protocol::Measurement>& measurements);
  /// The caches that explain them best.
  [[nodiscard]] const CacheGeometry& caches() const { return calibration_.caches; }
  [[nodiscard]] bool everFoundConflicts() const { return everFoundConflicts_; }

  /// Schedules that address why a fast variant missed as it did, oldest first. Some may have been
  /// measured since.
  const SearchPoints& remedies(const std::vector<protocol::Measurement>& measurements);
  /// Corrects the predicted times and the order of a proposal. `replanned` says that it was made
  /// for other caches than the last.
  void revise(std::vector<protocol::Candidate>& candidates, bool replanned);

  /// The verdicts and the steps taken since the last call.
  std::vector<protocol::Verdict> takeVerdicts();

private:
  struct Times {
    double plain = 0;
    double corrected = 0;
  };

  /// For each cause, the diagnosis of the fastest variant that has it.
  [[nodiscard]] std::map<Cause, Diagnosis> leadingDiagnoses() const;
  Times timesOf(const std::string& schedule);
  void rerank(std::vector<protocol::Candidate>& candidates, const Diagnosis& reason);
  void addRemedy(const Diagnosis& diagnosis, const std::set<std::string>& measured);
  void record(const Diagnosis& diagnosis, std::string step);

  VisitedPoints& visited_;
  RefusalLog& refusals_;
  CacheGeometry assumedCaches_;
  std::vector<Observation> observations_;
  Calibration calibration_;
  bool everFoundConflicts_ = false;
  SearchPoints remedies_;
  std::set<std::pair<Cause, std::string>> remedied_;
  /// Each verdict and step is reported once.
  std::set<std::tuple<std::string, std::string, std::string>> reported_;
  std::vector<protocol::Verdict> news_;
};

} // namespace loopswap
