#pragma once

#include "runtime/capture/capture.h"
#include "runtime/snapshot/snapshot.h"

namespace loopswap::tuner {

/// The data that a captured call is replayed on, and the results that a replay must leave. The
/// memory is a snapshot, whose spares hold what it was before the call and after the original's.
class ReplayData {
public:
  /// `bytes` holds the contents of the capture's extents. Throws std::runtime_error.
  ReplayData(const capture::Capture& capture, const protocol::Bytes& bytes);

  [[nodiscard]] protocol::Word* frame() const { return snapshot_.frame(); }

  /// Takes the present state as the right result. The original must have just run on fresh data.
  void expectResult(std::int32_t exit);
  /// Whether the call that has just run left the right exit, scalar results and memory.
  [[nodiscard]] bool hasExpectedResult(std::int32_t exit) const;

  /// Whether the original left its arrays as they were, as it does if the call was made before.
  [[nodiscard]] bool originalChangesNothing() const {
    return changes_.empty() && !written_.empty();
  }
  /// Flips a low bit of each word that the call may write, and starts all later calls from that
  /// data. Calling this again flips them back.
  void disturbInput();
  /// After a call with the right result, flips a low bit of each byte that it changed.
  void disturbResult();

  /// Undoes a call that had the right result, by restoring only what the original changes.
  void restoreChanges();
  /// Undoes any call.
  void restoreAll();

private:
  /// Some bytes of the snapshot that the original changes.
  struct Change {
    std::byte* now;
    const std::byte* before;
    std::size_t bytes;
  };

  void clearOutputs();

  dispatch::Snapshot snapshot_;
  bool fastMath_;
  std::span<protocol::Word> outputs_; ///< In the snapshot's frame.
  /// What the guard says that the call may write, by its addresses in the application, in order.
  std::vector<dispatch::Extent> written_;
  std::vector<Change> changes_;
  std::vector<protocol::Word> expectedOutputs_;
  std::int32_t expectedExit_ = 0;
};

} // namespace loopswap::tuner
