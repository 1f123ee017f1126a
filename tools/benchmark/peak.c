/* `peak double` and `peak float` print the best Gflop/s of one thread; `peak stream BYTES` prints
   the GB/s at which it reads an array of that size. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#if defined(__AVX512F__)
enum { vectorBytes = 64, chains = 24 };
#elif defined(__AVX__)
enum { vectorBytes = 32, chains = 12 };
#else
enum { vectorBytes = 16, chains = 14 };
#endif
enum { steps = 200000, streams = 4 };

typedef double Doubles __attribute__((vector_size(vectorBytes)));
typedef uint64_t Words __attribute__((vector_size(vectorBytes)));

static Words* array;
static size_t arrayLength;

/* Independent chains hide the latency. Each of these returns the amount of work it did. */
static double multiplyAdd(void) {
  static volatile Doubles unknown;
  Doubles sums[chains];
  const Doubles factor = unknown + 0.5, addend = unknown + 1;
  for (int c = 0; c < chains; c++) sums[c] = unknown;
  for (int step = 0; step < steps; step++)
#pragma unroll
    for (int c = 0; c < chains; c++) sums[c] = sums[c] * factor + addend;
  for (int c = 0; c < chains; c++) unknown = sums[c] * 0;
  return 2.0 * steps * chains * (vectorBytes / sizeof(double));
}

static double readArray(void) {
  static volatile Words sink;
  const size_t part = arrayLength / streams, passes = 1 + 100000 / part;
  Words sums[streams] = {0};
  for (size_t pass = 0; pass < passes; pass++) {
    __asm__ volatile("" ::: "memory");
    for (size_t i = 0; i < part; i++)
      for (int s = 0; s < streams; s++) sums[s] += array[s * part + i];
  }
  for (int s = 0; s < streams; s++) sink = sums[s];
  return (double)passes * part * streams * vectorBytes;
}

static double nanoseconds(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return 1e9 * (double)t.tv_sec + (double)t.tv_nsec;
}

static double bestRate(double (*work)(void)) {
  double best = 0;
  for (const double end = nanoseconds() + 2e8; nanoseconds() < end;) {
    const double start = nanoseconds(), amount = work(), rate = amount / (nanoseconds() - start);
    if (rate > best) best = rate;
  }
  return best;
}

int main(int argc, char** argv) {
  if (argc == 3) {
    arrayLength = strtoull(argv[2], NULL, 10) / vectorBytes + streams;
    array = aligned_alloc(vectorBytes, arrayLength * vectorBytes);
    if (array == NULL) return 1;
    memset(array, 1, arrayLength * vectorBytes);
    printf("%f\n", bestRate(readArray));
  } else if (argc == 2) {
    /* The same units take twice as many floats. */
    printf("%f\n", bestRate(multiplyAdd) * (strcmp(argv[1], "float") == 0 ? 2 : 1));
  }
  return argc == 2 || argc == 3 ? 0 : 2;
}
