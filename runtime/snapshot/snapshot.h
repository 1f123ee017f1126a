// A copy of the memory that one call reaches, and a frame that points into it.
#pragma once

#include "runtime/guard/check_guard.h"

#include <span>

namespace loopswap::dispatch {

/// Copies what can be read of the application's memory, and leaves the rest of `to` as it is: a
/// range may span pages that the original never touches. False if the system forbids that,
/// or if the original might make such a page readable.
bool readWherePossible(std::byte* to, Extent from) noexcept;

/// It takes no lock and never calls malloc.
class Snapshot {
public:
  struct Stretch {
    Extent real;
    bool written = false;
    std::byte* copy = nullptr;
    /// The input that it is found from, unless it is a row.
    std::uint32_t base = 0;
  };

  /// For a frame that passes the guard. The copy's frame has room for `spareWords` more.
  Snapshot(const protocol::Guard& guard, std::span<const protocol::Word> inputs,
           std::size_t spareWords) noexcept;
  ~Snapshot();
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;

  /// False if the copy could not be made.
  explicit operator bool() const { return complete_; }
  [[nodiscard]] protocol::Word* frame() const { return frame_; }
  [[nodiscard]] std::span<const Stretch> stretches() const { return {stretches_, count_}; }
  /// Where else a stretch can be kept. Only the pages that are used take memory.
  [[nodiscard]] std::byte* spare(const Stretch& stretch, std::size_t which) const {
    return stretch.copy + (which + 1) * dataBytes_;
  }

  static constexpr std::size_t spares = 2;

private:
  void listRanges(const protocol::Guard& guard, const protocol::Word* real) noexcept;
  [[nodiscard]] Extent pagesLedBy(std::uint32_t input, const protocol::Word* leader) const noexcept;
  void copyRows(const protocol::RowRanges& rows, const protocol::Word* real,
                std::byte*& free) noexcept;

  protocol::Word* frame_ = nullptr; ///< The start of the pages that also hold the stretches.
  std::size_t frameBytes_ = 0;
  Stretch* stretches_ = nullptr;
  std::size_t count_ = 0;
  std::byte* data_ = nullptr;
  std::size_t dataBytes_ = 0;
  bool complete_ = false;
};

} // namespace loopswap::dispatch
