/* Second-order IIR sections applied in place, one after another, to every channel of an EEG. */
#include "workload.h"

struct section {
  float b0, b1, b2, a1, a2;
};

__attribute__((noinline)) void kernel(int channels, int samples, int sections,
                                      const struct section* filter, float* signal) {
  for (int c = 0; c < channels; c++) {
    float* x = signal + (size_t)c * samples;
    for (int s = 0; s < sections; s++) {
      const struct section* f = &filter[s];
      float z1 = 0, z2 = 0;
      for (int t = 0; t < samples; t++) {
        float y = f->b0 * x[t] + z1;
        z1 = f->b1 * x[t] - f->a1 * y + z2;
        z2 = f->b2 * x[t] - f->a2 * y;
        x[t] = y;
      }
    }
  }
}

static int Channels, Samples, Sections;
static struct section* Filter;
static float *Signal, *Raw;
static void setup(void) {
  Channels = at_run_time(64), Samples = at_run_time(5000), Sections = at_run_time(4);
  Filter = malloc(Sections * sizeof *Filter);
  for (int s = 0; s < Sections; s++)
    Filter[s] = (struct section){0.2f, 0.4f, 0.2f, -0.35f - 0.05f * s, 0.1f + 0.15f * s};
  Signal = floats(Channels * Samples), Raw = floats(Channels * Samples);
  output = Signal, output_bytes = sizeof(float) * Channels * Samples;
}
static void reset(void) { memcpy(Signal, Raw, output_bytes); }
static void call(void) { kernel(Channels, Samples, Sections, Filter, Signal); }
