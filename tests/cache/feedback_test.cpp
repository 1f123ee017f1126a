#include "passes/cache/simulator/simulate_misses.h"
#include "passes/plan/planner.h"
#include "passes/plan/search/make_candidate.h"
#include "passes/transform/apply_schedule.h"
#include "tests/cache/corpus.h"

#include <gmock/gmock.h>

namespace loopswap {
namespace {

using protocol::Verdict;
using testing::Contains;
using testing::Field;

auto step(const std::string& finding, const std::string& response) {
  return Contains(AllOf(Field(&Verdict::finding, finding),
                        Field(&Verdict::response, testing::ContainsRegex(response))));
}

Target fourLanes() { return {.vectorBytes = {32, 16}, .vectorRegisters = 16}; }

/// A search whose readings are injected: no variant is compiled or timed.
class InjectedSearch {
public:
  InjectedSearch(const char* kernel, std::int64_t size, const CacheGeometry& told)
      : instance_(corpus::instantiate(corpus::kernelNamed(kernel), size)),
        dependences_(computeDependences(instance_.unscheduled)),
        machine_{fourLanes(), told, 1, instance_.inputs},
        planner_(instance_.unscheduled, dependences_, machine_) {}

  /// The time and misses that the model gives a schedule on other caches.
  [[nodiscard]] protocol::Measurement on(const CacheGeometry& real, const std::string& text) const {
    const Schedule schedule = parseSchedule(text);
    Machine machine = machine_;
    machine.caches = real;
    const protocol::Candidate truth = makeCandidate(
        applySchedule(instance_.unscheduled, dependences_, schedule), schedule, machine);
    return {text, truth.predictedNs, truth.predictedMisses};
  }

  std::vector<std::string> tell(const std::vector<protocol::Measurement>& readings) {
    measurements.insert(measurements.end(), readings.begin(), readings.end());
    const protocol::Proposal proposal = planner_.propose(measurements, {6});
    steps.insert(steps.end(), proposal.verdicts.begin(), proposal.verdicts.end());
    std::vector<std::string> schedules;
    schedules.reserve(proposal.candidates.size());
    for (const protocol::Candidate& candidate : proposal.candidates)
      schedules.push_back(candidate.schedule);
    return schedules;
  }

  /// The misses that the simulator counts, which owe nothing to the model.
  [[nodiscard]] std::vector<protocol::LevelMisses> simulated(const CacheGeometry& real,
                                                             const std::string& text) const {
    const Tree finished = applySchedule(instance_.unscheduled, dependences_, parseSchedule(text));
    return simulateMisses(finished, real, machine_.inputs).misses;
  }

  /// The best time so far after each of so many trials.
  std::vector<double> run(const CacheGeometry& real, bool seesMisses, std::size_t trials) {
    std::vector<double> best;
    for (auto offers = tell({}); !offers.empty() && best.size() < trials;) {
      protocol::Measurement reading = on(real, offers[0]);
      if (!seesMisses) reading.misses.clear();
      best.push_back(std::min(reading.medianNs, best.empty() ? reading.medianNs : best.back()));
      offers = tell({reading});
    }
    return best;
  }

  [[nodiscard]] const CacheGeometry& plannedCaches() const { return planner_.machine().caches; }

