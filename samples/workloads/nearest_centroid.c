/* The assignment step of k-means: a sum of squares inside an arg-min. */
#include "workload.h"
#include <float.h>

__attribute__((noinline)) void kernel(size_t points, size_t clusters, size_t dims, const float* x,
                                      const float* centre, int* label) {
  for (size_t p = 0; p < points; p++) {
    float nearest = FLT_MAX;
    for (size_t c = 0; c < clusters; c++) {
      float distance = 0;
      for (size_t d = 0; d < dims; d++) {
        float delta = x[p * dims + d] - centre[c * dims + d];
        distance += delta * delta;
      }
      if (distance < nearest) {
        nearest = distance;
        label[p] = (int)c;
      }
    }
  }
}

static int Points, Clusters, Dims, *Label;
static float *X, *Centre;
static void setup(void) {
  Points = at_run_time(12000), Clusters = at_run_time(50), Dims = at_run_time(22);
  X = floats(Points * Dims), Centre = floats(Clusters * Dims);
  output_bytes = sizeof(int) * Points;
  output = Label = malloc(output_bytes);
}
static void reset(void) { memset(Label, 0xff, output_bytes); }
static void call(void) { kernel(Points, Clusters, Dims, X, Centre, Label); }
