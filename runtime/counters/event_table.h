// Which events count the misses of each cache level on each CPU.
#pragma once

#include "runtime/counters/counters.h"

namespace loopswap::counters {

enum class Vendor : std::uint8_t { Other, Intel, Amd, Arm };

struct Cpu {
  Vendor vendor = Vendor::Other;
  unsigned family = 0;
  unsigned model = 0;
  /// It has two kinds of core, and a group counts on only one.
  bool hybrid = false;
};

/// The fields of a perf_event_attr that say what to count.
struct Encoding {
  std::uint32_t type = 0;
  std::uint64_t config = 0;
  std::uint64_t config1 = 0;
  std::uint64_t config2 = 0;
  bool operator==(const Encoding&) const = default;
};

struct Encoded {
  std::optional<Encoding> encoding;
  std::string problem; ///< If there is none.
};

struct PmuEvent {
  std::string name;
  /// Stands in if libpfm4 is missing or does not know this CPU.
  Encoding encoding;
};

/// One way to count a level's misses: the sum of its events.
struct EventFormula {
  std::string level;
  Prefetches prefetches = Prefetches::Unknown;
  std::vector<PmuEvent> events;
};

/// The best formula of each level comes before its others, and the kernel's generic events last.
std::vector<EventFormula> formulasFor(const Cpu& cpu);

/// An event that every PMU has.
Encoding instructionsEvent();

} // namespace loopswap::counters
