#include "tools/profile/sampler.h"

#include "runtime/support/signals_blocked.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <cstring>
#include <mutex>

namespace loopswap::profile {
namespace {

/// It is prime, so that it keeps in step with no timer of the program's.
constexpr std::uint64_t periodNs = 2'499'997;
constexpr std::uint32_t stackBytes = 8192;
/// These take 64 MB. Half as many still give each share to within two points.
constexpr std::size_t mostSamples = 8192;
/// A buffer holds the samples of 75 ms.
constexpr std::size_t pageBytes = 4096;
constexpr std::size_t bufferBytes = 64 * pageBytes;
constexpr auto drainInterval = std::chrono::milliseconds(20);
/// By then, a record is in its buffer.
constexpr std::uint64_t settlingNs = 5'000'000;

/// The frame pointer, the stack pointer and the instruction pointer.
#ifdef __x86_64__
constexpr std::uint64_t registerMask = 0b111U << 6;
#else
constexpr std::uint64_t registerMask = 0;
#endif

std::uint32_t lowHalf(std::uint64_t word) { return static_cast<std::uint32_t>(word); }
std::uint32_t highHalf(std::uint64_t word) { return static_cast<std::uint32_t>(word >> 32); }

template <typename Clock> std::int64_t nowNs() {
  return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
}

/// perf_event_open(2) gives the layouts. Each record but a sample ends with its time.
std::uint64_t timeOf(std::span<const std::uint64_t> record) {
  const bool isSample = std::bit_cast<perf_event_header>(record[0]).type == PERF_RECORD_SAMPLE;
  return isSample ? record[2] : record.back();
}

ThreadState stateAfterSwitch(const perf_event_header& header) {
  if ((header.misc & PERF_RECORD_MISC_SWITCH_OUT) == 0) return ThreadState::Running;
  return (header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0 ? ThreadState::Preempted
                                                                  : ThreadState::Asleep;
}

std::string textAt(std::span<const std::uint64_t> words) {
  const auto* text = reinterpret_cast<const char*>(words.data());
  return {text, strnlen(text, words.size_bytes())};
}

std::string explain(int error) {
  if (error != EACCES && error != EPERM)
    return std::string("perf_event_open failed: ") + std::strerror(error);
  return "sampling is not permitted here; it needs kernel.perf_event_paranoid at 2 or less, and "
         "in a container the right to call perf_event_open";
}

} // namespace

Sampler::Sampler() {
  recording_.originUnixNs = nowNs<std::chrono::system_clock>() - nowNs<std::chrono::steady_clock>();
  if (registerMask == 0) {
    recording_.failure = "sampling works only on x86-64";
    return;
  }
  // Most users may sample only their own code.
  int error = openEvents(true);
  if (error != 0) error = openEvents(false);
  if (error != 0) {
    recording_.failure = explain(error);
    return;
  }
  // The main thread passes signals on to the program, so this one must take none.
  const SignalsBlocked blocked;
  reader_ = std::jthread([this](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any stopped;
    while (!stopped.wait_for(lock, stop, drainInterval, [&] { return stop.stop_requested(); }))
      drain(nowNs<std::chrono::steady_clock>() - settlingNs);
  });
}

Sampler::~Sampler() {
  reader_ = {};
  closeEvents();
}

Recording Sampler::finish() {
  reader_ = {};
  drain(UINT64_MAX);
  closeEvents();
  recording_.periodNs = static_cast<double>(periodNs * stride_);
  return std::move(recording_);
}

// An event that children inherit can have a buffer only if it is bound to one processor.
int Sampler::openEvents(bool withSystem) {
  perf_event_attr event{.type = PERF_TYPE_SOFTWARE, .size = sizeof event};
  event.config = PERF_COUNT_SW_TASK_CLOCK;
  event.sample_period = periodNs;
  event.sample_type =
      PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  event.sample_regs_user = registerMask;
  event.sample_stack_user = stackBytes;
  event.disabled = event.inherit = event.enable_on_exec = 1;
  event.mmap = event.comm = event.task = event.sample_id_all = event.exclude_hv = 1;
  event.context_switch = event.use_clockid = 1;
  event.clockid = CLOCK_MONOTONIC;
  event.exclude_kernel = withSystem ? 0 : 1;
  for (long processor = 0; processor < sysconf(_SC_NPROCESSORS_CONF); ++processor) {
    const int descriptor = static_cast<int>(
        syscall(SYS_perf_event_open, &event, 0, processor, -1, PERF_FLAG_FD_CLOEXEC));
    if (descriptor < 0 && errno == ENODEV) continue; // The processor is offline.
    void* buffer = descriptor < 0 ? MAP_FAILED
                                  : mmap(nullptr, pageBytes + bufferBytes, PROT_READ | PROT_WRITE,
                                         MAP_SHARED, descriptor, 0);
    const int error = errno;
    // The mapping keeps the event alive.
    if (descriptor >= 0) close(descriptor);
    if (buffer == MAP_FAILED) {
      closeEvents();
      return error;
    }
    buffers_.push_back(buffer);
  }
  return buffers_.empty() ? ENODEV : 0;
}

void Sampler::closeEvents() {
  for (void* buffer : buffers_) munmap(buffer, pageBytes + bufferBytes);
  buffers_.clear();
}

void Sampler::drain(std::uint64_t until) {
  constexpr std::size_t wordBytes = sizeof(std::uint64_t);
  std::vector<std::uint64_t> record;
  for (void* buffer : buffers_) {
    auto& control = *static_cast<perf_event_mmap_page*>(buffer);
    const auto* ring = static_cast<const std::uint64_t*>(buffer) + pageBytes / wordBytes;
    const auto wordAt = [&](std::uint64_t byte) { return ring[byte % bufferBytes / wordBytes]; };
    const std::uint64_t head = std::atomic_ref(control.data_head).load(std::memory_order_acquire);
    for (std::uint64_t tail = control.data_tail; tail < head; tail += record.size() * wordBytes) {
      record.resize(std::bit_cast<perf_event_header>(wordAt(tail)).size / wordBytes);
      if (record.empty()) break;
      for (std::size_t i = 0; i < record.size(); ++i) record[i] = wordAt(tail + i * wordBytes);
      if (record.size() >= 3) unread_.emplace(timeOf(record), record);
    }
    std::atomic_ref(control.data_tail).store(head, std::memory_order_release);
  }
  while (!unread_.empty() && unread_.begin()->first < until)
    read(unread_.extract(unread_.begin()).mapped());
}

void Sampler::read(std::span<const std::uint64_t> record) {
  const auto header = std::bit_cast<perf_event_header>(record[0]);
  const std::uint32_t process = lowHalf(record[1]);
  if (header.type == PERF_RECORD_SAMPLE) {
    addSample(record, (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL);
  } else if (header.type == PERF_RECORD_SWITCH) {
    setState(record[1], stateAfterSwitch(header), timeOf(record));
  } else if (header.type == PERF_RECORD_EXIT) {
    setState(record[record.size() - 2], ThreadState::Asleep, timeOf(record));
    seenByThread_.erase(lowHalf(record[2]));
  } else if (header.type == PERF_RECORD_MMAP && record.size() > 5) {
    recording_.mappings[process].push_back(
        {record.back(), record[2], record[2] + record[3], record[4], textAt(record.subspan(5))});
  } else if (header.type == PERF_RECORD_FORK && process != highHalf(record[1])) {
    recording_.parents[process] = highHalf(record[1]);
  } else if (header.type == PERF_RECORD_COMM) {
    const std::string name = textAt(record.subspan(2));
    if (name != "loopswap" && name != "loopswap-worker") return;
    setState(record[1], ThreadState::Asleep, timeOf(record));
    ours_.insert(highHalf(record[1]));
  }
}

bool Sampler::isOurs(std::uint64_t ids) const {
  return ours_.contains(lowHalf(ids)) || ours_.contains(highHalf(ids));
}

void Sampler::setState(std::uint64_t ids, ThreadState state, std::uint64_t time) {
  if (!isOurs(ids)) statesByProcess_[lowHalf(ids)].set(highHalf(ids), state, time);
}

void Sampler::addSample(std::span<const std::uint64_t> record, bool inSystem) {
  // The words are the header, the ids, the time, the ABI, the registers, the stack's size, the
  // stack, and how much of that is filled.
  constexpr std::size_t stackStart = 8;
  if (record.size() <= stackStart || record[3] != PERF_SAMPLE_REGS_ABI_64 || isOurs(record[1]))
    return;
  const std::uint32_t process = lowHalf(record[1]), thread = highHalf(record[1]);
  // This also mends the state if a full buffer has lost a switch.
  setState(record[1], ThreadState::Running, timeOf(record));
  // If all threads counted from 0, each of many brief ones would keep its first sample.
  const std::size_t number = seenByThread_.try_emplace(thread, thread).first->second++;
  if (number % stride_ != 0) return;
  const ThreadStates& states = statesByProcess_[process];
  const auto stack = record.subspan(
      stackStart, std::min(record.back() / sizeof record[0], record.size() - stackStart - 1));
  std::vector<StackSample>& samples = recording_.samples;
  samples.push_back({process, thread, timeOf(record), inSystem,
                     Registers{record[4], record[5], record[6]},
                     std::vector(stack.begin(), stack.end()), states.awakeCount(),
                     states.preemptedCount(), states.preemptedNs(), number});
  if (samples.size() <= mostSamples) return;
  stride_ *= 2;
  std::erase_if(samples, [&](const StackSample& each) { return each.number % stride_ != 0; });
}

} // namespace loopswap::profile
