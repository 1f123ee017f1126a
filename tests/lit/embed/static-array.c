// A static array stays apart from every pointer. Only because no pointer can lead to `table` is no
// overlap checked before the vector loop.
//
// RUN: %embed -O2 | count 0
// RUN: FileCheck %s < host.ll
// RUN: not grep memcheck host.ll
// CHECK-DAG: loopswap_enter
// CHECK-DAG: <2 x double>

static double table[1000];

void fill(int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) table[j] += i;
}

void kernel(int n, double* a) {
  for (int i = 0; i < n; i++) a[i] += table[i];
}
