// Each program in constructs/ has many kernels, and says in comments what must become of each loop:
//
//   expect: stays TEXT     The plugin leaves the loop in the host, and its reason contains TEXT.
//   expect: region WORD... The loop is a region, and both its copy and its variants run. Words:
//     NAME=ROLE            It has this input.
//     no:NAME              It has no input of this name; `no:size`, none of that role.
//     vectorized           A variant with vectors runs.
//     sometimes-original   On some calls the copy may not run; otherwise it runs on all.
//     overwrites-size      Some calls are refused for that reason.
//     always-leaves        Some are refused because a flag leads to a side exit.
//     tests-own-store      All are refused, since a side exit depends on the nest's stores.
//                          Without one of these three words, no call is refused.
#include "tests/programs/program.h"

#include <gmock/gmock.h>

#include <set>

namespace loopswap::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

struct Expectation {
  int line = 0;
  std::string reason; ///< Empty for a region.
  std::set<std::string> words;
};

std::vector<Expectation> expectationsOf(const std::string& file) {
  std::istringstream source(readFile(sourceTree() / "tests/programs" / file));
  std::vector<Expectation> all;
  int line = 0;
  for (std::string text; std::getline(source, text);) {
    ++line;
    const std::string marker = " expect: ";
    if (text.find(marker) == std::string::npos) continue;
    std::istringstream rest(text.substr(text.find(marker) + marker.size()));
    Expectation& expectation = all.emplace_back(Expectation{.line = line});
    std::string kind;
    rest >> kind >> std::ws;
    if (kind == "stays") std::getline(rest, expectation.reason);
    for (std::string word; rest >> word;) expectation.words.insert(word);
  }
  return all;
}

void expectListing(const Expectation& expectation, const Listed& listed) {
  EXPECT_EQ(listed.region, expectation.reason.empty()) << listed.reasons;
  EXPECT_THAT(listed.reasons, HasSubstr(expectation.reason));
  for (const std::string& word : expectation.words) {
    const std::size_t equals = word.find('=');
    if (word.starts_with("no:")) {
      for (const auto& [name, role] : listed.roles)
        EXPECT_TRUE(name != word.substr(3) && role != word.substr(3)) << word << ": " << name;
    } else if (equals != std::string::npos) {
      EXPECT_THAT(listed.roles,
                  Contains(testing::Pair(word.substr(0, equals), word.substr(equals + 1))));
    }
  }
}

struct Build {
  std::string name;
  std::string file;
  std::string flags;
};

void PrintTo(const Build& build, std::ostream* out) { *out << build.file << ' ' << build.flags; }

class Constructs : public testing::TestWithParam<Build> {
protected:
  template <typename Check> void forEachExpectation(const Check& check) const {
    const std::vector<Expectation> expectations = expectationsOf(file_);
    ASSERT_FALSE(expectations.empty());
    for (const Expectation& expectation : expectations) {
      SCOPED_TRACE(file_ + ":" + std::to_string(expectation.line));
      check(expectation);
    }
  }

  [[nodiscard]] const Program& program() const { return program_; }

private:
  std::string file_ = "constructs/" + GetParam().file;
  Program program_{file_, "k_*", GetParam().flags};
};

using Copies = Constructs;
using Variants = Constructs;

TEST_P(Copies, AreEmbeddedAndComputeWhatThePlainBuildDoes) {
  program().expectPlainOutput("COPY_RUNNER_LOG=log LD_PRELOAD='" COPY_RUNNER "'");
  std::map<int, std::pair<long, long>> runs;
  std::istringstream log(program().read("log"));
  double work = 0;
  for (long line = 0, copies = 0, originals = 0; log >> line >> copies >> originals >> work;)
    runs[line] = {copies, originals};
  std::map<int, Listed> listing = program().listing();
  forEachExpectation([&](const Expectation& expectation) {
    expectListing(expectation, listing[expectation.line]);
    const auto [copies, originals] = runs[expectation.line];
    EXPECT_EQ(copies > 0, expectation.reason.empty());
    EXPECT_EQ(originals > 0, expectation.words.contains("sometimes-original"));
  });
}

