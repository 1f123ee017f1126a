#include "runtime/counters/counters.h"

#include "runtime/counters/encode_event.h"
#include "runtime/engine/process/count_helpers.h"
#include "runtime/parallel/parallel.h"
#include "tests/counters/fake_system.h"
#include "tests/runtime/scratch_directory.h"
#include "tools/doctor/doctor.h"
#include "tools/doctor/examine_worker.h"
#include "tools/doctor/readings_file.h"

#include <filesystem>
#include <fstream>
#include <gmock/gmock.h>
#include <latch>
#include <linux/perf_event.h>
#include <nlohmann/json.hpp>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <tbb/global_control.h>
#include <thread>

namespace loopswap::counters {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> levelsOf(Counters& counters) {
  std::vector<std::string> levels;
  for (const Meter& meter : counters.availability().meters) levels.push_back(meter.level);
  return levels;
}

std::optional<Counts> countsOf(Counters& counters, const std::function<void()>& work = [] {}) {
  const Reading before = counters.read();
  work();
  return counters.between(before, counters.read());
}

TEST(Failures, EachIsExplainedWithItsRemedy) {
  for (const auto& [error, remedy] : std::map<int, std::string>{{ENOENT, "virtual PMU"},
                                                                {ENODEV, "virtual PMU"},
                                                                {EOPNOTSUPP, "virtual PMU"},
                                                                {EACCES, "perf_event_paranoid"},
                                                                {EPERM, "CAP_PERFMON"},
                                                                {ENOSYS, "CONFIG_PERF_EVENTS"},
                                                                {EINVAL, "fewer"},
                                                                {EMFILE, "ulimit"},
                                                                {EBUSY, "other profiler"},
                                                                {EIO, "perf stat"}}) {
    FakePmu pmu{.openError = [failure = error](auto&, auto) { return failure; }};
    Counters counters("", pmu.system());
    errno = EDOM;
    EXPECT_TRUE(counters.availability().meters.empty());
    EXPECT_EQ(errno, EDOM);
    EXPECT_THAT(counters.availability().remedy, HasSubstr(remedy));
    EXPECT_FALSE(countsOf(counters));
  }
}

TEST(Failures, WithoutAPmuLibpfmIsNotAsked) {
  FakePmu pmu{.openError = [](auto&, auto) { return ENOENT; }};
  PerfSystem system = pmu.system();
  int lookUps = 0;
  system.encode = [&](const std::string&) { return ++lookUps, Encoded{}; };
  Counters("", system).availability();
  EXPECT_EQ(lookUps, 0);
  pmu.openError = [](auto&, auto) { return 0; };
  Counters("", system).availability();
  EXPECT_EQ(lookUps, 5) << "with a PMU, one for each event";
}

TEST(Failures, AGroupThatNeverRunsIsCutDown) {
  FakePmu pmu{.freeCounters = 2};
  Counters counters("", pmu.system());
  EXPECT_THAT(levelsOf(counters), ElementsAre("L1", "L2"));
  EXPECT_THAT(counters.availability().remedy, HasSubstr("nmi_watchdog"));
  EXPECT_TRUE(pmu.open.empty());
}

TEST(Failures, ZenGivesUpPrefetchEventsInASmallGroup) {
  FakePmu pmu{.cpu = {Vendor::Amd, 0x19, 1},
              .openError = [](auto&, std::size_t open) { return open >= 3 ? EINVAL : 0; }};
  Counters counters("", pmu.system());
  ASSERT_THAT(levelsOf(counters), ElementsAre("L1", "L2", "TLB"));
  EXPECT_EQ(counters.availability().meters[1].prefetches, Prefetches::Excluded);
}

TEST(Failures, RawEventsFallBackToGenericOnesAtTheRightLevel) {
  const auto noRaw = [](const Encoding& e, auto) { return e.type == PERF_TYPE_RAW ? ENOENT : 0; };
  FakePmu zen{.cpu = {Vendor::Amd, 0x1a, 2}, .openError = noRaw};
  Counters onZen("", zen.system());
  EXPECT_THAT(levelsOf(onZen), ElementsAre("L1", "L2", "TLB"));
  FakePmu intel{.openError = noRaw};
  Counters onIntel("", intel.system());
  EXPECT_THAT(levelsOf(onIntel), ElementsAre("L1", "L3", "TLB"));
  EXPECT_THAT(onIntel.availability().problem, HasSubstr("L2 misses"));
}

TEST(Failures, AnEventThatMissesKnownTrafficIsNotUsed) {
  FakePmu pmu{.isDead = [](const Encoding& e) { return e.config == 0x151 || e.config == 0x1ff1; }};
  Counters counters("", pmu.system());
  ASSERT_THAT(levelsOf(counters), ElementsAre("L1", "L3", "TLB"));
  EXPECT_EQ(counters.availability().meters[0].name, "perf::L1-DCACHE-LOAD-MISSES");
  EXPECT_THAT(counters.availability().problem, HasSubstr("does not count known L2 misses"));
}

TEST(Failures, OnAHybridProcessorAnotherCoreIsTried) {
  cpu_set_t before;
  ASSERT_EQ(sched_getaffinity(0, sizeof before, &before), 0);
  int last = CPU_SETSIZE - 1;
  while (!CPU_ISSET(last, &before)) --last;
  FakePmu pmu{.cpu = {Vendor::Intel, 6, 0x97, true},
              .isOnItsCore = [last] { return sched_getcpu() == last; }};
  Counters counters("", pmu.system());
  EXPECT_THAT(levelsOf(counters), ElementsAre("L1", "L2", "L3", "TLB"));
  cpu_set_t after;
  ASSERT_EQ(sched_getaffinity(0, sizeof after, &after), 0);
  EXPECT_TRUE(CPU_EQUAL(&before, &after));
}

TEST(Failures, LaterOnesMeanNotMeasured) {
  FakePmu pmu;
  Counters counters("", pmu.system());
  EXPECT_EQ(counters.read().group, 0U) << "reading must not choose the events";
  counters.availability();
  EXPECT_EQ(countsOf(counters), (Counts{10, 10, 10, 20}));
  pmu.readsNothing = true;
  EXPECT_FALSE(countsOf(counters));
  pmu.readsNothing = false;
  pmu.runningStep = 0;
  EXPECT_FALSE(countsOf(counters));
  pmu.runningStep = 100;
  pmu.openError = [](auto&, auto) { return EMFILE; };
  std::thread([&] {
    errno = EDOM;
    EXPECT_FALSE(countsOf(counters));
    EXPECT_EQ(errno, EDOM);
  }).join();
}

TEST(Failures, ThreadsLeaveTheApplicationItsDescriptors) {
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit low{128, usual.rlim_max};
  FakePmu pmu;
  Counters counters("", pmu.system());
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &low), 0);
  ASSERT_FALSE(counters.availability().meters.empty());
  setrlimit(RLIMIT_NOFILE, &usual);
  const std::function<void(int)> readInNestedThreads = [&](int left) {
    counters.read();
    if (left > 0)
      std::thread(readInNestedThreads, left - 1).join();
    else
      EXPECT_THAT(pmu.open.size(), testing::AllOf(testing::Gt(128 / 16), testing::Le(128 / 8)));
  };
  readInNestedThreads(40);
}

