// Programs on which a careless loop optimizer goes wrong, or misses what it should find.
#include "tests/programs/program.h"

#include <gmock/gmock.h>

#include <algorithm>

namespace loopswap::test {
namespace {

using Trap = std::tuple<std::string, std::string>;
using Traps = testing::TestWithParam<Trap>;

std::vector<std::string> allTraps() {
  std::vector<std::string> names;
  for (const auto& file :
       std::filesystem::directory_iterator(sourceTree() / "tests/programs/traps"))
    names.push_back(file.path().filename());
  std::ranges::sort(names);
  return names;
}

std::string flagsFor(const std::string& name, const std::string& target) {
  std::string flags = target == "native" ? "-O3 -march=native" : "-O3";
  if (name.starts_with("openmp_")) flags += " -fopenmp";
  if (name.ends_with(".f90")) flags += " -ffp-contract=off";
  return flags;
}

Traced total(const std::map<int, Traced>& regions) {
  Traced sum;
  for (const auto& [line, region] : regions) {
    sum.variantCalls += region.variantCalls;
    sum.vectorCalls += region.vectorCalls;
    sum.refusals += region.refusals;
  }
  return sum;
}

TEST_P(Traps, PrintWhatThePlainBuildPrints) {
  const auto& [name, target] = GetParam();
  const Program program("traps/" + name, "kernel", flagsFor(name, target));
  // Whether a variant is ready before so short a program ends is a matter of timing.
  program.expectPlainOutput("LOOPSWAP_MODE=adapt");
  const Traced stress = total(program.expectPlainOutputIn("stress"));
  if (name.starts_with("math_call_writes_")) {
    // A region cannot hold a call that stores, so both loops must stay as compiled, and say why.
    const std::map<int, Listed> loops = program.listing();
    EXPECT_EQ(loops.size(), 2U);
    for (const auto& [line, loop] : loops) EXPECT_THAT(loop.reasons, testing::HasSubstr("modf"));
    return;
  }
  EXPECT_GT(stress.variantCalls, 0) << stress.refusals;
  if (name.starts_with("missed_")) {
    EXPECT_GT(stress.vectorCalls, 0);
  }
}

INSTANTIATE_TEST_SUITE_P(All, Traps,
                         testing::Combine(testing::ValuesIn(allTraps()),
                                          testing::Values("baseline", "native")),
                         [](const testing::TestParamInfo<Trap>& trap) {
                           const std::filesystem::path file = std::get<0>(trap.param);
                           return file.stem().string() + "_" + std::get<1>(trap.param);
                         });

} // namespace
} // namespace loopswap::test
