// Which math libraries have the error bounds that this folder relies on.
#pragma once

#include "protocol/vector_math.h"

namespace loopswap::math {

/// Takes a version as `gnu_get_libc_version` gives it, such as "2.36".
bool isKnownGlibc(const char* version);

/// The function of that name in the process's libm.so.6, if that is a known release of glibc's.
/// Otherwise null. It takes no lock and does not allocate.
protocol::ScalarFunction functionWithKnownError(const char* name);

} // namespace loopswap::math