TEST(Scaling, MultiplexedCountsAreScaledAndSummedByMeter) {
  FakePmu pmu{.cpu = {Vendor::Amd, 0x19, 1}, .runningStep = 25};
  Counters counters("", pmu.system());
  ASSERT_THAT(levelsOf(counters), ElementsAre("L1", "L2", "TLB"));
  EXPECT_EQ(countsOf(counters), (Counts{40, 120, 40}));
}

TEST(Scaling, TimeOnAnotherKindOfCoreIsNotScaledFor) {
  FakePmu pmu{.cpu = {Vendor::Intel, 6, 0x97, true}};
  Counters counters("", pmu.system());
  counters.availability();
  EXPECT_EQ(countsOf(counters), (Counts{10, 10, 10, 20}));
  pmu.runningStep = 50;
  EXPECT_FALSE(countsOf(counters));
}

/// libpfm4 must give each name in our table the number that stands beside it.
TEST(EventTable, AgreesWithLibpfm) {
#ifndef __x86_64__
  GTEST_SKIP() << "libpfm4 has the x86 tables only on x86";
#endif
  ASSERT_NE(std::getenv("LIBPFM_ENCODE_INACTIVE"), nullptr);
  const std::map<std::string, Cpu> cpus{{"skx", {Vendor::Intel, 6, 0x55}},
                                        {"icx", {Vendor::Intel, 6, 0x6a}},
                                        {"spr", {Vendor::Intel, 6, 0x8f}},
                                        {"amd64_fam17h_zen2", {Vendor::Amd, 0x17, 0x31}},
                                        {"amd64_fam19h_zen3", {Vendor::Amd, 0x19, 0x01}},
                                        {"amd64_fam19h_zen4", {Vendor::Amd, 0x19, 0x11}}};
  for (const auto& [pmu, cpu] : cpus) {
    int rawEvents = 0;
    for (const EventFormula& formula : formulasFor(cpu)) {
      for (const PmuEvent& event : formula.events) {
        const bool raw = event.encoding.type == PERF_TYPE_RAW;
        rawEvents += raw ? 1 : 0;
        const Encoded encoded = encodeEvent(raw ? pmu + "::" + event.name : event.name);
        // From Zen 3 on these have no default mask in libpfm4, and our number is used instead.
        if (!encoded.encoding && cpu.family == 0x19 && event.name.starts_with("L2_PREFETCH"))
          continue;
        ASSERT_TRUE(encoded.encoding) << pmu << " " << event.name << ": " << encoded.problem;
        EXPECT_EQ(encoded.encoding->config, event.encoding.config) << pmu << " " << event.name;
      }
    }
    EXPECT_GE(rawEvents, 3) << pmu;
  }
}

