// Spends the same processor time in each kind of place that a profile tells apart.
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { Count = 1 << 18 };
double values[Count], results[Count];
char block[1 << 22];
int count = Count, few = 2;

static inline void waves(int n) {
  for (int i = 0; i < n; i++) // hot
    results[i] = tanh(values[i] + 0.5);
}

__attribute__((noinline)) double settle(double x) { return 1 / (2 + 1 / (3 + 1 / (4 + x))); }

void opaque(int n) {
  for (int i = 0; i < n; i++) // no region
    results[i] = settle(results[i]);
}

void wipe(int n) { // outside loops
  memset(block, n, sizeof block);
  for (int i = 0; i < few; i++) results[i] = settle(i);
}

__attribute__((noinline)) void touch(int n, double* fresh) {
  for (int i = 0; i < n; i += 512) // page faults
    fresh[i] = cbrt(i);
}

void allocate(int n) {
  const size_t bytes = n * sizeof(double);
  double* fresh = mmap(0, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(fresh, bytes, MADV_NOHUGEPAGE);
  touch(n, fresh);
  munmap(fresh, bytes);
}

void inlined(int n) { waves(n); }

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

int main(void) {
  void (*volatile phases[])(int) = {inlined, opaque, wipe, allocate};
  for (int phase = 0; phase < 4; phase++)
    for (const double end = seconds() + 0.2; seconds() < end;) phases[phase](count);
}
