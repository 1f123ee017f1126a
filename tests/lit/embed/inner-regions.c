// A nest that does more than repeat one inner nest gets regions inside its original too.
//
// RUN: %embed -O2 | count 0
// RUN: grep -E '"(kernel|line|outer_line|skipped)"' k.c.json | FileCheck %s --match-full-lines
// RUN: FileCheck %s --check-prefix HOST < host.ll

#define ROWS for (int i = 0; i < n; i++)
#define COLUMNS for (int j = 0; j < n; j++)

// CHECK:      "kernel": "perfect",
// CHECK-NEXT: "line": [[@LINE+2]],
void perfect(int n, double* c, const double* a) {
  ROWS {
    COLUMNS c[i * n + j] = 0;
    for (int k = 0; k < n; k++) COLUMNS c[i * n + j] += a[i * n + k] * a[k * n + j];
  }
}

// An inner region needs a frame of its own, since the outer call is still being timed.
// HOST-LABEL: define {{.*}} @sweeps(
// HOST-COUNT-2: loopswap.frame{{[0-9]*}} = alloca
// HOST-NOT: alloca
// HOST-COUNT-3: @loopswap_enter.thunk(
// CHECK-NEXT: "kernel": "sweeps",
// CHECK-NEXT: "line": [[@LINE+8]],
// CHECK-NEXT: "kernel": "sweeps",
// CHECK-NEXT: "line": [[@LINE+8]],
// CHECK-NEXT: "outer_line": [[@LINE+5]],
// CHECK-NEXT: "kernel": "sweeps",
// CHECK-NEXT: "line": [[@LINE+7]],
// CHECK-NEXT: "outer_line": [[@LINE+2]],
void sweeps(int n, double* a, double* b) {
  for (int block = 0; block < n; block++)
    for (int step = 0; step < n; step++) {
      ROWS COLUMNS b[i * n + j] += a[j * n + i];
      ROWS a[i] = 0;
      for (int k = 0; k < 9; k++) COLUMNS a[k * n + j] += b[j];
    }
}

// CHECK-NEXT: "kernel": "moves_a_pointer",
// CHECK-NEXT: "line": [[@LINE+5]],
// CHECK-NEXT: "kernel": "moves_a_pointer",
// CHECK-NEXT: "line": [[@LINE+5]],
// CHECK-NEXT: "outer_line": [[@LINE+2]],
void moves_a_pointer(int n, double** current, double* a) {
  for (int step = 0; step < n; step++) {
    *current = a + step;
    ROWS COLUMNS a[i * n + j] += j;
  }
}

// CHECK-NEXT: "kernel": "reads_offsets",
// CHECK-NEXT: "line": [[@LINE+5]],
// CHECK-NEXT: "kernel": "reads_offsets",
// CHECK-NEXT: "line": [[@LINE+6]],
// CHECK-NEXT: "outer_line": [[@LINE+2]],
void reads_offsets(int n, const int* first, double* a, const double* b) {
  for (int cell = 0; cell < n; cell++)
    for (int k = 0; k < n; k++) {
      const double* other = b + first[cell * n + k];
      ROWS COLUMNS a[first[cell] + i] += other[j];
    }
}

// CHECK-NEXT: "kernel": "reads_rows",
// CHECK-NEXT: "line": [[@LINE+2]],
void reads_rows(int n, double** c, double** b) {
  for (int k = 0; k < n; k++) ROWS COLUMNS c[k][j] += b[i][j];
}
// CHECK-NEXT: "skipped": [],