  std::vector<protocol::Measurement> measurements;
  std::vector<Verdict> steps;

private:
  corpus::Instance instance_;
  Dependences dependences_;
  Machine machine_;
  Planner planner_;
};

TEST(Feedback, ASearchToldOfCachesFourTimesTheirSizeCorrectsItself) {
  const CacheGeometry real = parseCaches("L1=8K/8/64,L2=64K/8/64,L3=0,TLB=64M/8/4K");
  const CacheGeometry told = parseCaches("L1=32K/8/64,L2=256K/8/64,L3=0,TLB=64M/8/4K");
  constexpr std::size_t trials = 4;
  const double usual = InjectedSearch("product", 600, real).run(real, true, trials).back();
  InjectedSearch misled("product", 600, told);
  const std::vector<double> corrected = misled.run(real, true, trials);
  EXPECT_GT(corrected.front(), 1.1 * usual);
  EXPECT_LT(corrected.back(), 1.1 * usual);
  EXPECT_LT(misled.plannedCaches().levels[1].bytes, told.levels[1].bytes);
  EXPECT_THAT(misled.steps, step("less capacity than assumed", "planning for"));
  EXPECT_THAT(misled.steps, step("less capacity than assumed", "planned again"));
  EXPECT_GE(InjectedSearch("product", 600, told).run(real, false, trials).back(), corrected.back());
}

TEST(Feedback, ACorrectedSearchMissesLessInTheSimulator) {
  const CacheGeometry real = parseCaches("L1=8K/8/64,L2=64K/8/64,L3=0,TLB=64M/8/4K");
  const CacheGeometry told = parseCaches("L1=32K/8/64,L2=256K/8/64,L3=0,TLB=64M/8/4K");
  InjectedSearch misled("product", 600, told);
  std::vector<double> secondLevelMisses;
  // One reading only bounds the size. Blocks made for that bound then show that it is too large.
  for (auto offers = misled.tell({}); secondLevelMisses.size() < 4;) {
    protocol::Measurement reading = misled.on(real, offers.at(0));
    reading.misses = misled.simulated(real, reading.schedule);
    secondLevelMisses.push_back(reading.misses.at(1).misses);
    offers = misled.tell({reading});
  }
  EXPECT_LT(misled.plannedCaches().levels[1].bytes, told.levels[1].bytes);
  InjectedSearch informed("product", 600, real);
  const double usual = informed.simulated(real, informed.tell({}).at(0)).at(1).misses;
  EXPECT_GT(secondLevelMisses.front(), 1.5 * usual);
  EXPECT_LT(std::ranges::min(secondLevelMisses), 1.1 * usual);
}

TEST(Feedback, ConflictsPutPackedStartsFirst) {
  InjectedSearch search("product", 48, corpus::caches());
  const std::string best = search.tell({}).at(0);
  protocol::Measurement reading = search.on(corpus::caches(), "original");
  EXPECT_THAT(search.tell({reading}).at(0), testing::Not(testing::HasSubstr("pack(")));
  search.measurements.clear();
  reading.misses = {{"L1", 40 * reading.misses[0].misses}};
  EXPECT_THAT(search.tell({reading, {best, reading.medianNs}}).at(0), testing::HasSubstr("pack("));
}

TEST(Feedback, AgreementChangesNothingAndIsReportedOnce) {
  InjectedSearch seeing("product", 300, corpus::caches());
  protocol::Measurement reading = seeing.on(corpus::caches(), "interchange(j, k)");
  const std::vector<std::string> offers = seeing.tell({reading});
  EXPECT_EQ(seeing.tell({}), offers);
  EXPECT_THAT(seeing.steps, AllOf(testing::SizeIs(reading.misses.size()),
                                  Each(Field(&Verdict::finding, "agrees"))));
  reading.misses.clear();
  EXPECT_EQ(InjectedSearch("product", 300, corpus::caches()).tell({reading}), offers);
}

/// One reading of a product's L1 misses, as a multiple of the prediction.
class OneReading : public testing::Test {
protected:
  std::vector<std::string> offersAfter(const std::string& schedule, double misses, double time,
                                       bool fromHardware) {
    protocol::Measurement reading = search.on(corpus::caches(), schedule);
    reading.misses = {{"L1", misses * reading.misses[0].misses}};
    reading.medianNs *= time;
    reading.missesFromHardware = fromHardware;
    return search.tell({reading});
  }

  InjectedSearch search{"product", 300, corpus::caches()};
};

TEST_F(OneReading, ConflictsAddAPackedForm) {
  EXPECT_THAT(offersAfter("vectorize(j, 4, 2); jam(i, 3)", 40, 1, false),
              Contains(testing::StartsWith("vectorize(j,4,2); jam(i,3); pack(b")));
  EXPECT_THAT(search.steps, step("conflict misses", "added .*pack"));
}

TEST_F(OneReading, PrefetchAddsASoftwarePrefetch) {
  EXPECT_THAT(offersAfter("interchange(j, k); vectorize(j, 4)", 0.2, 1, true),
              Contains(testing::HasSubstr("vectorize(j,4); prefetch(b")));
  EXPECT_THAT(search.steps, step("prefetch", "added .*prefetch"));
}

TEST_F(OneReading, NotBeingMemoryBoundAddsMoreArithmetic) {
  EXPECT_THAT(offersAfter("vectorize(j, 4); jam(i, 2)", 1, 100, false),
              Contains("vectorize(j,4); jam(i,4)"));
  EXPECT_THAT(search.steps, step("not memory-bound", "added"));
}

/// Once even the original's misses cost nothing, only the arithmetic tells candidates apart.
TEST(Feedback, CorrectionsChangeTheRanking) {
  std::vector<Verdict> steps;
  for (const char* kernel : {"matrix_vector", "transpose", "line_solves", "product"}) {
    InjectedSearch search(kernel, 1000, corpus::caches());
    protocol::Measurement reading = search.on(corpus::caches(), "original");
    reading.medianNs *= 1000;
    search.tell({reading});
    steps.insert(steps.end(), search.steps.begin(), search.steps.end());
  }
  EXPECT_THAT(steps, step("not memory-bound", "re-ranked: .* moves from place"));
}

TEST_F(OneReading, AStoredScheduleThatNoLongerAppliesIsIgnored) {
  const std::vector<std::string> before = search.tell({});
  EXPECT_EQ(search.tell({{"tile(nothing, 4)", 1, {{"L1", 1}}}, {"(", 1, {{"L1", 1}}}}), before);
}

} // namespace
} // namespace loopswap
