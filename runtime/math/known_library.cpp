#include "runtime/math/known_library.h"

#include "runtime/libc/process.h"

namespace loopswap::math {
namespace {

// These releases of glibc 2 have the same algorithms for all ten functions. Before admitting a
// later one, compare its sources, and run the whole of tests/math with it.
constexpr int firstKnownRelease = 29;
constexpr int lastKnownRelease = 42;

bool isDigit(char character) { return character >= '0' && character <= '9'; }

} // namespace

bool isKnownGlibc(const char* version) {
  // A snapshot between two releases has a third number.
  if (version[0] != '2' || version[1] != '.' || !isDigit(version[2]) || !isDigit(version[3]) ||
      version[4] != '\0')
    return false;
  const int release = 10 * (version[2] - '0') + (version[3] - '0');
  return release >= firstKnownRelease && release <= lastKnownRelease;
}

protocol::ScalarFunction functionWithKnownError(const char* name) {
  const auto version = reinterpret_cast<const char* (*)()>(libc::cFunction("gnu_get_libc_version"));
  // Another library could have taken the name libm.so.6, but would not have glibc's versions.
  if (version == nullptr || !isKnownGlibc(version()) ||
      libc::mathFunction("exp", "GLIBC_2.29") == nullptr)
    return nullptr;
  return reinterpret_cast<protocol::ScalarFunction>(libc::mathFunction(name));
}

} // namespace loopswap::math
