// Lets measured misses steer the planner.
#pragma once

#include "passes/cache/analytic/calibrate.h"
#include "passes/plan/legality_cache.h"
#include "passes/plan/planner.h"

namespace loopswap {

/// Each disagreement between the model and a measurement recalibrates the model, re-ranks the
/// untried candidates, and adds one that answers its cause.
class Feedback {
public:
  /// The tree and its dependences must outlive it. `assumed` is what the planner started with.
  Feedback(const Tree& tree, const Dependences& dependences, Machine assumed);

  /// The planner's proposal after those steps, with each new verdict and each step taken.
  protocol::Proposal propose(Planner& planner,
                             const std::vector<protocol::Measurement>& measurements,
                             std::size_t limit);

private:
  const Tree& finishedTree(const std::string& schedule);
  void observe(const std::vector<protocol::Measurement>& measurements);
  /// For each cause, the diagnosis of the fastest variant that has it.
  [[nodiscard]] std::map<Cause, Diagnosis> leadingDiagnoses() const;
  /// By the model, as it is and with the corrections.
  std::pair<double, double> timesOf(const std::string& schedule);
  void rerank(std::vector<protocol::Candidate>& candidates, const Diagnosis& reason);
  void answer(const Diagnosis& diagnosis, const std::set<std::string>& known);
  void offerAnswers(std::vector<protocol::Candidate>& candidates,
                    std::set<std::string> known) const;
  void record(const Diagnosis& diagnosis, std::string step);

  const Tree& tree_;
  LegalityCache legality_;
  CacheGeometry assumedCaches_;
  Machine machine_;
  std::map<std::string, Tree> finishedTrees_;
  std::vector<Observation> observations_;
  Calibration calibration_;
  std::vector<protocol::Candidate> answers_;
  std::set<std::pair<Cause, std::string>> answered_;
  /// Each verdict and step is reported once.
  std::set<std::tuple<std::string, std::string, std::string>> reported_;
  std::vector<protocol::Verdict> news_;
};

} // namespace loopswap