TEST(EventTable, CoversCpusThatLibpfmLacks) {
  const auto configs = [](const Cpu& cpu) {
    FakePmu pmu{.cpu = cpu};
    Counters counters("", pmu.system());
    counters.availability();
    counters.read();
    std::vector<std::uint64_t> opened;
    opened.reserve(pmu.open.size());
    for (const auto& [descriptor, event] : pmu.open) opened.push_back(event.config);
    return opened;
  };
  EXPECT_THAT(configs({Vendor::Intel, 6, 0xcf}), ElementsAre(0x151, 0x1f25, 0x412e, 0xe12, 0xe13));
  for (const unsigned model : {0xadU, 0xaeU, 0xaaU, 0xacU, 0xb5U})
    EXPECT_EQ(configs({Vendor::Intel, 6, model}), configs({Vendor::Intel, 6, 0xcf}));
  EXPECT_THAT(configs({Vendor::Amd, 0x1a, 2}), ElementsAre(0xe060, 0x864, 0xff71, 0xff72, 0x10003));
  EXPECT_THAT(configs({Vendor::Arm}), ElementsAre(0x03, 0x17, 0x37, 0x34));
  EXPECT_THAT(configs({}), ElementsAre(0x10000, 3, 0x10003));
}

/// The real system calls, on events that need no PMU.
class SoftwareEvents : public testing::Test {
protected:
  void SetUp() override {
    if (counters.availability().meters.empty()) GTEST_SKIP() << counters.availability().problem;
  }

  /// The page faults counted while touching fresh pages, or -1.
  double faultsOn(std::size_t pages) {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    void* memory = mmap(nullptr, pages * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, pages * page, MADV_NOHUGEPAGE);
    const auto counts = countsOf(counters, [&] {
      for (std::size_t p = 0; p < pages; ++p) static_cast<volatile char*>(memory)[p * page] = 1;
    });
    munmap(memory, pages * page);
    return counts ? (*counts)[0] : -1;
  }

  static std::vector<int> eventDescriptors() {
    std::vector<int> descriptors;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd"))
      if (std::filesystem::read_symlink(entry, ignored) == "anon_inode:[perf_event]")
        descriptors.push_back(std::stoi(entry.path().filename()));
    return descriptors;
  }

  Counters counters{" tlb = perf::PAGE-FAULTS, perf::TASK-CLOCK,, NO_SUCH_EVENT"};
};

/// Sanitizers add faults on their shadow memory.
MATCHER_P(aboutPages, pages, "") { return arg >= pages && arg < 1.5 * pages; }

