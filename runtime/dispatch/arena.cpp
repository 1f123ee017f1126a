#include "runtime/dispatch/arena.h"

#include "runtime/dispatch/host.h"

#include <sys/mman.h>

namespace loopswap::dispatch {

void* mapPages(std::size_t bytes) noexcept {
  const KeepErrno keep;
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return pages == MAP_FAILED ? nullptr : pages;
}

void unmapPages(void* pages, std::size_t bytes) noexcept {
  const KeepErrno keep;
  if (pages) munmap(pages, bytes);
}

} // namespace loopswap::dispatch
