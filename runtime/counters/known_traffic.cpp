#include "runtime/counters/known_traffic.h"

#include <sys/mman.h>
#include <unistd.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

namespace loopswap::counters {
namespace {

/// Steps of this many lines visit each once, in an order that no prefetcher follows.
constexpr std::size_t lineStep = 1237;
static_assert(lineStep % 2 == 1 && (knownLines & (knownLines - 1)) == 0);

void evict(const char* line) {
#ifdef __x86_64__
  _mm_clflush(line);
#else
  asm volatile("dc civac, %0" : : "r"(line) : "memory");
#endif
}

void awaitEvictions() {
#ifdef __x86_64__
  _mm_mfence();
#else
  asm volatile("dsb ish" : : : "memory");
#endif
}

} // namespace

bool causeKnownTraffic() {
  const std::size_t bytes = knownPages * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return false;
  madvise(pages, bytes, MADV_NOHUGEPAGE);
  const auto lineAt = [&](std::size_t index) {
    return static_cast<char*>(pages) + (index * lineStep % knownLines * (bytes / knownLines));
  };
  // Pages that were never written would all share one page of zeros.
  for (std::size_t index = 0; index < knownLines; ++index)
    *static_cast<volatile char*>(lineAt(index)) = 1;
  for (std::size_t index = 0; index < knownLines; ++index) evict(lineAt(index));
  awaitEvictions();
  // Each address depends on the load before it, since loads in flight together can count as one.
  for (std::size_t index = 0; index < knownLines;)
    index += static_cast<std::size_t>(*static_cast<const volatile char*>(lineAt(index)));
  munmap(pages, bytes);
  return true;
}

} // namespace loopswap::counters
