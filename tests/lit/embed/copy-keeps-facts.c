// The embedded copy keeps names, lines, alias facts and the target. A size in memory becomes an
// input, and its cell is watched.
//
// RUN: %embed -O2 -march=haswell | count 0
// RUN: FileCheck %s --check-prefix HOST < host.ll
// RUN: %region | FileCheck %s
// RUN: %region | not grep 'load i32'

struct grid {
  int width;
};

// HOST: @loopswap_enter
// CHECK-DAG: i32 %rows
// CHECK-DAG: i32 %g.width
// CHECK-DAG: ptr noalias %out
// CHECK-DAG: %y = phi
// CHECK-DAG: %x = phi
// CHECK-DAG: !tbaa
// CHECK-DAG: "target-cpu"="haswell"
// CHECK-DAG: !loopswap.watched
// CHECK-DAG: i32 4, i1 true}
void kernel(int rows, struct grid* g, double* restrict out, const double* in) {
  for (int y = 0; y < rows; y++)
    for (int x = 0; x < g->width; x++) {
      // CHECK-DAG: DILocation(line: [[@LINE+1]],
      out[y * g->width + x] = in[x];
    }
}
