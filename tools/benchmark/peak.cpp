// Prints one thread's best Gflop/s in double, or given a size in bytes, the GB/s of reading as
// many.
#include "tools/report/measure_peak.h"

#include <cstdio>
#include <cstdlib>

int main(int argc, char** argv) {
  constexpr double seconds = 0.2;
  using namespace loopswap::report;
  std::printf("%f\n", argc > 1
                          ? streamGigabytesPerSecond(std::strtoull(argv[1], nullptr, 10), seconds)
                          : peakGigaflops(seconds));
}
