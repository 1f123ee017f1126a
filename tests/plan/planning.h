// Trees, machines and short ways to ask the planner.
#pragma once

#include "passes/plan/planner.h"
#include "tests/support/workbench.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

namespace loopswap::test {

inline Machine
machineWith(std::vector<std::int64_t> vectorBytes, std::int64_t registers,
            const std::string& caches = "L1=32K/8/64,L2=512K/8/64,L3=32M/16/64,TLB=8M/8/4K") {
  return {{.vectorBytes = std::move(vectorBytes), .vectorRegisters = registers},
          parseCaches(caches)};
}

inline Machine avx2() { return machineWith({32, 16}, 16); }

inline std::string squareArrays(const std::string& names, int size) {
  std::string text;
  for (std::size_t input = 0; input < names.size(); ++input)
    text += fmt::format("array {} f64 memory input {} strides [{}, 8]\n", names[input], input,
                        8 * size);
  return text;
}

inline std::string product(int size) {
  return squareArrays("abc", size) + fmt::format(R"(array s f64 local
    for i in 0 .. {0} {{ for j in 0 .. {0} {{
      s[i][j] = 0.0
      for k in 0 .. {0} {{ s[i][j] = fma(a[i][k], b[k][j], s[i][j]) }}
      c[i][j] = s[i][j]
    }} }})",
                                                 size - 1);
}

inline std::vector<std::string>
proposals(Planner& planner, const std::vector<protocol::Measurement>& measured, std::size_t limit) {
  std::vector<std::string> schedules;
  for (const protocol::Candidate& candidate :
       planner.propose(measured, {.limit = limit, .seconds = HUGE_VAL}).candidates)
    schedules.push_back(candidate.schedule);
  return schedules;
}

inline std::string firstProposal(const Workbench& bench, const Machine& machine = avx2()) {
  Planner planner(bench.prepared().tree, bench.prepared().dependences, machine);
  return proposals(planner, {}, 1).at(0);
}

/// The first proposal, which must also give the right bytes.
inline std::string checkedProposal(const std::string& treeText, const Machine& machine = avx2()) {
  const Workbench bench(treeText);
  std::string schedule = firstProposal(bench, machine);
  EXPECT_TRUE(bench.runsAlike(bench.apply(schedule))) << schedule;
  return schedule;
}

} // namespace loopswap::test
