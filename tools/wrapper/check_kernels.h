// The check, after linking, that every kernel that was asked for exists.
#pragma once

#include "tools/wrapper/command_line.h"

namespace loopswap::wrapper {

/// One message for each pattern, from this command or from one that compiled an object of the
/// program, that matched no function.
std::vector<std::string> checkKernels(const CommandLine& line);

/// Build systems link small programs of their own, with the user's flags, to test the compiler.
bool isConfigurationProbe(const CommandLine& line);

} // namespace loopswap::wrapper
