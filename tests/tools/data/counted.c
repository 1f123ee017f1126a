/* Every schedule of this kernel misses L1 once for each of its 4,000 lines, and fits in any L2. */
#include <loopswap/loopswap.h>
#include <time.h>

enum { cells = 16000, leastCalls = 2000, mostSeconds = 300 };

__attribute__((noinline)) void kernel(int n, const double* from, double* to) {
  for (int i = 0; i < n; i++) to[i] = from[i] / 3 + from[i] / 5 + from[i] / 7;
}

static _Alignas(64) double from[cells], to[cells];

int main(int count, char** words) {
  const time_t start = time(NULL);
  do {
    for (int call = 0; call < leastCalls; call++) kernel(cells + 1 - count, from, to);
  } while (loopswap_wait_settled(0) != LOOPSWAP_OK && time(NULL) - start < mostSeconds);
  return to[0] != 0;
}
