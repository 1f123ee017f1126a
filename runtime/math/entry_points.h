// The symbols that variants call, as `protocol::vectorMathSymbol` spells them.
#pragma once

#include "protocol/vector_math.h"

#include <type_traits>

/// Applies a macro to each function's name in libm and to its class in this folder.
#define LOOPSWAP_FOR_EACH_MATH_FUNCTION(apply)                                                     \
  apply(exp, Exp) apply(log, Log) apply(pow, Pow) apply(sin, Sin) apply(cos, Cos)                  \
      apply(expf, FloatExp) apply(logf, FloatLog) apply(powf, FloatPow) apply(sinf, FloatSin)      \
          apply(cosf, FloatCos)

#define LOOPSWAP_DECLARE(name, Function)                                                           \
  std::remove_pointer_t<loopswap::protocol::VectorMathRoutine> loopswap_##name##_avx2,             \
      loopswap_##name##_avx512;
extern "C" {
LOOPSWAP_FOR_EACH_MATH_FUNCTION(LOOPSWAP_DECLARE)
}
#undef LOOPSWAP_DECLARE
