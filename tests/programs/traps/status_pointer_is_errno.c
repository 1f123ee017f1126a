/* A status cell is cleared and tested around a math call, and on late calls it is errno itself.
   The call then writes the cell, so its value cannot be taken from the store before. */
#include <errno.h>
#include <math.h>
#include <stdio.h>

enum { LEN = 64 };

__attribute__((noinline))
int kernel(int len, double *a, int *status) {
  int failures = 0;
  for (int i = 0; i < len; i++) {
    *status = 0;
    a[i] = log(a[i]);
    failures += *status != 0;
  }
  return failures;
}

int main(void) {
  for (int call = 0; call < 200; call++) {
    double a[LEN];
    int own = 0;
    for (int i = 0; i < LEN; i++)
      a[i] = (i + call) % 5 - 1;
    printf("%d\n", kernel(LEN, a, call < 100 ? &own : &errno));
  }
  return 0;
}
