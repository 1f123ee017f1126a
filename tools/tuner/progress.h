#pragma once

#include "tools/tuner/time_limit.h"

#include <map>
#include <string>

namespace loopswap::tuner {

/// Where the search of one shape stands.
struct SearchStatus {
  std::string schedule; ///< The best so far.
  double originalNs = 0;
  double bestNs = 0;
  std::size_t tried = 0;
  /// How many schedules were timed by earlier runs and other ranks.
  std::size_t inherited = 0;
};

/// Shows the search on stderr: on a terminal as one line that is redrawn, and otherwise as a few
/// lines in all, or with `details` as a line for each improvement.
class Progress {
public:
  /// `budget` has the length `budgetSeconds`, and must outlive it.
  Progress(const TimeLimit& budget, double budgetSeconds, bool terminal, bool details);
  ~Progress() { erase(); }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// Starts a turn of this shape.
  void begin(const std::string& title);
  void show(const SearchStatus& status);
  /// As `show`, but a change of the best schedule gets no line, since it may soon change back.
  void showUnsettled(const SearchStatus& status);
  /// Prints a line that stays.
  void say(const std::string& text);
  void erase();

private:
  void announce();
  [[nodiscard]] bool isLineDue() const;

  const TimeLimit& budget_;
  double budgetSeconds_;
  bool terminal_;
  bool details_;
  bool drawn_ = false;
  std::string prefix_;
  std::string title_;
  /// The shape that the last lines were about.
  std::string announced_;
  /// By title.
  std::map<std::string, std::string> shownSchedules_;
  double shownAt_ = 0;
};

} // namespace loopswap::tuner
