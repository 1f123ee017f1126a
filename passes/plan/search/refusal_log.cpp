#include "passes/plan/search/refusal_log.h"

#include <utility>

namespace loopswap {
namespace {

constexpr std::size_t mostReasons = 12;

/// A transformation's error starts with the command, whose numbers do not make it another reason.
std::string withoutCommand(const std::string& message) {
  const std::size_t end = message.find("): ");
  return end < message.find(' ') ? message.substr(end) : message;
}

} // namespace

void RefusalLog::note(const Schedule& schedule, const Error& error) {
  // A name or a number that does not fit the tree says nothing about the user's program.
  if (error.kind() == Error::Kind::BadInput) return;
  std::set<std::string>& reasons = error.isUnknown() ? unknownReasons_ : illegalReasons_;
  if (reasons.size() < mostReasons && reasons.insert(withoutCommand(error.what())).second)
    news_.push_back({printSchedule(schedule), {error.line(), error.what()}, error.isUnknown()});
}

bool RefusalLog::attempt(const Schedule& subject, const std::function<void()>& step) {
  try {
    const EffortLimit effort(stepSeconds_);
    step();
    return true;
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::Bug) throw;
    note(subject, error);
    return false;
  }
}

std::vector<protocol::Refusal> RefusalLog::take() { return std::exchange(news_, {}); }

} // namespace loopswap
