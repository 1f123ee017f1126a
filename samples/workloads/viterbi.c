/* The forward pass of Viterbi decoding in log space, keeping each state's best predecessor. */
#include "workload.h"
#include <math.h>

__attribute__((noinline)) void kernel(int steps, int states, int symbols, const int* observed,
                                      double transition[states][states],
                                      double emission[states][symbols], double best[steps][states],
                                      int from[steps][states]) {
  for (int t = 1; t < steps; t++)
    for (int s = 0; s < states; s++) {
      double top = -INFINITY;
      int argTop = 0;
      for (int p = 0; p < states; p++) {
        double candidate = best[t - 1][p] + transition[p][s];
        if (candidate > top) top = candidate, argTop = p;
      }
      best[t][s] = top + emission[s][observed[t]];
      from[t][s] = argTop;
    }
}

static int Steps, States, Symbols, *Observed;
static double *Transition, *Emission, *Best;
static void setup(void) {
  Steps = at_run_time(300), States = at_run_time(180), Symbols = at_run_time(20);
  Observed = malloc(Steps * sizeof *Observed);
  for (int t = 0; t < Steps; t++) Observed[t] = (int)(Symbols * (uniform() + 0.5));
  Transition = doubles(States * States), Emission = doubles(States * Symbols);
  /* The predecessors follow the scores, so that one hash covers both. */
  output_bytes = (sizeof(double) + sizeof(int)) * Steps * States;
  output = Best = malloc(output_bytes);
}
static void reset(void) { memset(Best, 0, output_bytes); }
static void call(void) {
  kernel(Steps, States, Symbols, Observed, (void*)Transition, (void*)Emission, (void*)Best,
         (void*)(Best + Steps * States));
}
