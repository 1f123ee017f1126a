/* A fixed-point low-pass filter that keeps every few samples of interleaved 16-bit channels. */
#include "workload.h"

__attribute__((noinline)) void kernel(int channels, int frames, int taps, int factor,
                                      const int16_t* h, const int16_t* in, int16_t* out) {
  for (int c = 0; c < channels; c++)
    for (int n = 0; n < frames; n++) {
      int32_t sum = 1 << 14;
      for (int k = 0; k < taps; k++) sum += h[k] * in[(n * factor + taps - 1 - k) * channels + c];
      sum >>= 15;
      if (sum > INT16_MAX) sum = INT16_MAX;
      if (sum < INT16_MIN) sum = INT16_MIN;
      out[n * channels + c] = (int16_t)sum;
    }
}

static int16_t* noise(size_t n, double range) {
  int16_t* p = malloc(n * sizeof *p);
  for (size_t i = 0; i < n; i++) p[i] = (int16_t)(range * uniform());
  return p;
}

static int Channels, Frames, Taps, Factor;
static int16_t *H, *In, *Out;
static void setup(void) {
  Channels = at_run_time(24), Frames = at_run_time(6000);
  Taps = at_run_time(63), Factor = at_run_time(4);
  H = noise(Taps, 2000), In = noise((size_t)(Frames * Factor + Taps) * Channels, 60000);
  Out = noise((size_t)Frames * Channels, 0);
  output = Out, output_bytes = sizeof *Out * Frames * Channels;
}
static void reset(void) { memset(Out, 0, output_bytes); }
static void call(void) { kernel(Channels, Frames, Taps, Factor, H, In, Out); }
