// Schedules and their transformations. A transformation is a function from one tree to another
// (primitives.h, storage.h, variables.h). A command is a transformation with its arguments
// (commands.h), and a schedule is a list of commands. Its text is what users write and stores keep.
// apply_schedule.h applies it, and has the result checked once, so that no transformation needs to
// ask about dependences.
#pragma once

#include "passes/transform/commands.h"

namespace loopswap {

/// Always applied to the original tree, first command first.
using Schedule = std::vector<Command>;

/// Commands are separated by `;` or line ends, and `#` starts a comment. The empty schedule is
/// spelled `original`. Throws a BadInput error that gives the line and column of a syntax error, or
/// the command whose arguments do not fit.
Schedule parseSchedule(std::string_view text);

Schedule followedBy(Schedule first, const Schedule& second);

std::string printSchedule(const Schedule& schedule);
std::string printCommand(const Command& command);

} // namespace loopswap
