// Hardware cache counters, which the runtime reads around timed calls to check the cache model.
//
// The events are chosen once, off the application's path. event_table.h lists, for each processor,
// the formulas that give a level's misses, and `chooseEvents` keeps those that are seen to count.
// Each thread then opens its own `EventGroup` at its first reading, and the helper threads of a
// parallel loop add their counts to the caller's `Team`. Many machines have no counters, so a
// failure gives a reason and a remedy rather than an error. All system calls go through
// `PerfSystem`, which tests replace.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace loopswap::counters {

/// A larger group may never be scheduled, since the NMI watchdog holds a counter.
inline constexpr std::size_t maxEvents = 5;

enum class Prefetches : std::uint8_t { Unknown, Included, Excluded };

/// One figure that is reported: an event, or the sum of several.
struct Meter {
  /// "L1", "L2", "L3" or "TLB" if it counts the misses of that level; otherwise empty.
  std::string level;
  /// The libpfm4 names of its events, joined by '+'.
  std::string name;
  Prefetches prefetches = Prefetches::Unknown;
};

struct Availability {
  /// Empty if nothing can be counted.
  std::vector<Meter> meters;
  /// Why nothing, or less than was wanted, can be counted, and what to do about it.
  std::string problem;
  std::string remedy;
};

/// One thread's counters at one moment: eight words, trivially copyable.
struct Reading {
  std::uint64_t group = 0; ///< 0 if nothing was read.
  std::uint64_t enabledNs = 0;
  std::uint64_t runningNs = 0;
  std::array<std::uint64_t, maxEvents> values{};
};

/// In the order of `Availability::meters`.
using Counts = std::array<double, maxEvents>;

struct PerfSystem;
/// A thread between `begin` and `end`, and those that help it.
struct Team;

/// A process's choice of events, and one perf_event group for each thread that reads them.
/// Every method may be called from any thread, and leaves errno as it was.
class Counters {
public:
  /// Opens and loads nothing. `events` is a comma-separated list of libpfm4 names, each with an
  /// optional level, as "L1=L1D:REPLACEMENT,INSTRUCTIONS"; empty for this CPU's cache misses.
  explicit Counters(std::string events = {});
  Counters(std::string events, PerfSystem system);
  /// No thread may be reading.
  ~Counters();

  /// The first call chooses the events and tries them: a few system calls without a PMU, and some
  /// milliseconds with one. Make it off the application's path.
  const Availability& availability();

  /// Two system calls; a thread's first also opens its group, as does the first after a fork. Reads
  /// nothing until `availability` has returned. It takes no lock and allocates nothing.
  Reading read() noexcept;

  /// What a thread did between two of its readings, scaled up if the kernel multiplexed the group.
  /// Nothing if that was not measured.
  [[nodiscard]] std::optional<Counts> between(const Reading& before,
                                              const Reading& after) const noexcept;

  /// As `read`, but other threads may then `join` this one until it calls `end`.
  Reading begin() noexcept;
  /// The calling thread's; null unless it is between `begin` and `end`.
  [[nodiscard]] Team* team() noexcept;
  /// Counts the calling thread for the team from now on. Only its first time costs a `read`.
  void join(Team& team) noexcept;
  /// What the calling thread's team did since `begin`; nothing if one of them was not measured.
  /// The helpers' work must be over. Their groups are read from here, outside the call's time.
  std::optional<Counts> end(const Reading& begun) noexcept;

private:
  struct State;
  std::unique_ptr<State> state_;
};

} // namespace loopswap::counters
