// A rare call gets the address of the kernel's own data: in a closure, in a struct, or from a pointer
// that another rare path has set. Later runs of each loop must allow for what it has done with it.
#include <cstdio>
#include <cstdlib>

enum { N = 4000 };

struct View {
  double *data;
};

static double x[N], y[N], other[N + 1], *source;
static int wanted[N], at[N];

template <class F> __attribute__((noinline)) void once(F &f) { std::puts("once"), f(); }
__attribute__((noinline)) void follow(const View *view) { std::puts("follow"), source = view->data; }
__attribute__((noinline)) void follow(double *data) { std::puts("follow"), source = data; }
__attribute__((noinline)) void note() { std::puts("note"); }
__attribute__((noinline)) void tick() { asm volatile("" ::: "memory"); }

extern "C" __attribute__((noinline)) double kernel(int steps, int n, int *rare) {
  double scale;
  rare[0] = 1;
  for (int t = 0; t < steps; t++) {
    tick();
    for (int i = 0; i < n; i++) {
      auto setUp = [&] { scale = 2.5, *rare = 0; };
      if (*rare) once(setUp);
      y[i] += scale * x[i] / (1 + x[i]);
    }
  }

  double sum[16] = {};
  source = other, rare[5] = 1;
  for (int t = 0; t < steps; t++) {
    tick();
    for (int i = 0; i < n; i++) {
      View view{sum};
      if (rare[i]) follow(&view), rare[i] = 0;
      sum[i & 15] += x[i] / (1 + x[i]);
      y[i] += source[i & 15] / 3;
    }
  }

  auto *buffer = static_cast<double *>(std::calloc(N + 1, sizeof(double)));
  source = other, rare[5] = 1, rare[9] = 2;
  for (int t = 0; t < steps; t++) {
    tick();
    double *chosen = other;
    for (int i = 0; i < n; i++) {
      if (rare[i] == 1) note(), chosen = buffer, rare[i] = 0;
      buffer[i + 1] = source[at[i]] / 3 + t + x[i] / (1 + x[i]) / (2 + x[i]);
      if (rare[i] == 2) follow(chosen), rare[i] = 0;
    }
  }
  double total = sum[3];
  for (int i = 0; i < n; i++) total += buffer[i] + y[i];
  std::free(buffer);
  return total;
}

int main() {
  for (int i = 0; i < N; i++) x[i] = at[i] = i;
  std::printf("%a\n", kernel(20, N, wanted));
  return 0;
}
