#include "passes/transform/schedule.h"

#include "passes/tree/error.h"
#include "protocol/messages.h"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <cctype>
#include <charconv>

namespace loopswap {
namespace {

bool isDigit(char c) { return c >= '0' && c <= '9'; }
bool startsName(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

std::string callText(std::string_view name, const std::vector<std::string>& arguments) {
  std::string text = fmt::format("{}({})", name, fmt::join(arguments, ","));
  std::erase(text, ' ');
  return text;
}

/// Fills in a command from the arguments that were written.
class ArgumentReader : public ArgumentVisitor {
public:
  explicit ArgumentReader(const std::vector<Affine>& written) : written_(written) {}

  [[nodiscard]] bool remain() const { return next_ < written_.size(); }

  void array(std::string& name) override { name = take().text(); }
  void loop(LoopHandle& handle) override { handle = take().text(); }
  void expression(Affine& value) override { value = take(); }
  void number(std::int64_t& value, NumberRange range) override { value = numberIn(range, take()); }

  void flag(bool& given, const char* word) override {
    given = remain() && strcasecmp(written_[next_].text().c_str(), word) == 0;
    if (given) take();
  }

  void optionalLoop(std::optional<LoopHandle>& handle) override {
    if (remain()) loop(handle.emplace());
  }

  void optionalNumber(std::optional<std::int64_t>& value, NumberRange range) override {
    if (remain() && written_[next_].isConstant()) number(value.emplace(), range);
  }

  void loops(LoopHandles& handles) override {
    while (remain()) loop(handles.emplace_back());
  }

private:
  const Affine& take() {
    if (!remain()) throw Error(Error::Kind::BadInput, "an argument is missing");
    return written_[next_++];
  }

  const std::vector<Affine>& written_;
  std::size_t next_ = 0;
};

struct ArgumentPrinter : ArgumentVisitor {
  void array(std::string& name) override { texts.push_back(name); }
  void loop(LoopHandle& handle) override { texts.push_back(handle.counter); }
  void expression(Affine& value) override { texts.push_back(value.text()); }
  void number(std::int64_t& value, NumberRange /*range*/) override {
    texts.push_back(std::to_string(value));
  }
  void flag(bool& given, const char* word) override {
    if (given) texts.emplace_back(word);
  }

  std::vector<std::string> texts;
};

Command typedCommand(const std::string& name, const std::vector<Affine>& written) {
  try {
    Command command = commandNamed(name);
    ArgumentReader reader(written);
    visitArguments(command, reader);
    if (reader.remain()) throw Error(Error::Kind::BadInput, "there are too many arguments");
    return command;
  } catch (const Error& error) {
    std::vector<std::string> texts;
    texts.reserve(written.size());
    for (const Affine& argument : written) texts.push_back(argument.text());
    throw Error(error.kind(), callText(name, texts) + ": " + error.what());
  }
}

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
      const std::string name = commandName();
      const bool isOriginal = name == protocol::originalSchedule;
      const std::vector<Affine> written = isOriginal ? std::vector<Affine>{} : arguments();
      if (!acceptSeparator() && !atEnd()) fail("';' or a new line");
      if (!isOriginal) schedule.push_back(typedCommand(name, written));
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

  std::string commandName() {
    std::string word = name("a command");
    for (char& c : word) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    return word;
  }

  std::vector<Affine> arguments() {
    if (!accept('(')) fail("'('");
    std::vector<Affine> written{argument()};
    while (accept(',')) written.push_back(argument());
    if (!accept(')')) fail("',' or ')'");
    return written;
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

} // namespace

Schedule parseSchedule(std::string_view text) { return ScheduleParser(text).parse(); }

Schedule followedBy(Schedule first, const Schedule& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string printCommand(const Command& command) {
  Command visited = command;
  ArgumentPrinter printer;
  visitArguments(visited, printer);
  return callText(kindOf(command).name, printer.texts);
}

std::string printSchedule(const Schedule& schedule) {
  std::string text;
  for (const Command& command : schedule)
    text += (text.empty() ? "" : "; ") + printCommand(command);
  return text.empty() ? protocol::originalSchedule : text;
}

} // namespace loopswap
