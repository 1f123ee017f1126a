#pragma once

#include "runtime/capture/capture.h"
#include "runtime/capture/run_clock.h"
#include "runtime/dispatch/region.h"
#include "runtime/engine/config/config.h"
#include "runtime/jit/worker_client.h"

#include <mutex>

namespace loopswap::capture {

/// The captures of one process. Its work is done on the application's threads, which wait for it.
/// When space runs out, the hottest shapes keep theirs. A forked child saves nothing.
class CaptureSet {
public:
  CaptureSet(std::filesystem::path directory, engine::Config config, dispatch::Arena& arena);

  /// Saves this call if it can. Sets `Shape::captureDone` once there is no use in asking again.
  void consider(dispatch::Shape& shape, const protocol::Word* frame, double heatNs,
                double work) noexcept;
  /// Writes down the shape's time so far, and that one of its calls has just ended.
  void update(const dispatch::Shape& shape) noexcept;
  void finish() noexcept;

private:
  struct Record {
    Capture capture;
    dispatch::Contract contract;
    std::string stem; ///< The path of its files, without their endings.
    double work = 0;  ///< The saved call's, in the unit of `Shape::watchedWork`.
    /// After a failure, saving is tried again once the shape's time has doubled to this.
    double nextTryNs = 0;
  };

  template <class Work> void exclusively(const Work& work) noexcept;
  void describe(Record& record, dispatch::Shape& shape, const protocol::Word* frame);
  void save(Record& record, const protocol::Word* frame, double heatNs);
  bool makeRoom(std::uint64_t bytes, double heatNs);
  void write(Record& record, const dispatch::Shape& shape) const;

  std::filesystem::path directory_;
  engine::Config config_;
  dispatch::Arena& arena_;
  jit::WorkerClient worker_;
  std::string cpu_;
  pid_t process_ = getpid();
  std::mutex mutex_; ///< Guards the worker, the clock and the records.
  RunClock clock_;
  std::map<dispatch::Shape*, Record, std::less<>> records_;
};

} // namespace loopswap::capture
