// Many functions, each one short loop that vectorizes well, are called in turn.
#include <stdio.h>

#define DEFINE(k)                                                                                  \
  __attribute__((noinline)) void blend##k(int n, float* a, float* b) {                             \
    for (int i = 0; i < n; i++) a[i] = a[i] * 0.5f + b[i + k % 50] * k;                            \
  }
#define NAME(k) blend##k,
#define EIGHT(F, p) F(p##0) F(p##1) F(p##2) F(p##3) F(p##4) F(p##5) F(p##6) F(p##7)
#define ALL(F) EIGHT(F, 1) EIGHT(F, 2) EIGHT(F, 3) EIGHT(F, 4) EIGHT(F, 5)
ALL(DEFINE)
void (*blends[])(int, float*, float*) = {ALL(NAME)};

float a[100], b[100] = {[30] = 1};
int main(int count, char** words) {
  for (int round = 0; round < 3000; round++)
    for (int k = 0; k < 40; k++) blends[k](31 + count, a, b);
  printf("%g\n", a[0]);
}
