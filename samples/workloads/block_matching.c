/* Particle image velocimetry: absolute differences of 8-bit windows, at every displacement. */
#include "workload.h"

__attribute__((noinline)) void kernel(int height, int width, int window, int search,
                                      const uint8_t* first, const uint8_t* second, uint32_t* cost) {
  for (int y = 0; y + window + search <= height; y += window)
    for (int x = 0; x + window + search <= width; x += window)
      for (int dy = 0; dy < search; dy++)
        for (int dx = 0; dx < search; dx++) {
          uint32_t sum = 0;
          for (int v = 0; v < window; v++)
            for (int u = 0; u < window; u++)
              sum +=
                  abs(first[(y + v) * width + x + u] - second[(y + dy + v) * width + x + dx + u]);
          *cost++ = sum;
        }
}

static uint8_t* frame(size_t n) {
  uint8_t* p = malloc(n);
  for (size_t i = 0; i < n; i++) p[i] = (uint8_t)(256 * (uniform() + 0.5));
  return p;
}

static int Height, Width, Window, Search;
static uint8_t *First, *Second;
static uint32_t* Cost;
static void setup(void) {
  Height = at_run_time(300), Width = at_run_time(400);
  Window = at_run_time(12), Search = at_run_time(13);
  First = frame(Height * Width), Second = frame(Height * Width);
  output_bytes = sizeof *Cost * (Height / Window) * (Width / Window) * Search * Search;
  output = Cost = malloc(output_bytes);
}
static void reset(void) { memset(Cost, 0, output_bytes); }
static void call(void) { kernel(Height, Width, Window, Search, First, Second, Cost); }
