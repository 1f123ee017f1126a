/* The power that an antenna array receives in each steered beam, from complex voltages. */
#include "../workload.h"

typedef struct {
  float re, im;
} Complex;

__attribute__((noinline)) void kernel(int beams, int antennas, int samples, const Complex* weight,
                                      const Complex* voltage, float* power) {
  for (int b = 0; b < beams; b++)
    for (int t = 0; t < samples; t++) {
      Complex sum = {0, 0};
      for (int a = 0; a < antennas; a++) {
        Complex w = weight[b * antennas + a], v = voltage[a * samples + t];
        sum.re += w.re * v.re + w.im * v.im;
        sum.im += w.re * v.im - w.im * v.re;
      }
      power[b * samples + t] = sum.re * sum.re + sum.im * sum.im;
    }
}

static int Beams, Antennas, Samples;
static Complex *Weight, *Voltage;
static float* Power;
static void setup(void) {
  Beams = at_run_time(61), Antennas = at_run_time(48), Samples = at_run_time(2048);
  Weight = (Complex*)floats(2 * Beams * Antennas);
  Voltage = (Complex*)floats(2 * Antennas * Samples);
  output = Power = floats(Beams * Samples), output_bytes = sizeof(float) * Beams * Samples;
}
static void reset(void) { memset(Power, 0, output_bytes); }
static void call(void) { kernel(Beams, Antennas, Samples, Weight, Voltage, Power); }