TEST_F(SoftwareEvents, CountWhatTheUserNamed) {
  EXPECT_THAT(levelsOf(counters), ElementsAre("TLB", ""));
  EXPECT_THAT(counters.availability().problem, HasSubstr("NO_SUCH_EVENT"));
  EXPECT_THAT(faultsOn(500), aboutPages(500));
}

TEST_F(SoftwareEvents, AreNotTakenForCacheMisses) {
  for (const char* events : {"L1=perf::MAJOR-FAULTS", "L1=perf::PAGE-FAULTS"}) {
    Counters named(events);
    EXPECT_THAT(levelsOf(named), ElementsAre()) << events;
    EXPECT_THAT(named.availability().problem, HasSubstr("does not count known L1 misses"));
  }
}

TEST_F(SoftwareEvents, KernelModeIsRefusedAndUserModeIsNot) {
  EXPECT_THAT(Counters("perf::PAGE-FAULTS:k").availability().problem, HasSubstr("user mode"));
  EXPECT_THAT(Counters("perf::PAGE-FAULTS:u:k").availability().problem, HasSubstr("user mode"));
  EXPECT_EQ(Counters("perf::PAGE-FAULTS:u").availability().problem, "");
}

TEST_F(SoftwareEvents, EachThreadHasAGroupUntilItEnds) {
  const auto elsewhere = countsOf(counters, [&] {
    std::thread([&] { EXPECT_THAT(faultsOn(2000), aboutPages(2000)); }).join();
  });
  ASSERT_TRUE(elsewhere);
  EXPECT_LT((*elsewhere)[0], 1000);
  EXPECT_EQ(eventDescriptors().size(), 2U);
}

TEST_F(SoftwareEvents, AParallelLoopCountsItsHelpersOnce) {
  const tbb::global_control twoThreads(tbb::global_control::max_allowed_parallelism, 2);
  // Without a helper thread, the loop below would never end.
  ASSERT_STREQ(loopswap_parallel_start(2), nullptr);
  // Each iteration waits for the other, so a helper must take one.
  const auto runLoop = [&] {
    std::latch bothStarted(2);
    std::function<void()> iteration = [&] {
      bothStarted.arrive_and_wait();
      faultsOn(1000);
    };
    const protocol::ParallelBody body = [](void* closure, std::int64_t, std::int64_t, void*) {
      (*static_cast<std::function<void()>*>(closure))();
    };
    engine::runCountingHelpers(counters, {0, 2, 1, body, &iteration}, loopswap_parallel_run);
  };
  runLoop();
  for (const int loops : {1, 2}) {
    const Reading begun = counters.begin();
    for (int loop = 0; loop < loops; ++loop) runLoop();
    EXPECT_THAT(counters.end(begun).value_or(Counts{})[0], aboutPages(2000 * loops));
    EXPECT_EQ(counters.team(), nullptr);
    runLoop();
  }
}

TEST_F(SoftwareEvents, ATeamWithAHelperThatWasNotMeasuredHasNoCounts) {
  const Reading begun = counters.begin();
  std::thread([&, team = counters.team()] { counters.join(*team); }).join();
  EXPECT_FALSE(counters.end(begun));

  counters.begin();
  std::thread([&, first = counters.team()] {
    const Reading second = counters.begin();
    std::latch done(1);
    std::latch joined(1);
    std::jthread shared([&, team = counters.team()] {
      counters.join(*first);
      counters.join(*team);
      joined.count_down();
      done.wait();
    });
    joined.wait();
    EXPECT_FALSE(counters.end(second));
    done.count_down();
  }).join();
  EXPECT_TRUE(counters.end(counters.begin()));
}

TEST_F(SoftwareEvents, AForkedChildCountsItselfAndLeavesTheParentCounting) {
  const Reading beforeFork = counters.read();
  const pid_t child = fork();
  if (child == 0)
    _exit(faultsOn(300) >= 300 && !counters.between(beforeFork, counters.read()) ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_THAT(faultsOn(500), aboutPages(500));
}

TEST_F(SoftwareEvents, DescriptorsThatTheApplicationReusedAreLeftAlone) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  ASSERT_EQ(write(ends[1], "data", 4), 4);
  close(ends[1]);
  std::vector<int> reused;
  std::thread([&] {
    counters.read();
    reused = eventDescriptors();
    for (const int descriptor : reused) dup2(ends[0], descriptor);
    EXPECT_EQ(counters.read().group, 0U);
  }).join();
  ASSERT_EQ(reused.size(), 2U);
  std::array<char, 8> text{};
  EXPECT_EQ(read(reused[0], text.data(), text.size()), 4);
  for (const int descriptor : {reused[0], reused[1], ends[0]}) EXPECT_EQ(close(descriptor), 0);
}

