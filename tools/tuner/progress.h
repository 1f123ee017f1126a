#pragma once

#include <chrono>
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

/// Shows the search on stderr: on a terminal as one line that is redrawn, and otherwise as a line
/// for each improvement.
class Progress {
public:
  Progress(double budgetSeconds, bool terminal);
  ~Progress() { erase(); }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void begin(const std::string& title);
  void show(const SearchStatus& status);
  /// Prints a line that stays.
  void say(const std::string& text);
  void erase();

private:
  double budgetSeconds_;
  bool terminal_;
  bool drawn_ = false;
  std::string prefix_;
  std::string title_;
  std::string shownSchedule_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double shownAt_ = 0;
};

} // namespace loopswap::tuner
