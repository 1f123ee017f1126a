// The listing has the sizes that callers pass, where they are constants.
//
// RUN: %embed -O2 --kernel kernel | count 0
// RUN: tr -d ' \n"' < k.c.json | grep -o 'name:[a-z]*,role:size[^}]*' | sort > sizes
// RUN: %exact %s < sizes
// CHECK:      name:depth,role:size,type:i32,value:7
// CHECK-NEXT: name:m,role:size,type:i32
// CHECK-NEXT: name:n,role:size,type:i32,value:400

int depth;

void kernel(int n, int m, double* a) {
  for (int i = 0; i < n * m * depth; i++) a[i] = 0;
}

void middle(int n, int m, double* a) { kernel(n + 2, m, a); }

void top(int m, double* a) {
  depth = 7;
  middle(398, m, a);
}
