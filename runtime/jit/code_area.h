// Memory for variants in which every unwinder finds their frames, with nothing registered.
//
// Once anything is given to `__register_frame`, libgcc takes a global lock for each frame of every
// exception. A `backtrace` in a signal handler can then deadlock, and so can a forked child. libgcc
// also calls the application's `malloc` for it, and other unwinders in the process never hear of
// it.
//
// So the area is part of this library's own image, where an unwinder consults the library's sorted
// table in `.eh_frame_hdr`. Each cell of the area has a placeholder FDE (frame description entry),
// for which the static linker makes an entry in that table. A variant overwrites the entries of the
// cells that it occupies. Their addresses stay within those cells, so a search for any other
// address is not disturbed, and needs no lock.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace loopswap::jit {

/// Writable pages. There is one area, so this is empty while another caller holds it.
std::span<std::byte> acquireCodeArea();
void releaseCodeArea();

struct FunctionFrame {
  std::uintptr_t code;
  std::uintptr_t fde;
  auto operator<=>(const FunctionFrame&) const = default;
};

/// Shows unwinders the frames of one variant, for as long as this lives.
class PublishedFrames {
public:
  /// The variant occupies the pages from `begin` to `end`. Outside the area, nothing is published.
  PublishedFrames(std::uintptr_t begin, std::uintptr_t end, std::vector<FunctionFrame> frames);
  ~PublishedFrames();
  PublishedFrames(const PublishedFrames&) = delete;
  PublishedFrames& operator=(const PublishedFrames&) = delete;

  /// Both are relative to the start of `.eh_frame_hdr`.
  struct TableEntry {
    std::int32_t code;
    std::int32_t fde;
  };

private:
  std::span<TableEntry> entries_;
  std::vector<TableEntry> placeholders_;
};

} // namespace loopswap::jit
