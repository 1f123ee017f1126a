#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace loopswap {

class Error : public std::runtime_error {
public:
  enum class Kind : std::uint8_t {
    Bug,         ///< Our own invariant is broken.
    Limit,       ///< The input is beyond a stated limit.
    Unsupported, ///< The input is valid, but we cannot represent it.
    Refused,     ///< A transformation does not apply or is not legal.
    BadInput,    ///< Text that does not parse, or names what does not exist.
  };

  Error(Kind kind, const std::string& message, std::uint32_t line = 0)
      : std::runtime_error(message), kind_(kind), line_(line) {}

  [[nodiscard]] Kind kind() const { return kind_; }
  /// The line of the user's source that is concerned, or 0.
  [[nodiscard]] std::uint32_t line() const { return line_; }

private:
  Kind kind_;
  std::uint32_t line_;
};

/// Runs `attempt`, and ignores its failure unless that is a bug of ours.
template <typename Attempt> void unlessRefused(const Attempt& attempt) {
  try {
    attempt();
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::Bug) throw;
  }
}

} // namespace loopswap
