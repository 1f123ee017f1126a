// Memory that callers can take without a lock, even in a signal handler. It is never given back.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstring>
#include <new>

namespace loopswap::dispatch {

/// Zeroed pages, or null.
void* mapPages(std::size_t bytes) noexcept;
inline constexpr std::size_t hugePageBytes = std::size_t{2} << 20;
/// The same, aligned so that the kernel can use huge pages. `bytes` is a multiple of their size.
void* mapHugePages(std::size_t bytes) noexcept;
/// A multiple of every page size.
inline constexpr std::size_t fenceBytes = std::size_t{64} << 10;
/// The last `fenceBytes` are inaccessible. `bytes` is a multiple of them.
void* mapFencedPages(std::size_t bytes) noexcept;
/// Takes the first faults of new pages.
void touchPages(std::byte* pages, std::size_t bytes) noexcept;
void unmapPages(void* pages, std::size_t bytes) noexcept;

class Arena {
public:
  explicit Arena(std::size_t bytes)
      : pages_(static_cast<std::byte*>(mapPages(bytes))), bytes_(pages_ ? bytes : 0) {}
  ~Arena() { unmapPages(pages_, bytes_); }
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  /// Null when the arena is full.
  template <class T> T* make(std::size_t count = 1) noexcept {
    auto* objects = static_cast<T*>(take(sizeof(T) * count));
    for (std::size_t i = 0; objects && i < count; ++i) new (objects + i) T();
    return objects;
  }

  template <class T> T* copy(const T* source, std::size_t count) noexcept {
    auto* objects = static_cast<T*>(take(sizeof(T) * count));
    if (objects && count > 0) std::memcpy(objects, source, sizeof(T) * count);
    return objects;
  }

  /// Never null.
  const char* copy(const char* text) noexcept {
    const char* copied = text ? copy(text, std::strlen(text) + 1) : nullptr;
    return copied ? copied : "";
  }

private:
  void* take(std::size_t bytes) noexcept {
    constexpr std::size_t alignment = alignof(std::max_align_t);
    bytes = (bytes + alignment - 1) / alignment * alignment;
    std::size_t used = used_.load(std::memory_order_relaxed);
    do {
      if (bytes > bytes_ - used) return nullptr;
    } while (!used_.compare_exchange_weak(used, used + bytes, std::memory_order_relaxed));
    return pages_ + used;
  }

  std::byte* pages_;
  std::size_t bytes_;
  std::atomic<std::size_t> used_ = 0;
};

} // namespace loopswap::dispatch
