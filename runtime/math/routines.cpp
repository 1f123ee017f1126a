#include "runtime/math/routines.h"

#include "runtime/math/entry_points.h"

namespace loopswap::math {

protocol::VectorMathRoutine routineNamed([[maybe_unused]] std::string_view symbol) {
#ifdef __x86_64__
#define LOOPSWAP_MATCH(name, Function)                                                             \
  if (symbol == "loopswap_" #name "_avx2") return loopswap_##name##_avx2;                          \
  if (symbol == "loopswap_" #name "_avx512") return loopswap_##name##_avx512;
  LOOPSWAP_FOR_EACH_MATH_FUNCTION(LOOPSWAP_MATCH)
#endif
  return nullptr;
}

} // namespace loopswap::math
