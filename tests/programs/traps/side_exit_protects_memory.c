/* The count of each loop is too large, or a pointer or a subscript is bad, and only a failure keeps
   the loop from faulting. Nothing may be read beyond it: not by a check, a guard or a hoisted load. */
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>

enum { N = 3000, PAGE = 65536 };

static jmp_buf recovery;

__attribute__((noinline, noreturn)) static void fail(const char *what, size_t where) {
  printf("%s at %zu\n", what, where);
  longjmp(recovery, 1);
}

__attribute__((noinline))
void kernel(int form, size_t n, const int *at, double *const *rows, const int *shift,
            const double *x, double *y) {
  if (form == 0)
    for (size_t i = 0; i < n; i++) {
      if (at[i] < 0) fail("end of the subscripts", i);
      y[i] = x[at[i]] / (2 + y[i]);
    }
  if (form == 1)
    for (size_t i = 0; i != n; i++) {
      if (at[i] < 0 || at[i] >= N) fail("bad subscript", i);
      if (!(x[at[i]] >= 0)) fail("bad value", i);
      y[i] = 1 / (3 + y[i]) / (2 + y[i]);
    }
  if (form == 2)
    for (size_t i = 0; i < n; i++) {
      if (at[i] < 0) fail("end of the rows", i);
      for (int j = 0; j < 8; j++) y[8 * i + j] = rows[i][j] / 3;
    }
  if (form == 3)
    for (size_t i = 0; i < n; i++) {
      if (x[0] < 0) fail("no shift", i);
      if (x[i + *shift] < 0) fail("shifted value", i);
      y[i] = 1 / (3 + y[i]) / (2 + y[i]);
    }
}

/* The last of these bytes is followed by a page that cannot be read. */
static void *beforeHole(size_t bytes) {
  char *pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + PAGE, PAGE, PROT_NONE);
  return pages + PAGE - bytes;
}

static int *at;
static double **rows, x[N + 8], y[8 * N + 8];

static void attempt(int form, size_t n, const int *shift) {
  if (setjmp(recovery) == 0) kernel(form, n, at, rows, shift, x, y);
  double sum = 0;
  for (int i = 0; i < 8 * N; i++) sum += y[i];
  printf("%a\n", sum);
}

int main(void) {
  if (at == NULL) at = beforeHole(N * sizeof *at), rows = beforeHole((N - 1) * sizeof *rows);
  for (int i = 0; i < N; i++) at[i] = i * 7 % N, x[i] = i;
  for (int i = 0; i < N - 1; i++) rows[i] = x + i;
  at[N - 1] = -(1 << 30);
  const int shift = 1;
  for (int round = 0; round < 6; round++)
    for (int form = 0; form < 4; form++) {
      attempt(form, N - 1, &shift);
      x[0] = form == 3 ? -1 : 0;
      attempt(form, form == 3 ? N - 1 : N + 500, NULL);
      attempt(form, SIZE_MAX, NULL);
      x[0] = 0;
    }
  return 0;
}
