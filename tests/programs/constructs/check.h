/* What the construct programs share: data to work on, and a hash of it to print.
   ../constructs_test.cpp explains their "expect:" comments. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define KERNEL __attribute__((noinline)) static

enum { ROUNDS = 5, CELLS = 4096 };

static struct {
  double a[CELLS], b[CELLS], c[CELLS];
  float f[CELLS], g[CELLS];
  int32_t x[CELLS], y[CELLS];
} data;

static void refill(int round) {
  uint32_t state = 77u + (uint32_t)round;
  for (int i = 0; i < CELLS; i++) {
    state = state * 1664525u + 1013904223u;
    data.x[i] = (int32_t)(state >> 22);
    data.y[i] = (int32_t)(state >> 9 & 63);
    data.a[i] = (double)(state >> 8) / 16777213.0;
    data.b[i] = (double)(state >> 12 & 4095) / 4093.0 - 0.5;
    data.c[i] = (double)i / 7.0;
    data.f[i] = (float)data.b[i];
    data.g[i] = (float)data.a[i];
  }
}

static void show(const char* what, double result) {
  uint64_t hash = 14695981039346656037ull;
  for (size_t at = 0; at < sizeof data; at += sizeof(uint64_t)) {
    uint64_t word;
    memcpy(&word, (const char*)&data + at, sizeof word);
    hash = (hash ^ word ^ word >> 32) * 1099511628211ull;
  }
  printf("%s: %a %016llx\n", what, result, (unsigned long long)hash);
}

/* A value that the compiler cannot see. */
static int hidden(int value) {
  volatile int copy = value;
  return copy;
}

/* Each round has fresh data, and in stress mode another variant. */
#define CHECK_VALUE(...)                                                                           \
  for (int round = 0; round < ROUNDS; round++) refill(round), show(#__VA_ARGS__, (double)(__VA_ARGS__))
#define CHECK(...)                                                                                 \
  for (int round = 0; round < ROUNDS; round++) refill(round), (__VA_ARGS__), show(#__VA_ARGS__, 0)
