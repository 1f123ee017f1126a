// A snapshot is a copy of the memory that one call reaches, with a frame that points into the copy,
// so that the call can run again without touching the application's data. Verify mode takes one
// from a live call, and `loopswap tune` takes one from the pages that a capture saved.
//
// Both are made in the same steps. The bytes to copy are listed as *stretches*. The addresses that
// must keep their distances are listed as *segments*, and each segment is moved as a whole. The
// stretches are then filled, and the pointers in the frame and in tables of rows are shifted with
// their segments. The two sources differ in what they list, and in their `Layout`.
#pragma once

#include "runtime/snapshot/mapped_vector.h"
#include "runtime/snapshot/reach.h"

#include <span>

namespace loopswap::dispatch {

/// Copies what can be read of the application's memory, and leaves the rest of `to` as it is: a
/// range may span pages that the original never touches. False if the system forbids that,
/// if the original might make such a page readable, or if there are so many that the range must be
/// far too long, as for a loop that ends on a sentinel.
bool readWherePossible(std::byte* to, Extent from) noexcept;

/// The memory of a call that another process made.
struct SavedMemory {
  /// Whole pages, in order and apart.
  std::span<const Extent> extents;
  /// All the bytes of the extents, one extent after another.
  std::span<const std::uint8_t> bytes;
  /// One for each input. They tell which inputs are pointers.
  std::span<const protocol::InputRole> roles;
};

/// A snapshot takes no lock and never calls malloc, since a live call may be in a signal handler.
class Snapshot {
public:
  struct Stretch {
    Extent real; ///< Its addresses in the call.
    bool written = false;
    std::byte* copy = nullptr;
    std::size_t spareOffset = 0;
  };

  enum class Failure : std::uint8_t {
    None,
    NoMemory,
    Unreadable, ///< See `readWherePossible`.
    Unmovable,  ///< An array was not saved, or lies too far from its pointer to move with it.
  };

  /// Each written stretch has room for this many further copies.
  static constexpr std::size_t spares = 2;

  /// Copies a live call, whose frame must pass the guard. Arrays without a range, and rows that are
  /// only read, stay where they are. The copy's frame has room for `spareWords` after the inputs.
  Snapshot(const protocol::Guard& guard, std::span<const protocol::Word> inputs,
           std::size_t spareWords) noexcept;
  /// Copies a saved call. Each of its extents becomes a written stretch, and an access between them
  /// faults.
  Snapshot(const protocol::Guard& guard, std::span<const protocol::Word> inputs,
           std::size_t spareWords, const SavedMemory& saved) noexcept;
  ~Snapshot();
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;

  /// False if the copy could not be made. Only `failure` may then be called.
  explicit operator bool() const { return failure_ == Failure::None; }
  [[nodiscard]] Failure failure() const { return failure_; }

  [[nodiscard]] protocol::Word* frame() const { return frame_.begin(); }
  /// In the order of their real addresses. Those of a live call may overlap.
  [[nodiscard]] std::span<const Stretch> stretches() const { return stretches_; }
  /// A stretch that holds all of these real addresses, or null.
  [[nodiscard]] const Stretch* stretchHolding(const Extent& real) const noexcept;

  /// One of a written stretch's further copies. Only the pages that are used take memory.
  [[nodiscard]] std::byte* spare(const Stretch& stretch, std::size_t which) const {
    return &spares_[which * (spares_.size() / spares) + stretch.spareOffset];
  }
  /// Copies every written stretch to a spare.
  void save(std::size_t which) const noexcept;
  /// Copies every written stretch back from a spare.
  void restore(std::size_t which) const noexcept;

private:
  struct Segment {
    Extent real;
    /// The copy's addresses equal the real ones modulo this power of two.
    std::uint64_t alignment = 1;
    std::uint64_t shift = 0; ///< From a real address to its copy.
  };
  struct Layout {
    /// Segments with no more than this between them are joined.
    std::uint64_t joinedGap = 0;
    /// Unless this is 0, only the stretches are accessible, and each segment has this much
    /// inaccessible memory on both sides.
    std::uint64_t fenceBytes = 0;
  };

  Failure copyLive(const protocol::Guard& guard, std::span<const protocol::Word> inputs) noexcept;
  void listRows(const RowTable& table, std::span<const RowTable> tables) noexcept;
  Failure copySaved(const protocol::Guard& guard, std::span<const protocol::Word> inputs,
                    const SavedMemory& saved) noexcept;

  bool copyFrame(std::span<const protocol::Word> inputs, std::size_t spareWords) noexcept;
  Failure place(const Layout& layout) noexcept;
  void joinSegments() noexcept;
  bool mapSegments() noexcept;
  bool mapSpares() noexcept;
  [[nodiscard]] std::uint64_t shiftAt(std::uint64_t address) const noexcept;
  void moveRowPointers(std::span<const RowTable> tables) const noexcept;

  MappedVector<protocol::Word> frame_;
  MappedVector<Stretch> stretches_;
  MappedVector<Segment> segments_;
  MappedVector<std::byte> spares_;
  Layout layout_;
  void* pages_ = nullptr; ///< They hold all segments.
  std::size_t pagesBytes_ = 0;
  Failure failure_ = Failure::NoMemory;
};

} // namespace loopswap::dispatch
