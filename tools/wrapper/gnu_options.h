// The options of gcc and gfortran that clang and flang do not take.
#pragma once

#include "tools/wrapper/wrapper.h"

#include <optional>

namespace loopswap::wrapper {

struct Replacement {
  std::vector<std::string> words;
  /// What the option asked for is not done, and the user should know.
  bool isLoss = false;
};

/// Nothing if the option is for the compiler to take or refuse. That includes every option
/// without which a program could compute something else, such as -finit-local-zero.
std::optional<Replacement> replaceGnuOption(const std::string& option, CompilerDriver compiler);

} // namespace loopswap::wrapper
