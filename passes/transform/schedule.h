#pragma once

#include "passes/tree/affine.h"

namespace loopswap {

/// One transformation, as in `vectorize(j, 4, 3)`.
struct Command {
  std::string name;
  /// Each is a name, a number or an affine expression.
  std::vector<Affine> arguments;
  bool operator==(const Command&) const = default;
};

/// Always applied to the original tree, first command first.
using Schedule = std::vector<Command>;

/// Commands are separated by `;` or line ends, and `#` starts a comment. The empty schedule is
/// spelled `original`. Throws a BadInput error with the line and column.
Schedule parseSchedule(std::string_view text);

std::string printSchedule(const Schedule& schedule);
std::string printCommand(const Command& command);

} // namespace loopswap
