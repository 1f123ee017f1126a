// From stacks to the loops and functions whose time they stand for.
#pragma once

#include "tools/profile/add_up_samples.h"
#include "tools/profile/object_file.h"

namespace loopswap::profile {

class SampleAttributor {
public:
  /// The recording must outlive it.
  explicit SampleAttributor(const Recording& recording) : recording_(recording) {}

  /// Whether the process had code with a loop table. Without one, samples cannot be placed.
  bool knowsLoopsOf(std::uint32_t process);

  /// A sample counts for each hot region that it is in and that reports show. Failing that, it
  /// counts for the nearest caller that has loops: for its loop around the call, or else for that
  /// function.
  ProcessProfile profileOf(const report::TracedRun& trace);

private:
  struct Frame {
    ObjectFile* file = nullptr;
    std::uint64_t address = 0; ///< 0 if the code is in no file that can be read.
  };
  using Frames = std::vector<Frame>; ///< The innermost first.
  struct Stack {
    Frames frames;
    std::uint64_t lastAddress = 0; ///< Where unwinding ended, in the memory of the process.
  };

  using PlaceKeys = std::set<report::SampledPlace::Key>;

  /// Those between the start and the end of its trace.
  [[nodiscard]] std::vector<const StackSample*>
  samplesOf(const report::TracedProcess& process) const;
  ObjectFile& fileAt(const std::string& path);
  /// Its own come first, and then those of its ancestors.
  [[nodiscard]] std::vector<std::span<const Mapping>> mappingsOf(std::uint32_t process) const;
  [[nodiscard]] const Mapping* mappingAt(std::uint64_t address, const StackSample& sample) const;
  Stack unwind(const StackSample& sample);

  static Spans regionsIn(const Frames& frames);
  static bool waitsForThreads(const Frames& frames);
  static std::vector<report::SampledPlace> placesIn(const Frames& frames, const PlaceKeys& hot);
  static report::SampledPlace nearestPlaceIn(const Frames& frames);
  static std::string functionAt(const Frame& frame);
  static std::string calleeOf(std::span<const Frame> below);

  const Recording& recording_;
  std::map<std::string, ObjectFile> files_;
};

} // namespace loopswap::profile