TEST(Hardware, CountsTheL1MissesOfKnownTraffic) {
  Counters counters;
  const std::vector<Meter>& meters = counters.availability().meters;
  if (meters.empty() || meters[0].level != "L1") GTEST_SKIP() << counters.availability().problem;
  const CacheLevel level = hostCaches().levels[0];
  for (const std::int64_t bytes : {level.bytes / 4, level.bytes * 4}) {
    const doctor::Walk walk = doctor::measure({.bytes = bytes}, hostCaches(), counters);
    if (!walk.countsPerAccess) GTEST_SKIP() << "the group did not get the PMU";
    EXPECT_EQ(doctor::checkCount((*walk.countsPerAccess)[0], bytes, level),
              doctor::CountCheck::Right);
  }
}

TEST(Doctor, JudgesCountsByTheBufferSize) {
  using doctor::CountCheck;
  const CacheLevel level{"L1", 32768};
  EXPECT_EQ(doctor::checkCount(0.01, 8192, level), CountCheck::Right);
  EXPECT_EQ(doctor::checkCount(1, 8192, level), CountCheck::TooMany);
  EXPECT_EQ(doctor::checkCount(0.5, 32768, level), CountCheck::CannotTell);
  EXPECT_EQ(doctor::checkCount(1, 131072, level), CountCheck::Right);
  EXPECT_EQ(doctor::checkCount(0.1, 131072, level), CountCheck::TooFew);
}

TEST(Doctor, ExcusesOnlyWhatAMeterIsKnownToLeaveOut) {
  using doctor::CountCheck;
  using doctor::Pattern;
  const CacheGeometry caches = parseCaches("L1=32K/8/64,L2=0,L3=0,TLB=1M/8/4K");
  const auto ofNone = [&](Pattern pattern, const Meter& meter) {
    return doctor::checkCount(0, {pattern, 4 << 20}, meter, caches);
  };
  const Meter demand{.level = "L1", .prefetches = Prefetches::Excluded};
  const Meter all{.level = "L1", .prefetches = Prefetches::Included};
  EXPECT_EQ(ofNone(Pattern::Chase, demand), CountCheck::TooFew);
  EXPECT_EQ(ofNone(Pattern::Stream, demand), CountCheck::CannotTell);
  EXPECT_EQ(ofNone(Pattern::Stream, all), CountCheck::TooFew);
  EXPECT_EQ(ofNone(Pattern::Store, all), CountCheck::TooFew);
  EXPECT_EQ(ofNone(Pattern::Pages, all), CountCheck::CannotTell);
  EXPECT_EQ(ofNone(Pattern::Pages, {.level = "TLB"}), CountCheck::TooFew);
  EXPECT_EQ(ofNone(Pattern::Stream, {.level = "TLB"}), CountCheck::CannotTell);
}

TEST(Doctor, FailsIfCountersThatItOffersCountNothing) {
  FakePmu pmu;
  Counters counters("", pmu.system());
  counters.availability();
  pmu.runningStep = 0;
  std::ostringstream out;
  EXPECT_FALSE(doctor::examine(
      out, doctor::takeReadings(parseCaches("L1=32K,L2=0,L3=0,TLB=1M/8/4K"), counters)));
  EXPECT_THAT(out.str(), AllOf(HasSubstr("NOT COUNTED"), Not(HasSubstr("TOO FEW"))));
}

TEST(Doctor, TellsAWorkerThatAnswersFromOneThatDoesNot) {
  const auto findings = [](const std::optional<std::filesystem::path>& program, bool healthy) {
    std::ostringstream out;
    EXPECT_EQ(doctor::examineWorker(out, program), healthy);
    return out.str();
  };
  EXPECT_THAT(findings(WORKER, true), HasSubstr("answers in"));
  EXPECT_THAT(findings(std::nullopt, false), AllOf(HasSubstr("missing"), HasSubstr("Remedy")));
  EXPECT_THAT(findings("/no/such/worker", false), HasSubstr("cannot start /no/such/worker"));
  EXPECT_THAT(findings("/bin/false", false), HasSubstr("died"));
}

