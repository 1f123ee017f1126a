// Programs on which a careless loop optimizer goes wrong, or misses what it should find.
#include "tests/programs/program.h"

#include <gmock/gmock.h>

#include <algorithm>

namespace loopswap::test {
namespace {

using Trap = std::tuple<std::string, std::string>;
using Traps = testing::TestWithParam<Trap>;

/// The traps in which the search may find no variant to run, with what the report must then say.
/// Stress mode runs variants of these too.
const std::map<std::string, std::string> reasonsForNoVariant{
    // The run and its first nest are refused, and calls of the other two are too short to repay
    // dispatch.
    {"stale_value_leads_to_null.c", "the loop writes over a size or pointer that it uses"}};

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
  if (name.ends_with(".f90")) flags += " -ffp-contract=off -Wl,--wrap=_FortranAProgramEndStatement";
  return flags + " -Wl,--wrap=main '" REPEAT_MAIN "'";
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

/// Repeats the program until the search has run a variant, and the plain build as many times.
Traced expectPlainOutputWhileSearching(const Program& program) {
  // With this budget the worker runs even if no processor is idle.
  const std::string output =
      program.check("ROUNDS=until-variant LOOPSWAP_MODE=adapt LOOPSWAP_BUDGET=100 "
                    "LOOPSWAP_COUNTERS=off LOOPSWAP_TRACE=adapt.trace ./marked");
  const std::string rounds = program.read("rounds");
  // GoogleTest would take too long to print the difference of two long texts.
  EXPECT_TRUE(output == program.check("ROUNDS=" + rounds + " ./plain"))
      << "the output differs within " << rounds << " rounds";
  return total(regionsIn(program.read("adapt.trace")));
}

TEST_P(Traps, PrintWhatThePlainBuildPrints) {
  const auto& [name, target] = GetParam();
  const Program program("traps/" + name, "kernel", flagsFor(name, target));
  const Traced stress = total(program.expectPlainOutputIn("stress"));
  // The search below would wait in vain for a variant.
  ASSERT_GT(stress.variantCalls, 0) << stress.refusals;
  if (name.starts_with("missed_")) {
    EXPECT_GT(stress.vectorCalls, 0);
  }
  const Traced adapt = expectPlainOutputWhileSearching(program);
  if (adapt.variantCalls > 0) return;
  const std::string report = program.check(R"("$BUILD/tools/cli/loopswap" report adapt.trace)");
  ASSERT_TRUE(reasonsForNoVariant.contains(name)) << "no variant ran\n" << report;
  EXPECT_THAT(report, testing::HasSubstr(reasonsForNoVariant.at(name)));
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
