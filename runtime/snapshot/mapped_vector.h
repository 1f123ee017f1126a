#pragma once

#include "runtime/support/arena.h"

#include <type_traits>

namespace loopswap::dispatch {

/// A vector of fixed capacity in pages of its own, for code that must not call malloc.
template <class T> class MappedVector {
  static_assert(std::is_trivially_copyable_v<T>);

public:
  MappedVector() = default;
  ~MappedVector() { unmapPages(items_, bytes_); }
  MappedVector(const MappedVector&) = delete;
  MappedVector& operator=(const MappedVector&) = delete;

  /// Call once, before anything else. False if there is no memory.
  [[nodiscard]] bool reserve(std::size_t capacity) noexcept {
    bytes_ = (capacity + 1) * sizeof(T); // The system cannot map 0 bytes.
    items_ = static_cast<T*>(mapPages(bytes_));
    return items_ != nullptr;
  }
  /// Reserves `count` items, and makes them from zero bytes. Pages take memory only once used.
  [[nodiscard]] bool makeZeroed(std::size_t count) noexcept {
    size_ = reserve(count) ? count : 0;
    return items_ != nullptr;
  }
  /// There must be room.
  void add(const T& item) noexcept { new (items_ + size_++) T(item); }
  void truncate(std::size_t size) noexcept { size_ = size; }

  [[nodiscard]] T* begin() const { return items_; }
  [[nodiscard]] T* end() const { return items_ + size_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  T& operator[](std::size_t index) const { return items_[index]; }

private:
  T* items_ = nullptr;
  std::size_t bytes_ = 0;
  std::size_t size_ = 0;
};

} // namespace loopswap::dispatch
