/* Each call of `follow` keeps the promise of restrict, but later calls read what the first wrote.
   Once it is inlined, the first element must not be taken for one that the loop leaves alone. */
#include <stdio.h>

enum { N = 64 };
static int shared[N];

static inline void follow(int *restrict to, const int *restrict from, int first) {
  if (first)
    *to = 7;
  else
    *to = *from + 1;
}

__attribute__((noinline))
int kernel(int n, int start) {
  int local[N] = {start};
  for (int i = 0; i < n; i++) follow(&local[i], &local[0], i == 0);
  for (int i = 0; i < n; i++) follow(&shared[i], &shared[0], i == 0);
  return local[n - 1];
}

int main(void) {
  for (int call = 0; call < 8; call++) {
    shared[0] = 100 + call;
    const int last = kernel(N, call);
    printf("%d %d\n", last, shared[N - 1]);
  }
  return 0;
}
