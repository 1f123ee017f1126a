// Inlining a release that calls itself would never show a temporary, and would only add code.
//
// RUN: %embed -O2 | count 0
// RUN: FileCheck %s < k.c.json
// RUN: grep -c "call.*@free" host.ll | awk "{ exit !(\$1 < 100) }"

struct Node {
  struct Node* children[8];
};
struct Node* build(const double* values, int n);
void drop(struct Node* node);

void drop_children(struct Node* node) {
  struct Node** c = node->children;
  drop(c[0]), drop(c[1]), drop(c[2]), drop(c[3]), drop(c[4]), drop(c[5]), drop(c[6]), drop(c[7]);
  __builtin_free(node);
}

void drop(struct Node* node) {
  if (node) drop_children(node);
}

void dispose(struct Node* node, void (*clear)(struct Node*)) {
  clear(node);
  __builtin_free(node);
}

// This recursion shows only once the callback is known.
void clear_chain(struct Node* node) {
  if (node->children[0]) dispose(node->children[0], clear_chain);
}

// CHECK: "kernel": "step"
void step(int n, const double* a) {
  double* t = __builtin_malloc(sizeof(double) * n);
  for (int i = 0; i < n; i++) t[i] = a[i] / 3;
  drop(build(t, n));
  dispose(build(t, n), clear_chain);
  __builtin_free(t);
}
