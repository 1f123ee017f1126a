#include "passes/transform/schedule.h"

#include "passes/tree/error.h"
#include "protocol/messages.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>

namespace loopswap {
namespace {

bool isDigit(char c) { return c >= '0' && c <= '9'; }
bool startsName(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

class ScheduleParser {
public:
  explicit ScheduleParser(std::string_view text) : text_(text) {
    constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";
    if (text_.starts_with(byteOrderMark)) text_.remove_prefix(byteOrderMark.size());
  }

  Schedule parse() {
    Schedule schedule;
    bool sawCommand = false;
    while (true) {
      while (acceptSeparator()) continue;
      if (atEnd()) break;
      sawCommand = true;
      if (Command next = command(); next.name != protocol::originalSchedule)
        schedule.push_back(std::move(next));
      if (!acceptSeparator() && !atEnd()) fail("';' or a new line");
    }
    if (!sawCommand) fail("a command, or 'original'");
    return schedule;
  }

private:
  [[nodiscard]] bool atEnd() const { return at_ == text_.size(); }

  /// The next character that is not a space or part of a comment; 0 at the end.
  char peek() {
    at_ = std::min(text_.find_first_not_of(" \t", at_), text_.size());
    if (!atEnd() && text_[at_] == '#')
      at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
    return atEnd() ? '\0' : text_[at_];
  }

  bool accept(char expected) {
    if (peek() != expected) return false;
    ++at_;
    return true;
  }

  bool acceptSeparator() { return accept(';') || accept('\n') || accept('\r'); }

  [[noreturn]] void fail(std::string_view expected) const {
    std::size_t line = 1;
    std::size_t lineStart = 0;
    for (std::size_t i = 0; i < at_; ++i) {
      if (text_[i] != '\n' && (text_[i] != '\r' || text_.substr(i, 2) == "\r\n")) continue;
      ++line;
      lineStart = i + 1;
    }
    throw Error(Error::Kind::BadInput, fmt::format("schedule line {}, column {}: expected {}", line,
                                                   at_ - lineStart + 1, expected));
  }

  std::string name(std::string_view expected) {
    if (!startsName(peek())) fail(expected);
    const std::size_t start = at_;
    while (!atEnd() && (startsName(text_[at_]) || isDigit(text_[at_]) || text_[at_] == '.')) ++at_;
    return std::string(text_.substr(start, at_ - start));
  }

  Affine term() {
    if (!isDigit(peek())) return Affine::of(name("a name or a number"));
    std::int32_t number = 0;
    const auto [end, error] = std::from_chars(&text_[at_], text_.data() + text_.size(), number);
    if (error != std::errc()) fail("a number below 2147483648");
    at_ = static_cast<std::size_t>(end - text_.data());
    return accept('*') ? Affine::of(name("a name"), number) : Affine(number);
  }

  Affine argument() {
    Affine sum = accept('-') ? -term() : term();
    while (peek() == '+' || peek() == '-') sum = text_[at_++] == '+' ? sum + term() : sum - term();
    return sum;
  }

  Command command() {
    Command command{.name = name("a command")};
    for (char& c : command.name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    if (command.name == protocol::originalSchedule) return command;
    if (!accept('(')) fail("'('");
    command.arguments.push_back(argument());
    while (accept(',')) command.arguments.push_back(argument());
    if (!accept(')')) fail("',' or ')'");
    return command;
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

} // namespace

Schedule parseSchedule(std::string_view text) { return ScheduleParser(text).parse(); }

std::string printCommand(const Command& command) {
  std::string arguments;
  for (const Affine& argument : command.arguments)
    arguments += (arguments.empty() ? "" : ",") + argument.text();
  std::erase(arguments, ' ');
  return command.name + "(" + arguments + ")";
}

std::string printSchedule(const Schedule& schedule) {
  std::string text;
  for (const Command& command : schedule)
    text += (text.empty() ? "" : "; ") + printCommand(command);
  return text.empty() ? protocol::originalSchedule : text;
}

} // namespace loopswap
