// Replaces only the unsized `delete`, as most programs do. The library's sized one then calls it.
#include "../constructs/check.h"

#include <cstdlib>
#include <vector>

namespace {

thread_local long liveBlocks;

KERNEL void k_vector(int n, double* a) {
  std::vector<double> halves(n);
  for (int i = 0; i < n; i++) halves[i] = a[i] / 2;
  for (int i = 0; i < n; i++) a[i] -= halves[i] * halves[i]; // tuned
}

} // namespace

void* operator new(std::size_t bytes) {
  ++liveBlocks;
  return std::malloc(bytes);
}

void operator delete(void* block) noexcept {
  --liveBlocks;
  std::free(block);
}

int main() {
  // The runtime's own blocks would be counted too, so only the balance of a call is printed.
  for (int repeat = 0; repeat < 8; repeat++) {
    const long before = liveBlocks;
    CHECK(k_vector(hidden(3001), data.a));
    printf("%ld\n", liveBlocks - before);
  }
}
