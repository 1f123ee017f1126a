#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

namespace loopswap {

class Error : public std::runtime_error {
public:
  enum class Kind : std::uint8_t {
    Bug,         ///< Our own invariant is broken.
    Limit,       ///< The input is beyond a stated limit.
    Undecided,   ///< One question about integer sets is too hard, so its answer is unknown.
    Timeout,     ///< The time of an `EffortLimit` is up. With more time, the work might succeed.
    Unsupported, ///< The input is valid, but we cannot represent it.
    Refused,     ///< A transformation does not apply or is not legal.
    BadInput,    ///< Text that does not parse, or names what does not exist.
  };

  Error(Kind kind, const std::string& message, std::uint32_t line = 0)
      : std::runtime_error(message), kind_(kind), line_(line) {}

  [[nodiscard]] Kind kind() const { return kind_; }
  /// The line of the user's source that is concerned, or 0.
  [[nodiscard]] std::uint32_t line() const { return line_; }
  /// Whether the analysis gave up, so that the error says nothing about what is legal.
  [[nodiscard]] bool isUnknown() const {
    return kind_ == Kind::Undecided || kind_ == Kind::Timeout;
  }
  /// Whether the input was too large for a stated limit or for the analysis.
  [[nodiscard]] bool isLimit() const { return kind_ == Kind::Limit || isUnknown(); }

private:
  Kind kind_;
  std::uint32_t line_;
};

/// Runs `attempt`, and gives the error that ended it, if any. A Bug or a Timeout is thrown on,
/// since it says nothing about this attempt and the next one would fail too.
template <typename Attempt> std::optional<Error> refusalOf(const Attempt& attempt) {
  try {
    attempt();
    return std::nullopt;
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::Bug || error.kind() == Error::Kind::Timeout) throw;
    return error;
  }
}

} // namespace loopswap
