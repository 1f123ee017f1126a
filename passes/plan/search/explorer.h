#pragma once

#include "passes/plan/search/visited_points.h"

#include <deque>

namespace loopswap {

/// Finds the points from which the search starts: different ways to run the region, in each of its
/// forms. It works in short steps, likeliest first, so it has a best answer whenever it is stopped.
///
/// The first sweep takes the original form, and the form that each stage makes for the busiest
/// nest. It drafts them all, with one likely configuration for each nest, and then finishes them,
/// best draft first. The second sweep composes: it applies each stage to all busy nests of the best
/// form so far, and keeps the result if that is clearly faster.
class Explorer {
public:
  enum class Sweep : std::uint8_t { First, Second };

  /// The first two must outlive it. For `isRun`, see PlannerOptions.
  Explorer(VisitedPoints& visited, RefusalLog& refusals, bool isRun)
      : visited_(visited), refusals_(refusals), isRun_(isRun) {}

  /// Takes steps until sweep `last` ends or the deadline passes, but at least one. Returns false if
  /// there was none left.
  bool advance(Sweep last, const Deadline& deadline);

  [[nodiscard]] bool hasEnded(Sweep sweep) const;

  /// Best first. Some may prove illegal.
  [[nodiscard]] const SearchPoints& starts() const { return ranked_; }
  /// Those that are worth timing.
  SearchPoints plausibleStarts();

private:
  [[nodiscard]] double graceSeconds() const;
  bool step(Sweep last);
  void begin();
  NestScheduler* fusedFormOf(NestScheduler& run);
  void openNextForm();
  void advanceCurrentForm();
  bool applyNextStage(Sweep last);
  void applyStage(const Stage& stage, NestScheduler& base, std::size_t mostNests);
  SearchPoints distinctStartsOf(NestScheduler& form);
  void addStarts(NestScheduler& form);
  void correctLeaders(const SearchPoints& starts);
  SearchPoint* firstLegal(const SearchPoints& starts);
  bool waitsForMemory();
  void rank();

  VisitedPoints& visited_;
  RefusalLog& refusals_;
  bool isRun_;
  bool begun_ = false;
  /// Restructurings whose forms are still to be scheduled.
  std::deque<Schedule> waiting_;
  std::set<std::string> knownForms_;
  /// The form that the stages start from. Null if there is nothing to explore.
  NestScheduler* original_ = nullptr;
  /// The form that was drafted first.
  NestScheduler* first_ = nullptr;
  /// The form whose nests are being priced.
  NestScheduler* current_ = nullptr;
  /// Whether `current_` is wanted only as a draft.
  bool drafting_ = false;
  /// The forms that are still to be finished, by the price of their drafts.
  std::multimap<double, NestScheduler*> drafts_;
  /// Counts through the stages once for each sweep.
  std::size_t stagesApplied_ = 0;
  /// The starts of the forms that are drafted or finished, by the sum of their nests' prices.
  SearchPoints byPrice_;
  SearchPoints ranked_;
};

} // namespace loopswap
