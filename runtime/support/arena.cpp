#include "runtime/support/arena.h"

#include "runtime/support/keep_errno.h"

#include <sys/mman.h>

namespace loopswap::dispatch {

void* mapPages(std::size_t bytes) noexcept {
  const KeepErrno keep;
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return pages == MAP_FAILED ? nullptr : pages;
}

void* mapHugePages(std::size_t bytes) noexcept {
  const KeepErrno keep;
  auto* pages = static_cast<std::byte*>(mapPages(bytes + hugePageBytes));
  if (!pages) return nullptr;
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(pages) % hugePageBytes;
  if (skipped > 0) munmap(pages, skipped);
  munmap(pages + skipped + bytes, hugePageBytes - skipped);
  madvise(pages + skipped, bytes, MADV_HUGEPAGE);
  return pages + skipped;
}

void touchPages(std::byte* pages, std::size_t bytes) noexcept {
  constexpr std::size_t smallestPageBytes = 4096;
  for (std::size_t at = 0; at < bytes; at += smallestPageBytes)
    static_cast<volatile std::byte*>(pages)[at] = std::byte{0};
}

void* mapFencedPages(std::size_t bytes) noexcept {
  const KeepErrno keep;
  auto* pages = static_cast<std::byte*>(mapPages(bytes));
  if (pages) mprotect(pages + bytes - fenceBytes, fenceBytes, PROT_NONE);
  return pages;
}

void unmapPages(void* pages, std::size_t bytes) noexcept {
  const KeepErrno keep;
  if (pages) munmap(pages, bytes);
}

} // namespace loopswap::dispatch