TEST(Doctor, FailsOnACounterThatMissesTrafficButNotOnHavingNone) {
  const CacheGeometry caches = parseCaches("L1=32K/8/64,L2=0,L3=0");
  FakePmu pmu;
  Counters miscounting("", pmu.system());
  std::ostringstream out;
  EXPECT_FALSE(doctor::examine(out, doctor::takeReadings(caches, miscounting)));
  EXPECT_THAT(out.str(), AllOf(HasSubstr("L1D:REPLACEMENT"), HasSubstr("TOO FEW")));

  FakePmu forbidden{.openError = [](auto&, auto) { return EACCES; }};
  Counters none("", forbidden.system());
  out.str("");
  EXPECT_TRUE(doctor::examine(out, doctor::takeReadings(caches, none)));
  EXPECT_THAT(out.str(), AllOf(HasSubstr("perf_event_paranoid"), HasSubstr("simulated"),
                               HasSubstr("L1=32K/8/64")));
}

TEST(Doctor, SavedReadingsReplayAsTheyWereTaken) {
  FakePmu pmu{.countStep = 1'000'000};
  Counters counters("", pmu.system());
  const doctor::Readings taken =
      doctor::takeReadings(parseCaches("L1=32K/8/64,L2=256K/8/64,L3=0,TLB=1M/8/4K"), counters);
  const fixture::ScratchDirectory folder;
  doctor::saveReadings(taken, folder / "readings.json");
  std::ostringstream live;
  std::ostringstream replayed;
  EXPECT_FALSE(doctor::examine(live, taken));
  EXPECT_FALSE(doctor::examine(replayed, doctor::loadReadings(folder / "readings.json")));
  EXPECT_EQ(replayed.str(), live.str());
  EXPECT_THAT(live.str(), AllOf(HasSubstr("1.00 (1.00) ok"), HasSubstr("1.00 (0.00) TOO MANY")));
}

/// A file from a bug report becomes a test once its `checks` and `passed` say what is right.
TEST(Doctor, JudgesEachSavedFileAsThatFileSays) {
  int files = 0;
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(SAVED_READINGS)) {
    const auto saved = nlohmann::json::parse(std::ifstream(path));
    const auto judged = nlohmann::json::parse(doctor::printReadings(doctor::loadReadings(path)));
    EXPECT_EQ(judged["passed"], saved["passed"]) << path;
    for (std::size_t walk = 0; walk < saved["walks"].size(); ++walk)
      EXPECT_EQ(judged["walks"][walk]["checks"], saved["walks"][walk]["checks"]) << path << walk;
    ++files;
  }
  EXPECT_GT(files, 0);
}

TEST(Doctor, NamesWhatIsWrongWithASavedFile) {
  const fixture::ScratchDirectory folder;
  const auto good =
      nlohmann::json::parse(std::ifstream(SAVED_READINGS "/made_up_weak_tlb_event.json"));
  const auto expectRefused = [&](const char* place, const nlohmann::json& value, const char* why) {
    nlohmann::json bad = good;
    bad[nlohmann::json::json_pointer(place)] = value;
    std::ofstream(folder / "bad.json") << bad;
    EXPECT_THAT(
        [&] { doctor::loadReadings(folder / "bad.json"); },
        testing::ThrowsMessage<std::runtime_error>(AllOf(HasSubstr("bad.json"), HasSubstr(why))));
  };
  expectRefused("/format", "loopswap-trace", "was not written by");
  expectRefused("/version", 2, "has version 2, and this release reads version 1");
  expectRefused("/caches", "L1=0", "cannot read the cache");
  expectRefused("/walks", nlohmann::json::array(), "no walks");
  expectRefused("/walks/0/bytes", -1, "cannot have -1 bytes");
  expectRefused("/walks/0/pattern", "zigzag", "is none of: random loads");
  expectRefused("/walks/0/counts", {1, 2, 3, 4, 5, 6}, "6 counts for 3 meters");
}

} // namespace
} // namespace loopswap::counters
