// This file is compiled once for AVX2 and once for AVX-512.
#include "runtime/math/entry_points.h"

#include "runtime/math/check_library.h"
#include "runtime/math/double_functions.h"
#include "runtime/math/float_functions.h"
#include "runtime/math/known_library.h"

#include <atomic>

namespace loopswap::math {
namespace {

using protocol::ScalarFunction;

/// The one function of a library that `Function` may stand in for. A variant may first run in a
/// signal handler or on many threads at once, so this takes no lock, and may be found twice.
template <class Function> class TrustedFunction {
public:
  bool is(ScalarFunction scalar, const char* name) {
    if (!examined_.load(std::memory_order_acquire)) [[unlikely]]
      examine(name);
    return scalar == address_.load(std::memory_order_relaxed);
  }

private:
  [[gnu::noinline]] void examine(const char* name) {
    const ScalarFunction known = functionWithKnownError(name);
    if (known != nullptr && agreesWithLibrary<Function>(known))
      address_.store(known, std::memory_order_relaxed);
    examined_.store(true, std::memory_order_release);
  }

  std::atomic<bool> examined_ = false;
  std::atomic<ScalarFunction> address_ = nullptr;
};

template <class Function> constinit TrustedFunction<Function> trusted;

template <class Function>
void run(const char* name, void* results, const void* x, const void* y, std::uint64_t active,
         ScalarFunction scalar) {
  using Real = typename Function::Real;
  const Call<Real> call{static_cast<Real*>(results), static_cast<const Real*>(x),
                        static_cast<const Real*>(y)};
  if (trusted<Function>.is(scalar, name)) active &= ~computeLanes<Function>(call, active);
  callLibrary<Function>(call, active, scalar);
}

} // namespace

#ifdef __AVX512F__
#define LOOPSWAP_SYMBOL(name) loopswap_##name##_avx512
#else
#define LOOPSWAP_SYMBOL(name) loopswap_##name##_avx2
#endif
#define LOOPSWAP_DEFINE(name, Function)                                                            \
  extern "C" void LOOPSWAP_SYMBOL(name)(void* results, const void* x, const void* y,               \
                                        std::uint64_t active, ScalarFunction scalar) {             \
    run<Function>(#name, results, x, y, active, scalar);                                           \
  }
LOOPSWAP_FOR_EACH_MATH_FUNCTION(LOOPSWAP_DEFINE)

} // namespace loopswap::math
