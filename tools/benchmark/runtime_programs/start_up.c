/* Without an argument it only starts, waits for the runtime's thread to come to rest if
   START_UP_LINGERS is set, and prints its peak memory in kB. With one it calls its kernel for that
   many seconds first, which puts a winner in the store. */
#include "peak_memory.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { N = 200 };
static double a[N * N], b[N * N], c[N * N];

__attribute__((noinline)) void kernel(int n, const double* x, const double* y, double* z) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) z[i * n + j] += x[i * n + k] * y[k * n + j];
}

int main(int argc, char** argv) {
  volatile int n = N;
  if (argc > 1)
    for (time_t end = time(NULL) + atoi(argv[1]); time(NULL) <= end;) kernel(n, a, b, c);
  if (getenv("START_UP_LINGERS")) usleep(50000);
  const long kilobytes = peak_kilobytes();
  printf("%ld\n", kilobytes);
  return kilobytes == 0;
}
