/* A nest of depth 8, for timing the planner: a convolution over batches, channels and a volume. */
#include "../../../samples/workloads/workload.h"

enum { B = 2, O = 8, C = 6, Z = 10, Y = 12, X = 32, R = 3 };

__attribute__((noinline)) void kernel(int batches, const float in[][C][Z][Y + R][X + R],
                                      const float w[O][C][R][R], float out[][O][Z][Y][X]) {
  for (int b = 0; b < batches; b++)
    for (int o = 0; o < O; o++)
      for (int z = 0; z < Z; z++)
        for (int y = 0; y < Y; y++)
          for (int x = 0; x < X; x++)
            for (int c = 0; c < C; c++)
              for (int u = 0; u < R; u++)
                for (int v = 0; v < R; v++)
                  out[b][o][z][y][x] += w[o][c][u][v] * in[b][c][z][y + u][x + v];
}

static void *In, *W, *Out;
static void setup(void) {
  In = floats(B * C * Z * (Y + R) * (X + R)), W = floats(O * C * R * R);
  output = Out = floats(B * O * Z * Y * X), output_bytes = sizeof(float) * B * O * Z * Y * X;
}
static void reset(void) { memset(Out, 0, output_bytes); }
static void call(void) { kernel(at_run_time(B), In, W, Out); }
