// The runtime times only the regions that get hot. To account for the rest of a run, `loopswap run`
// samples the program from outside, with the kernel's task clock. Nothing is added to the program,
// and it gets no signal.
//
// `Sampler` collects stacks and memory mappings while the program runs. Afterwards
// `SampleAttributor` unwinds each stack, and finds its loop from the debug information and the
// plugin's loop table, which `ObjectFile` reads, or from the `VariantMap`. `addUpSamples` gives
// each place its time, and `appendProfiles` adds the result to the trace.
#pragma once

#include "tools/profile/thread_states.h"

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <thread>
#include <vector>

namespace loopswap::profile {

/// Those that unwinding needs, in the order of the kernel's records.
struct Registers {
  std::uint64_t framePointer = 0;
  std::uint64_t stackPointer = 0;
  std::uint64_t address = 0;
};

struct StackSample {
  std::uint32_t process = 0;
  std::uint32_t thread = 0;
  std::uint64_t time = 0;
  /// The thread was in the operating system. The registers are still the program's.
  bool inSystem = false;
  Registers registers;
  std::vector<std::uint64_t> stack; ///< From the stack pointer up.
  /// Of its process, at that moment. See ThreadStates.
  std::size_t awakeThreads = 1;
  std::size_t preemptedThreads = 0;
  double preemptedNs = 0;
  /// It counts the samples of its thread.
  std::size_t number = 0;
};

/// Of executable memory.
struct Mapping {
  std::uint64_t time = 0;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t fileOffset = 0;
  std::string path;
};

struct Recording {
  /// Why there are no samples, or empty.
  std::string failure;
  /// The processor time that one sample stands for.
  double periodNs = 0;
  std::vector<StackSample> samples;
  std::map<std::uint32_t, std::vector<Mapping>> mappings; ///< By process.
  std::map<std::uint32_t, std::uint32_t> parents;
  /// The Unix time, in nanoseconds, at which the clock of the samples read 0.
  std::int64_t originUnixNs = 0;
};

/// Samples each program that this thread starts from now on, with its threads and children.
class Sampler {
public:
  Sampler();
  ~Sampler();
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;

  Recording finish();

private:
  /// Returns 0, or the error.
  int openEvents(bool withSystem);
  void closeEvents();
  /// Reads the records from before that time, in order.
  void drain(std::uint64_t until);
  void read(std::span<const std::uint64_t> record);
  void addSample(std::span<const std::uint64_t> record, bool inSystem);
  /// `ids` holds those of the process and the thread, as records do.
  void setState(std::uint64_t ids, ThreadState state, std::uint64_t time);
  [[nodiscard]] bool isOurs(std::uint64_t ids) const;

  /// The kernel's buffer for each processor.
  std::vector<void*> buffers_;
  /// Records by their time, since each buffer is in order only by itself.
  std::multimap<std::uint64_t, std::vector<std::uint64_t>> unread_;
  Recording recording_;
  /// The ids of tuning threads and of workers, whose time is not the program's.
  std::set<std::uint32_t> ours_;
  std::map<std::uint32_t, ThreadStates> statesByProcess_;
  /// Every stride-th sample of a thread is kept, and the stride doubles when there are too many.
  std::map<std::uint32_t, std::size_t> seenByThread_;
  std::size_t stride_ = 1;
  std::jthread reader_;
};

} // namespace loopswap::profile
