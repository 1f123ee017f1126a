#pragma once

#include "runtime/capture/capture.h"

#include <memory>

namespace loopswap::tuner {

/// A captured call's memory, laid out as it was but at other addresses, with unmapped gaps.
class Replay {
public:
  /// `data` holds the bytes of the capture's extents. Throws std::runtime_error.
  Replay(const capture::Capture& capture, protocol::Bytes data);

  [[nodiscard]] protocol::Word* frame() { return frame_.data(); }

  /// The original has just run on fresh data: what it left is right.
  void learnResult(std::int32_t exit);
  /// Whether what has just run left the same in all of the memory and in its scalar results.
  [[nodiscard]] bool agrees(std::int32_t exit) const;

  /// Whether the original left its arrays as they were, as when it had been called before.
  [[nodiscard]] bool changesNothing() const { return changed_.empty() && !written_.empty(); }
  /// Flips a low bit of each word that the call may write, and resets. Twice is as never.
  void disturb();

  /// After a call that agreed, flips a low bit of each byte that it changed.
  void spoilResult();

  /// Undoes a call that agreed.
  void rewind();
  /// Undoes anything.
  void reset();

private:
  struct Unmap {
    std::size_t bytes;
    void operator()(void* pages) const;
  };
  /// Extents that are near each other move together, so that distances between them hold.
  struct Cluster {
    dispatch::Extent source;
    std::uint64_t shift = 0;
    std::unique_ptr<void, Unmap> pages;
  };
  struct Block {
    std::uint8_t* memory;
    std::size_t offset; ///< In `before_` and `after_`.
    std::size_t bytes;
  };

  void place(const std::vector<dispatch::Extent>& extents);
  [[nodiscard]] protocol::Word moved(protocol::Word address) const;
  [[nodiscard]] const Block& blockOf(const dispatch::Extent& extent) const;
  void moveRows(const protocol::Guard& guard);
  void clearOutputs();

  bool fastMath_;
  std::size_t inputCount_;
  std::vector<protocol::Word> frame_;
  std::vector<Cluster> clusters_;
  std::vector<Block> blocks_;
  std::vector<Block> changed_;
  std::vector<dispatch::Extent> written_; ///< By the guard, in order.
  protocol::Bytes before_;
  protocol::Bytes after_;
  std::vector<protocol::Word> outputs_;
  std::int32_t exit_ = 0;
};

} // namespace loopswap::tuner
