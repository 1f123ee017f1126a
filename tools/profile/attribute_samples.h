// From stacks to the loops and functions whose time they stand for.
#pragma once

#include "tools/profile/object_file.h"
#include "tools/report/trace.h"

namespace loopswap::profile {

class SampleAttributor {
public:
  /// The recording must outlive it.
  explicit SampleAttributor(const Recording& recording) : recording_(recording) {}

  /// Whether the process had code with a loop table. Without one, samples cannot be placed.
  bool knowsLoopsOf(std::uint32_t process);

  /// A sample counts for each hot region that it is in. Failing that, it counts for the nearest
  /// caller that has loops: for its loop around the call, or else for that function. Threads that
  /// run side by side share the time, as they do in the trace.
  std::vector<report::SampledPlace> placesOf(const report::TracedRun& trace);

private:
  struct Frame {
    ObjectFile* file = nullptr;
    std::uint64_t address = 0; ///< 0 if the code is in no file that can be read.
  };
  using Frames = std::vector<Frame>; ///< The innermost first.

  ObjectFile& fileAt(const std::string& path);
  [[nodiscard]] const Mapping* mappingAt(std::uint64_t address, const StackSample& sample) const;
  Frames unwind(Registers registers, const StackSample& sample);
  Frames framesOf(const StackSample& sample);

  static Spans regionsIn(const Frames& frames);
  static report::SampledPlace nearestPlaceIn(const Frames& frames);
  static std::string functionAt(const Frame& frame);
  static std::string calleeOf(std::span<const Frame> below);

  const Recording& recording_;
  std::map<std::string, ObjectFile> files_;
};

} // namespace loopswap::profile