void expectToPassVerification(const Program& program) {
  const Outcome outcome = program.run("LOOPSWAP_MODE=verify LOOPSWAP_SCHEDULE=original "
                                      "LOOPSWAP_TRACE=t LOOPSWAP_COUNTERS=off ./marked");
  EXPECT_EQ(outcome.output, program.check("./plain"));
  EXPECT_THAT(outcome.errors, Not(HasSubstr("other results")));
  EXPECT_THAT(program.read("t"), testing::ContainsRegex("against the original: [1-9]"));
}

TEST_P(Variants, ComputeWhatThePlainBuildDoes) {
  expectToPassVerification(program());
  std::map<int, Traced> trace = program().expectPlainOutputIn("stress");
  forEachExpectation([&](const Expectation& expectation) {
    const Traced& region = trace[expectation.line];
    const bool testsOwnStore = expectation.words.contains("tests-own-store");
    EXPECT_EQ(region.variantCalls > 0, expectation.reason.empty() && !testsOwnStore);
    if (expectation.words.contains("overwrites-size"))
      EXPECT_THAT(region.refusals, HasSubstr("writes over a size"));
    else if (expectation.words.contains("always-leaves"))
      EXPECT_THAT(region.refusals, HasSubstr("every call takes the side exit"));
    else if (testsOwnStore)
      EXPECT_THAT(region.refusals, HasSubstr("may read what line"));
    else
      EXPECT_EQ(region.refusals, "");
    if (expectation.words.contains("vectorized")) {
      EXPECT_GT(region.vectorCalls, 0);
    }
  });
}

// Whether the planner proposes this depends on the machine, so it is pinned.
TEST(SharedLoop, CanBeInterchangedWithinEachThreadsBounds) {
  const Program program("constructs/openmp.c", "k_columns_by_thread",
                        "-O3 -march=native -fopenmp -Wno-pass-failed");
  program.expectPlainOutput(
      "LOOPSWAP_SCHEDULE='interchange(omp_iv, i)' LOOPSWAP_TRACE=t LOOPSWAP_COUNTERS=off");
  const std::map<int, Traced> regions = regionsIn(program.read("t"));
  ASSERT_EQ(regions.size(), 1);
  EXPECT_GT(regions.begin()->second.interchangedCalls, 0);
}

std::vector<Build> buildsWith(const std::string& flags) {
  return {{"ControlFlow", "control_flow.c", flags},
          {"Memory", "memory.c", flags},
          {"Indirect", "indirect.c", flags},
          {"Helpers", "helpers.c", flags},
          {"SideExits", "side_exits.c", flags},
          {"Arithmetic", "arithmetic.c", flags},
          {"LibraryCalls", "library_calls.c", flags},
          {"OpenMp", "openmp.c", flags + " -fopenmp -Wno-pass-failed"},
          {"Cxx", "classes.cc", flags + " -std=c++20"},
          {"Fortran", "arrays.f90", flags + " -fopenmp -ffp-contract=off"}};
}

std::string nameOf(const testing::TestParamInfo<Build>& build) { return build.param.name; }

INSTANTIATE_TEST_SUITE_P(Optimized, Copies, testing::ValuesIn(buildsWith("-O2 -g")), nameOf);
INSTANTIATE_TEST_SUITE_P(Unoptimized, Copies, testing::ValuesIn(buildsWith("-O0")), nameOf);
INSTANTIATE_TEST_SUITE_P(Native, Variants, testing::ValuesIn(buildsWith("-O3 -march=native")),
                         nameOf);
// Unless it optimizes, flang calls its library for `maxval` and the like.
INSTANTIATE_TEST_SUITE_P(Intrinsics, Variants,
                         testing::Values(Build{"Extremes", "extremes.f90",
                                               "-O3 -march=native -ffp-contract=off"}),
                         nameOf);

} // namespace
} // namespace loopswap::test
