// A short loop is skipped, unless the user has asked for its kernel.
//
// RUN: %embed -O2 | count 0
// RUN: not grep loopswap_enter host.ll
// RUN: FileCheck %s < k.c.json
// CHECK: is too short to be worth tuning
//
// RUN: %embed -O2 --kernel kernel | count 0
// RUN: grep loopswap_enter host.ll

void kernel(int* a) {
  for (int i = 0; i < 8; i++) a[i] += i;
}
