// What the planner of a simulated process proposes.
#pragma once

#include "tests/runtime/simulated_process.h"

#include <algorithm>

namespace loopswap::fixture {

inline const std::vector<Schedule> someFaster{{"original", 4 * millisecond},
                                              {"good", 1 * millisecond},
                                              {.name = "illegal", .ns = 1, .object = ""},
                                              {"awful", 40 * millisecond, millisecond},
                                              {"best", 0.8 * millisecond},
                                              {.name = "twin", .ns = 1, .object = "good"},
                                              {"fair", 2 * millisecond}};

inline std::vector<Schedule> many(double originalNs, double firstNs, double stepNs, int count) {
  std::vector<Schedule> schedules{{"original", originalNs}};
  for (int i = 0; i < count; ++i)
    schedules.push_back({"s" + std::to_string(i), firstNs + i * stepNs});
  return schedules;
}

inline std::size_t countOf(const SimulatedProcess& process, protocol::JobKind kind) {
  return std::ranges::count(process.jobs, kind, &protocol::Job::kind);
}

} // namespace loopswap::fixture
