#include "passes/cost/fresh_pages.h"

#include "passes/analysis/index_forms.h"

#include <ranges>

namespace loopswap {

double freshPagesNs(const Tree& tree) {
  // From this size on, glibc maps each block anew, or gives it back when it trims the heap.
  constexpr std::int64_t largeBytes = 128 << 10;
  // A fault on a page of 4 KiB takes about 1 µs. Half of that allows for heaps that keep their
  // pages.
  constexpr double nsPerByte = 0.125;
  double ns = 0;
  for (const Array& array : std::views::values(tree.arrays))
    if (isLocalArray(array) && array.bytes >= largeBytes)
      ns += nsPerByte * static_cast<double>(array.bytes);
  return ns;
}

} // namespace loopswap
