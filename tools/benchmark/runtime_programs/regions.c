/* Calls 10,000 small regions in turn, for the ROUNDS and with the LENGTH in its arguments. It
   prints its peak memory in kB, the nanoseconds that a call took in the first round and in the
   later ones, and a result.
   The file is compiled once with PART defined, and that object is linked 20 times. */
enum { PARTS = 20, FUNCTIONS = 500 };
typedef void Function(int n, long* a);
void addPart(Function* const* functions);

#ifdef PART
#define TEN(F, p) F(p##0) F(p##1) F(p##2) F(p##3) F(p##4) F(p##5) F(p##6) F(p##7) F(p##8) F(p##9)
#define FIFTY(F, p) TEN(F, p##0) TEN(F, p##1) TEN(F, p##2) TEN(F, p##3) TEN(F, p##4)
#define HALF(F, p) FIFTY(F, p##0) FIFTY(F, p##1) FIFTY(F, p##2) FIFTY(F, p##3) FIFTY(F, p##4)
#define ALL(F) HALF(F, 1) HALF(F, 2)
/* A recurrence, which the compiler cannot vectorize and no variant can speed up. */
#define DEFINE(k)                                                                                  \
  static void step##k(int n, long* a) {                                                            \
    _Pragma("nounroll") for (int i = 1; i < n; i++) a[i] = (a[i - 1] * k + a[i]) & 0xffffff;       \
  }
#define NAME(k) step##k,
ALL(DEFINE)
static Function* const functions[FUNCTIONS] = {ALL(NAME)};
__attribute__((constructor)) static void add(void) { addPart(functions); }

#else
#include "peak_memory.h"

#include <stdlib.h>
#include <time.h>

static Function* const* parts[PARTS];
static int partCount;
void addPart(Function* const* functions) { parts[partCount++] = functions; }

static long cells[1024] = {1};
static int length = 2;

static double nsPerCall(int rounds) {
  struct timespec start, end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  for (int round = 0; round < rounds; round++)
    for (int call = 0; call < PARTS * FUNCTIONS; call++)
      parts[call / FUNCTIONS][call % FUNCTIONS](length, cells);
  clock_gettime(CLOCK_MONOTONIC, &end);
  const double ns = 1e9 * (end.tv_sec - start.tv_sec) + (end.tv_nsec - start.tv_nsec);
  return rounds > 0 ? ns / rounds / (PARTS * FUNCTIONS) : 0;
}

int main(int count, char** words) {
  const int rounds = count > 2 ? atoi(words[1]) : 0;
  if (count > 2) length = atoi(words[2]);
  if (length < 1 || length > 1024) return fputs("LENGTH must be from 1 to 1024\n", stderr), 2;
  const double first = nsPerCall(rounds > 0), later = nsPerCall(rounds - 1);
  printf("%ld %.1f %.1f %ld\n", peak_kilobytes(), first, later, cells[length - 1]);
}
#endif
