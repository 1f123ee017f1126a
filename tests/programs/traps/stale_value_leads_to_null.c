/* Each nest overwrites a pointer or a flag before it acts on it. What was there when the nest began
   would lead to a null pointer, so nothing may be read ahead on the strength of it. */
#include <stddef.h>
#include <stdio.h>

enum { N = 40 };

struct view {
  const int *count;
};

__attribute__((noinline))
void kernel(int n, struct view *views, const int *counts, int *flags, const int *early,
            const int *late, const int *mode, double *sums) {
  for (int i = 0; i < n; i++) {
    views[i].count = counts + i;
    for (int j = 0; j < *views[0].count; j++) sums[j] += i;
  }
  for (int i = 0; i < n; i++) {
    flags[i] = 0;
    if (*early)
      if (*mode) sums[i] += 1;
  }
  for (int i = 0; i < n; i++) {
    if (*late)
      if (i > 0)
        if (*mode) sums[i] += 2;
    flags[n + i] = 0;
  }
}

int main(void) {
  static double sums[N];
  const int counts[N] = {N}, set = 1;
  for (int call = 0; call < 8; call++) {
    struct view views[N] = {0};
    int flags[2 * N] = {[0] = 1, [N] = 1};
    if (call % 2 == 0)
      kernel(N, views, counts, flags, &set, &set, &set, sums);
    else
      kernel(N, views, counts, flags, &flags[0], &flags[N], NULL, sums);
    printf("%g %g\n", sums[0], sums[3]);
  }
  return 0;
}
