#include "tools/report/measure_peak.h"

#include <algorithm>
#include <cstdint>
#include <ctime>
#include <vector>

namespace loopswap::report {
namespace {

// Each kernel returns the amount of work that it did.
template <int Bytes, int Chains> struct Kernels {
  using Doubles [[gnu::vector_size(Bytes)]] = double;
  using Words [[gnu::vector_size(Bytes), gnu::may_alias]] = std::uint64_t;

  // Independent chains hide the latency.
  [[gnu::always_inline]] static double multiplyAdd() {
    constexpr int steps = 100'000;
    static volatile Doubles unknown;
    const Doubles factor = unknown + 0.5, addend = unknown + 1;
    Doubles sums[Chains];
    for (Doubles& sum : sums) sum = unknown;
    for (int step = 0; step < steps; ++step) {
#pragma GCC unroll 24
      for (int c = 0; c < Chains; ++c) sums[c] = sums[c] * factor + addend;
    }
#pragma GCC unroll 24
    for (int c = 0; c < Chains; ++c) unknown = sums[c] * 0;
    return 2.0 * steps * Chains * Bytes / sizeof(double);
  }

  [[gnu::always_inline]] static double read(const void* array, std::size_t bytes) {
    static volatile Words sink;
    const Words* words = static_cast<const Words*>(array); // g++ 12 loses the vector in `auto`.
    const std::size_t part = bytes / Bytes / 4, passes = 1 + 100'000 / part;
    Words a{}, b{}, c{}, d{};
    for (std::size_t pass = 0; pass < passes; ++pass) {
      asm volatile("" ::: "memory");
      for (std::size_t i = 0; i < part; ++i) {
        a += words[i], b += words[part + i];
        c += words[2 * part + i], d += words[3 * part + i];
      }
    }
    sink = sink + a + b + c + d;
    return 4.0 * passes * part * Bytes;
  }

  [[gnu::always_inline]] static double run(const void* array, std::size_t bytes) {
    return array == nullptr ? multiplyAdd() : read(array, bytes);
  }
};

#ifdef __x86_64__
#ifdef __clang__ // When it tunes for Intel, it would cut these vectors in two.
[[clang::min_vector_width(512)]]
#endif
[[gnu::target("avx512f")]] double runAvx512(const void* array, std::size_t bytes) {
  return Kernels<64, 24>::run(array, bytes);
}
[[gnu::target("avx2,fma")]] double runAvx2(const void* array, std::size_t bytes) {
  return Kernels<32, 12>::run(array, bytes);
}
#endif

double runWidest(const void* array, std::size_t bytes) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return runAvx512(array, bytes);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return runAvx2(array, bytes);
  return Kernels<16, 12>::run(array, bytes);
#else
  return Kernels<16, 24>::run(array, bytes);
#endif
}

// Processor time, so that a busy machine does not lower the figures.
double threadNs() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return 1e9 * double(now.tv_sec) + double(now.tv_nsec);
}

double bestPerNanosecond(const void* array, std::size_t bytes, double seconds) {
  double best = 0;
  for (const double end = threadNs() + 1e9 * seconds; threadNs() < end;) {
    const double start = threadNs();
    const double amount = runWidest(array, bytes);
    best = std::max(best, amount / (threadNs() - start));
  }
  return best;
}

} // namespace

double peakGigaflops(double seconds) { return bestPerNanosecond(nullptr, 0, seconds); }

double streamGigabytesPerSecond(std::size_t bytes, double seconds) {
  struct alignas(64) Line {
    char bytes[64] = {1};
  };
  const std::vector<Line> lines(bytes / sizeof(Line) + 4);
  return bestPerNanosecond(lines.data(), lines.size() * sizeof(Line), seconds);
}

} // namespace loopswap::report
