// Captures carry calls from an application to `loopswap tune`, which replays them in another
// process. Under that command the recorder (recorder.h) takes the engine's place: it runs and times
// the original, and hands a call of each hot shape to the process's CaptureSet. That asks the
// worker for the shape's guard, and saves the pages that the call reaches (copy_memory.h). The
// tuner makes a snapshot (runtime/snapshot) of those pages.
//
// A capture is two files, which last only as long as the command. STEM.call holds the Capture
// below, and STEM.data holds the bytes of its extents, one after another.
#pragma once

#include "runtime/snapshot/reach.h"
#include "runtime/store/entry.h"

#include <filesystem>

namespace loopswap::capture {

/// The end of each of a shape's first calls is noted, up to this many.
inline constexpr std::uint64_t fewCalls = 4;

struct Capture {
  /// The shape's entry for the store, without a winner or measurements.
  store::Entry entry;
  /// The call's inputs. Those in the entry leave out the application's data.
  std::vector<protocol::Word> inputs;
  std::uint32_t outputCount = 0;
  /// The call's std::fenv_t, which says whether denormals are flushed; empty for the default.
  protocol::Bytes floatEnvironment;
  /// Whole pages, in order and apart.
  std::vector<dispatch::Extent> extents;
  /// Why the call was not saved, or empty.
  std::string problem;

  /// The path of the executable.
  std::string program;
  /// The original's calls in the application, and their time.
  std::uint64_t calls = 0;
  double totalNs = 0;
  /// What a call with the saved call's amount of work takes there, or 0 if that is unknown.
  double typicalNs = 0;
  /// The time that all of the process's hot shapes had taken when its last call ended. With more
  /// than `fewCalls` calls, this may be the end of an earlier one.
  double lastSeenNs = 0;
  /// The hash of the region whose time includes this shape's, or empty.
  std::string outerRegion;
  /// How long the process had run when this was written, less the time that saving calls took. With
  /// several busy threads it is their sum, as `totalNs` is.
  double runNs = 0;
};

/// The time that these shapes took, in which that of an inner region counts once.
double timeInAll(const std::vector<const Capture*>& captures);

/// These throw std::runtime_error.
void writeCapture(const std::filesystem::path& file, const Capture& capture);
Capture readCapture(const std::filesystem::path& file);

/// The limit on captured data is a fifth of the memory, since the search holds three copies of a
/// call's data, and the files may themselves be in memory.
std::uint64_t mostBytes();

/// The whole pages around the extents, in order and apart.
std::vector<dispatch::Extent> pagesAround(std::vector<dispatch::Extent> extents);
std::uint64_t totalBytes(const std::vector<dispatch::Extent>& extents);
/// What the guard's ranges and its tables of rows cover in this call. It reads no memory.
std::vector<dispatch::Extent> rangesOf(const protocol::Guard& guard, const protocol::Word* frame);
/// The pointers among the inputs whose reach the guard does not know.
std::vector<std::uint32_t> unboundedPointers(const store::Entry& entry);

} // namespace loopswap::capture
