/* Source and target are blocks of one matrix, side by side, so the bytes that they span overlap.
   Late calls move them together until they share a column, and must keep the scalar order. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum { ROWS = 400, PITCH = 512, WIDTH = 250 };
static uint32_t matrix[(ROWS + 2) * PITCH];

__attribute__((noinline))
void kernel(int rows, int width, int pitch, uint32_t *dst, const uint32_t *src) {
  for (int c = 0; c < width; c++)
    for (int r = 0; r < rows; r++)
      dst[r * pitch + c] = dst[r * pitch + c] * 5u + src[r * pitch + c];
}

int main(void) {
  uint32_t seed = 77u;
  for (size_t i = 0; i < sizeof matrix / sizeof *matrix; i++)
    matrix[i] = (seed = seed * 1664525u + 1013904223u) >> 8;
  for (int call = 0; call < 200; call++) {
    static const int late[6] = {WIDTH - 1,     PITCH - WIDTH,     PITCH - WIDTH + 1,
                                PITCH + WIDTH, PITCH + WIDTH - 1, 1};
    int apart = call < 150 ? WIDTH : late[call / 2 % 6];
    if (call % 2)
      kernel(ROWS, WIDTH, PITCH, matrix, matrix + apart);
    else
      kernel(ROWS, WIDTH, PITCH, matrix + apart, matrix);
    uint64_t hash = 14695981039346656037ull;
    for (size_t i = 0; i < sizeof matrix / sizeof *matrix; i++)
      hash = (hash ^ matrix[i]) * 1099511628211ull;
    printf("%016llx\n", (unsigned long long)hash);
  }
  return 0;
}
