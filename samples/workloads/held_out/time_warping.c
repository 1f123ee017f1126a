/* The dynamic time warping distance from one query to many series, with two rolling rows. */
#include "../workload.h"

static inline float smaller(float a, float b) { return a < b ? a : b; }

__attribute__((noinline)) void kernel(int count, int n, const float* query, const float* series,
                                      float* above, float* row, float* distance) {
  for (int s = 0; s < count; s++) {
    above[0] = 0;
    for (int j = 1; j <= n; j++) above[j] = 1e30f;
    for (int i = 0; i < n; i++) {
      row[0] = 1e30f;
      for (int j = 1; j <= n; j++) {
        float gap = query[i] - series[s * n + j - 1];
        row[j] = gap * gap + smaller(above[j - 1], smaller(above[j], row[j - 1]));
      }
      for (int j = 0; j <= n; j++) above[j] = row[j];
    }
    distance[s] = above[n];
  }
}

static int Count, N;
static float *Query, *Series, *Above, *Row, *Distance;
static void setup(void) {
  Count = at_run_time(200), N = at_run_time(140);
  Query = floats(N), Series = floats(Count * N), Above = floats(N + 1), Row = floats(N + 1);
  output = Distance = floats(Count), output_bytes = sizeof(float) * Count;
}
static void reset(void) { memset(Distance, 0, output_bytes); }
static void call(void) { kernel(Count, N, Query, Series, Above, Row, Distance); }
