#include "passes/tree/tokens.h"

#include "passes/tree/error.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <fmt/core.h>

namespace loopswap::syntax {
namespace {

bool isDigit(char c) { return c >= '0' && c <= '9'; }
bool isWordPart(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

std::size_t wordLength(std::string_view rest) {
  const bool decimal = isDigit(rest[0]) && !rest.starts_with("0x");
  std::size_t length = 1;
  for (; length < rest.size(); ++length) {
    const char c = rest[length];
    const bool dot = c == '.' && !rest.substr(length).starts_with("..");
    const bool exponentSign = decimal && (c == '+' || c == '-') && rest[length - 1] == 'e';
    if (!isWordPart(c) && !dot && !exponentSign) break;
  }
  return length;
}

std::size_t symbolLength(std::string_view rest) {
  for (const std::string_view pair : {"..", "<=", ">=", "==", "!=", "<<", ">>", "&&"})
    if (rest.starts_with(pair)) return 2;
  return 1;
}

} // namespace

Tokens::Tokens(std::string_view text) : text_(text) {
  for (std::size_t offset = 0; offset < text.size();) {
    const std::string_view rest = text.substr(offset);
    if (rest.starts_with("//")) {
      offset += std::min(rest.find('\n'), rest.size());
    } else if (std::isspace(static_cast<unsigned char>(rest[0])) != 0 || rest[0] == ';') {
      ++offset;
    } else {
      Token token{Token::Kind::Symbol, rest.substr(0, symbolLength(rest)), offset};
      if (isWordPart(rest[0]) || rest[0] == '$') {
        token.kind = isDigit(rest[0]) ? Token::Kind::Number : Token::Kind::Name;
        token.text = rest.substr(0, wordLength(rest));
      }
      tokens_.push_back(token);
      offset += token.text.size();
    }
  }
  tokens_.push_back({.offset = text.size()});
}

const Token& Tokens::peek(std::size_t ahead) const {
  return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
}

Token Tokens::take() {
  const Token token = peek();
  ++next_;
  return token;
}

bool Tokens::accept(std::string_view text) {
  if (!at(text)) return false;
  ++next_;
  return true;
}

void Tokens::expect(std::string_view text) {
  if (!accept(text)) failExpecting(fmt::format("'{}'", text));
}

std::string Tokens::name() {
  if (peek().kind != Token::Kind::Name) failExpecting("a name");
  return std::string(take().text);
}

std::int64_t Tokens::integer() {
  const std::string digits = (accept("-") ? "-" : "") + std::string(peek().text);
  std::int64_t value = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, value);
  if (error != std::errc() || stop != end) failExpecting("an integer of 64 bits");
  ++next_;
  return value;
}

void Tokens::fail(const Token& token, const std::string& message) const {
  const std::string_view before = text_.substr(0, token.offset);
  const std::size_t column = before.size() - (before.rfind('\n') + 1) + 1;
  throw Error(Error::Kind::BadInput,
              fmt::format("{}:{}: {}", std::ranges::count(before, '\n') + 1, column, message));
}

void Tokens::failExpecting(const std::string& what) const {
  const bool ended = peek().kind == Token::Kind::End;
  fail(peek(), fmt::format("expected {}, found {}", what,
                           ended ? "the end" : fmt::format("'{}'", peek().text)));
}

} // namespace loopswap::syntax
