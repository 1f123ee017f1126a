#include "tools/tuner/progress.h"

#include "runtime/engine/process/process_info.h"
#include "tools/report/text_table.h"

#include <fmt/format.h>

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace loopswap::tuner {
namespace {

constexpr std::size_t barWidth = 16;
/// Without a terminal, a line this often shows that the search is alive.
constexpr double plainLineSeconds = 10;
/// Without details, there is at most one for each such share of the budget.
constexpr double plainLineShare = 0.4;

void print(const std::string& text) { std::fputs(text.c_str(), stderr); }

std::size_t terminalWidth() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

} // namespace

Progress::Progress(const TimeLimit& budget, double budgetSeconds, bool terminal, bool details)
    : budget_(budget), budgetSeconds_(budgetSeconds), terminal_(terminal), details_(details) {
  const auto rank = engine::launcherRank();
  prefix_ = rank ? fmt::format("loopswap, rank {}: ", *rank) : "loopswap: ";
  terminal_ &= !rank;
}

void Progress::begin(const std::string& title) {
  title_ = report::printable(title);
  const bool isNew = shownSchedules_.try_emplace(title_).second;
  if (!terminal_ && isNew && (details_ || announced_.empty())) announce();
}

bool Progress::isLineDue() const {
  const double interval =
      std::max(plainLineSeconds, details_ ? 0 : plainLineShare * budgetSeconds_);
  return budget_.elapsedNs() / 1e9 > shownAt_ + interval;
}

void Progress::announce() {
  if (std::exchange(announced_, title_) != title_) say("tuning " + title_);
}

void Progress::show(const SearchStatus& status) {
  const double seconds = budget_.elapsedNs() / 1e9;
  const std::string figures = fmt::format(
      "{:.0f}/{:g} s, {} tried, best {} ({})", seconds, budgetSeconds_, status.tried,
      report::ratio(status.originalNs / status.bestNs), report::duration(status.bestNs));
  if (terminal_) {
    const auto done = static_cast<std::size_t>(barWidth * std::min(1.0, seconds / budgetSeconds_));
    const std::string line =
        fmt::format("[{:.<{}}] {}  {}", std::string(done, '#'), barWidth, figures, title_);
    print("\r" + line.substr(0, terminalWidth() - 1) + "\x1b[K");
    drawn_ = true;
  } else if ((details_ && status.schedule != shownSchedules_[title_]) || isLineDue()) {
    announce();
    say("  " + figures + (details_ ? ": " + status.schedule : ""));
    shownSchedules_[title_] = status.schedule;
    shownAt_ = seconds;
  }
}

void Progress::showUnsettled(const SearchStatus& status) {
  if (terminal_ || isLineDue()) show(status);
}

void Progress::say(const std::string& text) {
  erase();
  print(prefix_ + report::printable(text) + "\n");
}

void Progress::erase() {
  if (std::exchange(drawn_, false)) print("\r\x1b[K");
}

} // namespace loopswap::tuner
