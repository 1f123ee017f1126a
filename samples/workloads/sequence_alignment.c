/* Smith-Waterman scores of two DNA strings: integer dynamic programming, with a running best. */
#include "workload.h"

static inline int larger(int a, int b) { return a > b ? a : b; }

__attribute__((noinline)) int kernel(int n, int m, const char* a, const char* b, int gap,
                                     int* score) {
  int best = 0;
  for (int i = 1; i <= n; i++)
    for (int j = 1; j <= m; j++) {
      int diagonal = score[(i - 1) * (m + 1) + j - 1] + (a[i - 1] == b[j - 1] ? 2 : -1);
      int up = score[(i - 1) * (m + 1) + j] - gap;
      int left = score[i * (m + 1) + j - 1] - gap;
      score[i * (m + 1) + j] = larger(larger(diagonal, 0), larger(up, left));
      best = larger(best, score[i * (m + 1) + j]);
    }
  return best;
}

static char* bases(int n) {
  char* text = malloc(n);
  for (int i = 0; i < n; i++) text[i] = "ACGT"[(int)(4 * (uniform() + 0.5))];
  return text;
}

static int N, M, Gap, *Score;
static char *A, *B;
static void setup(void) {
  N = at_run_time(1100), M = at_run_time(1300), Gap = at_run_time(2);
  A = bases(N), B = bases(M);
  output_bytes = sizeof(int) * (N + 1) * (M + 1);
  output = Score = malloc(output_bytes);
}
static void reset(void) { memset(Score, 0, output_bytes); }
static void call(void) { Score[0] = kernel(N, M, A, B, Gap, Score); }
