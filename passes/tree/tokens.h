// The tokens of a tree's text.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace loopswap::syntax {

struct Token {
  enum class Kind : std::uint8_t { Name, Number, Symbol, End };
  Kind kind = Kind::End;
  std::string_view text;
  std::size_t offset = 0;
};

/// Views the text, which must outlive it. Mismatches are thrown as BadInput errors.
class Tokens {
public:
  explicit Tokens(std::string_view text);

  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const;
  [[nodiscard]] bool at(std::string_view text, std::size_t ahead = 0) const {
    return peek(ahead).text == text;
  }
  Token take();
  bool accept(std::string_view text);
  void expect(std::string_view text);
  std::string name();
  std::int64_t integer();

  [[noreturn]] void fail(const Token& token, const std::string& message) const;
  [[noreturn]] void failExpecting(const std::string& what) const;

private:
  std::string_view text_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
};

} // namespace loopswap::syntax
