// The real library and worker server in a real process, under each fault that it must survive.
#include "tests/runtime/scratch_directory.h"

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <sys/wait.h>

#include <thread>

namespace loopswap::fixture {
namespace {

using namespace testing;

const std::string stress = "LOOPSWAP_MODE=stress ";
const std::string verify = "LOOPSWAP_MODE=verify ";
const std::string failing = "LD_PRELOAD='" FAILING_LIBC "' ";
const std::string parallel = stress + "FAKE_SCHEDULES=Parallel LOOPSWAP_THREADS=2 ";

bool underAsan() { return dlsym(RTLD_DEFAULT, "__asan_init") != nullptr; }

class Host : public Test {
protected:
  /// Runs a shell command, and returns all that it printed, followed by any failure status.
  std::string shell(const std::string& command) {
    const std::string line =
        "cd " + (directory / ".").string() +
        " && export LOOPSWAP_STORE=off FAKE_PID_FILE=pid LOOPSWAP_WORKER='" FAKE_WORKER "' && { " +
        command + "; } 2>&1 || echo status $?";
    std::string output;
    FILE* pipe = popen(line.c_str(), "r"); // NOLINT(bugprone-command-processor)
    for (int letter = 0; (letter = fgetc(pipe)) != EOF;) output += static_cast<char>(letter);
    pclose(pipe);
    return output;
  }

  std::string run(const std::string& scenario, const std::string& variables = "") {
    return shell(variables + " '" HOST "' " + scenario);
  }

  /// The outcome and reason of the first compile, in a run that then goes on to a good variant.
  std::string firstCompileAmong(const std::string& schedules) {
    EXPECT_EQ(run("untilSwapped", "LOOPSWAP_TRACE=t FAKE_SCHEDULES='" + schedules + "'"), "");
    const nlohmann::json first = recordsOf(directory / "t", "compile").at(0);
    return first.value("outcome", "") + ": " + first.value("reason", "");
  }

  void expectWorkerToEnd() {
    const std::string status = "/proc/" + contentsOf(directory / "pid") + "/status";
    const auto lives = [&] {
      try {
        const std::string text = contentsOf(status);
        return !text.empty() && text.find("zombie") == std::string::npos;
      } catch (const std::ios::failure&) { // It ended while the file was being read.
        return false;
      }
    };
    for (int waits = 0; waits < 1000 && lives(); ++waits)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    EXPECT_FALSE(lives());
  }

  ScratchDirectory directory;
};

TEST_F(Host, GetsFasterSilently) { EXPECT_EQ(run("untilSwapped", "FAKE_SCHEDULES=Scratch"), ""); }
TEST_F(Host, CallsFromManyThreads) {
  EXPECT_EQ(run("threads", "FAKE_SCHEDULES='Scratch Plain'"), "");
}
TEST_F(Host, ChangesShapes) {
  EXPECT_EQ(run("shapes", stress + "FAKE_SCHEDULES='Plain Scratch'"), "");
}
TEST_F(Host, NeverSeesTheWorkerAsAChild) { EXPECT_EQ(run("waitsForChildren"), ""); }
TEST_F(Host, ForksDuringACompile) { EXPECT_EQ(run("forks", "FAKE_SCHEDULES=slow"), ""); }
TEST_F(Host, CallsFromSignalHandlers) { EXPECT_EQ(run("inSignalHandlers"), ""); }
TEST_F(Host, ThrowsAndJumpsOutOfARegion) { EXPECT_EQ(run("leavesAbruptly"), ""); }
TEST_F(Host, CallsRecursively) { EXPECT_EQ(run("recurses"), ""); }
TEST_F(Host, ChangesRoundingAndTraps) { EXPECT_EQ(run("changesFloatModes", stress), ""); }
TEST_F(Host, UnloadsAMarkedLibrary) { EXPECT_EQ(run("unloadsLibrary", "LOOPSWAP_TRACE=t"), ""); }
TEST_F(Host, HasItsOwnLlvm) { EXPECT_EQ(run("besideAnotherLlvm", stress), ""); }
TEST_F(Host, EndsItsMainThread) { EXPECT_EQ(run("endsMainThread"), ""); }
TEST_F(Host, UsesTheApi) { EXPECT_EQ(run("usesApi", "FAKE_SCHEDULES=Plain"), ""); }

TEST_F(Host, StartsTheRuntimesThreadAtASafeMoment) {
  for (const char* scenario : {"startsOnlyOutsideHandlers", "startsWithSignalsBlocked",
                               "startsFromManyThreads", "startsFromAPinnedThread",
                               "forksBeforeTheStart", "startsForTheApi", "callsOnlyAfterTheEnd"})
    EXPECT_EQ(run(scenario, stress + "timeout -s KILL 60"), "") << scenario;
}

TEST_F(Host, ExitsBeforeTheRuntimesThreadHasStarted) {
  const std::string traced = stress + "LOOPSWAP_TRACE=t timeout -s KILL 20";
  EXPECT_EQ(run("exitsFromAHandler", traced), "");
  EXPECT_EQ(run("callsOnlyInAHandler", traced), "");
  EXPECT_EQ(recordsOf(directory / "t", "end").size(), 1);
}

TEST_F(Host, SurvivesTheRuntimeGettingNoThread) {
  EXPECT_THAT(run("staysOnOriginal", stress + failing + "FAIL_ALL_THREADS=1"),
              MatchesRegex("loopswap: tuning has stopped: cannot start a thread[^\n]*\n"));
}

TEST_F(Host, JumpsOutOfVariantsFromAHandler) { EXPECT_EQ(run("jumpsOutOfVariants"), ""); }

TEST_F(Host, EndsItsMainThreadBesideParallelLoops) {
  EXPECT_EQ(run("endsMainThread", parallel + "timeout -s KILL 60"), "");
  EXPECT_EQ(run("leavesAThreadCalling", parallel + "timeout -s KILL 60"), "");
}

TEST_F(Host, RunsParallelLoopsSeriallyInSignalHandlers) {
  EXPECT_EQ(run("allocatesNothingInHandlers", parallel), "");
}

TEST_F(Host, UsesTheApiInALibrarysConstructor) {
  EXPECT_EQ(run("loadsLibrary", "MARK_WHILE_LOADING=start timeout -s KILL 60"), "");
  if (shell("nproc") == "1\n") GTEST_SKIP() << "threads need two processors";
  // Only the runtime's thread may start TBB, and it cannot until the constructor has returned.
  EXPECT_THAT(run("loadsLibrary", "MARK_WHILE_LOADING=start LOOPSWAP_THREADS=2 timeout -s KILL 60"),
              HasSubstr("held up"));
}

TEST_F(Host, SurvivesTheRuntimeRunningOutOfMemoryAtAnyPoint) {
  if (underAsan()) GTEST_SKIP() << "ASan's operator new avoids malloc";
  const int step = std::getenv("FAIL_EVERY_ALLOCATION") != nullptr ? 1 : 97;
  int failures = 0;
  for (int allowed = 0;; allowed += step, ++failures) {
    const std::string output =
        run("callsTwoShapes",
            stress + failing + "LOOPSWAP_TRACE=t FAIL_AFTER=" + std::to_string(allowed));
    if (output.empty()) break;
    ASSERT_THAT(output, EndsWith("loopswap: tuning has stopped: out of memory\n")) << allowed;
  }
  EXPECT_GT(failures, 10);
}

TEST_F(Host, RunsOutOfMemoryInASwapCallback) {
  if (underAsan()) GTEST_SKIP() << "ASan's operator new avoids malloc";
  EXPECT_EQ(run("failsInSwapCallback", failing), "");
}

TEST_F(Host, SurvivesHavingNoThreadsLeft) {
  if (shell("nproc") == "1\n") GTEST_SKIP() << "threads need two processors";
  EXPECT_EQ(run("alwaysVariants", parallel + failing + "FAIL_THREADS=1"),
            "loopswap: loops stay on one thread: no more threads can be started\n");
}

TEST_F(Host, BindsItsMainThreadToOneProcessor) {
  if (shell("nproc") == "1\n") GTEST_SKIP() << "threads need two processors";
  EXPECT_THAT(
      run("bindsItsMainThread", parallel),
      MatchesRegex("loopswap: loops stay on one thread: [^\n]*main thread is bound[^\n]*\n"));
}

TEST_F(Host, HasLargeThreadLocals) {
  EXPECT_EQ(run("alwaysVariants", "ulimit -s 256; LD_PRELOAD='" THREAD_LOCALS "' " + parallel), "");
}

TEST_F(Host, IsToldOfTooLittleAddressSpace) {
  if (underAsan()) GTEST_SKIP() << "ASan needs terabytes of it";
  EXPECT_EQ(run("staysOnOriginal", "ulimit -v 52000; " + stress),
            "loopswap: cannot start, so the original code runs: out of memory\n");
  EXPECT_EQ(shell("ulimit -v 512000; LOOPSWAP_TRACE=t FAKE_SCHEDULES='killed Plain' '" HOST
                  "' untilSwapped"),
            "");
  EXPECT_THAT(contentsOf(directory / "t"), HasSubstr("`ulimit -v` leaves it only 500 MB"));
}

TEST_F(Host, StaysOnTheOriginalUnderValgrind) {
  if (underAsan()) GTEST_SKIP() << "Valgrind cannot run with ASan";
  EXPECT_EQ(run("staysOnOriginal", stress + "valgrind -q --tool=none"),
            "loopswap: under Valgrind the original code runs\n");
}

TEST_F(Host, StartsNothingWhenOff) {
  EXPECT_EQ(run("staysOnOriginal", "LOOPSWAP_MODE=off LOOPSWAP_TRACE=t"), "");
  EXPECT_TRUE(is_empty(directory / "."));
}

TEST_F(Host, KeepsItsVariantsAndItsTraceAcrossFork) {
  EXPECT_EQ(run("forksAfterSwap", "LOOPSWAP_TRACE=t"), "");
  EXPECT_EQ(recordsOf(directory / "t", "end").size(), 1);
}

TEST_F(Host, CallsFromStaticConstructorsAndDestructors) {
  EXPECT_EQ(run("alwaysVariants", stress + "CALL_OUTSIDE_MAIN=1"), "");
}

TEST_F(Host, IsToldWhichSchedulesWereRefusedAndWhichAreUnknown) {
  ASSERT_EQ(run("threads", stress + "LOOPSWAP_TRACE=t FAKE_REFUSALS=3 "
                                    "FAKE_SCHEDULES='illegal undecided late Plain'"),
            "");
  const std::string report = shell("'" LOOPSWAP "' report t");
  for (const char* line : {"  refused illegal: line 8: it breaks a dependence\n",
                           "  gave up on undecided, which may be legal: line 9: it is too hard\n",
                           "  gave up on late, which may be legal: its time is up\n",
                           "  refused left0 and 1 other schedule: line 7: <b>why</b>\n",
                           "  gave up on left1, which may be legal: line 7: <b>why</b>\n"})
    EXPECT_THAT(report, HasSubstr(line));
}

TEST_F(Host, SurvivesAWorkerThatIsKilled) {
  EXPECT_EQ(firstCompileAmong("killed Plain"), "failed: the worker died");
}
TEST_F(Host, SurvivesAWorkerThatSendsGarbage) {
  EXPECT_THAT(firstCompileAmong("garbage Plain"), HasSubstr("unreadable"));
}
TEST_F(Host, SurvivesAWorkerThatRunsOutOfMemory) {
  if (underAsan()) GTEST_SKIP() << "ASan needs the worker to have no limit";
  EXPECT_THAT(firstCompileAmong("hoards Plain"), MatchesRegex("failed: .*bad_alloc.*"));
}
TEST_F(Host, SurvivesAnObjectThatDoesNotLink) {
  EXPECT_THAT(firstCompileAmong("unlinkable Plain"), HasSubstr("cannot link"));
}

TEST_F(Host, SurvivesHavingNoMemoryForScratch) {
  EXPECT_EQ(firstCompileAmong("greedy Plain"), "linked: ");
  EXPECT_THAT(contentsOf(directory / "t"), HasSubstr("no memory to run it"));
}

TEST_F(Host, SurvivesAMissingWorker) {
  EXPECT_THAT(run("changesShapesInVain", stress + "LOOPSWAP_WORKER=/absent LOOPSWAP_TRACE=t"),
              MatchesRegex("loopswap: cannot start /absent: No such file[^\n]*\n"));
  EXPECT_EQ(shell("grep -c /absent t"), "1\n");
}

TEST_F(Host, IsToldOnceOfAWorkerThatEndsAtOnce) {
  EXPECT_THAT(
      run("changesShapesInVain", stress + "LOOPSWAP_WORKER=/bin/true"),
      MatchesRegex("loopswap: update.c:7: update runs its original code: the worker[^\n]*\n"));
}

TEST_F(Host, IsToldOnceOfACacheGeometryThatTheWorkerRejects) {
  EXPECT_EQ(run("shapes", stress + "LOOPSWAP_CACHES=L1"),
            "loopswap: ignoring LOOPSWAP_CACHES=L1: it needs a size\n");
}

TEST_F(Host, SurvivesHavingNoDescriptors) {
  EXPECT_THAT(run("withoutDescriptors", stress),
              MatchesRegex("loopswap: [^\n]*open files[^\n]*\n"));
}

TEST_F(Host, ClosesOurDescriptors) { EXPECT_EQ(run("closesDescriptors"), ""); }

TEST_F(Host, ReusesTheNumbersOfOurDescriptors) {
  EXPECT_THAT(run("reusesDescriptors", "LOOPSWAP_TRACE=t"),
              MatchesRegex("loopswap: cannot write the trace[^\n]*\n"));
  EXPECT_EQ(contentsOf(directory / "own"), "12345678");
}

TEST_F(Host, KeepsItsSignalHandlersAndStreams) {
  EXPECT_EQ(run("keepsItsSignalsAndStreams", "echo input |"), "first unflushed input\n");
}

TEST_F(Host, FlushesDenormals) {
  EXPECT_EQ(run("flushesDenormals", stress), "");
  EXPECT_EQ(run("flushesDenormals", stress + "LOOPSWAP_FP=fast"), "");
}

TEST_F(Host, SurvivesAFullDisk) {
  EXPECT_THAT(run("withFullDisk", stress + "LOOPSWAP_TRACE=t FAKE_PID_FILE="),
              MatchesRegex("loopswap: cannot write the trace[^\n]*\n"));
  EXPECT_THAT(run("withFullDisk", "LOOPSWAP_STORE=a FAKE_PID_FILE="),
              MatchesRegex("loopswap: cannot write to the store[^\n]*too large\n"));
  EXPECT_EQ(shell("find a -type f"), "");
}

TEST_F(Host, SurvivesBeingDeniedExecutableMemory) {
  EXPECT_EQ(run("withoutExecutableMemory", stress + "LOOPSWAP_TRACE=t"), "");
  EXPECT_THAT(contentsOf(directory / "t"), HasSubstr("cannot link it: Permission denied"));
}

TEST_F(Host, ExitsDuringACompileAndLeavesNoWorker) {
  EXPECT_EQ(run("untilCompiling", "FAKE_SCHEDULES=hangs"), "");
  expectWorkerToEnd();
}

TEST_F(Host, IsKilledDuringACompileAndLeavesNoWorker) {
  EXPECT_THAT(run("isKilledWhileCompiling", "FAKE_SCHEDULES=slow"), HasSubstr("status 137"));
  expectWorkerToEnd();
}

TEST_F(Host, WasBuiltForAnotherRelease) {
  EXPECT_THAT(run("ofAnotherRelease", stress), MatchesRegex("loopswap: [^\n]*version 99[^\n]*\n"));
}

TEST_F(Host, RunsParallelLoopsWithTbbLoadedOnlyThen) {
  EXPECT_EQ(run("loadsTbbOnlyForThreads", stress + "FAKE_SCHEDULES=Parallel"), "");
  EXPECT_EQ(run("loadsTbbOnlyForThreads", parallel + "LOOPSWAP_THREADS=auto"), "");
}

TEST_F(Host, NeverRunsAVariantThatFailsVerification) {
  for (const std::string scenario : {"untilSwapped", "besideAnIdleThread"})
    for (const std::string faulty : {"Wrong", "Idle", "Astray"})
      EXPECT_THAT(run(scenario, verify + "LOOPSWAP_DUMP=d FAKE_SCHEDULES='" + faulty + " Scratch'"),
                  MatchesRegex("loopswap: [^\n]*'" + faulty + "' gave other results[^\n]*\n"));
  EXPECT_THAT(run("alwaysVariants", stress + "FAKE_SCHEDULES=Wrong"),
              HasSubstr("data == expected"));
}

TEST_F(Host, IsGivenAReproducerForAMismatch) {
  const std::string stem = "loopswap-mismatch-*/update:7.shape0.variant1";
  EXPECT_THAT(run("untilSwapped", verify + "TMPDIR=$PWD FAKE_SCHEDULES='Wrong Scratch'"),
              MatchesRegex(".*set LOOPSWAP_SCHEDULE to @.*variant1.schedules\n"));
  EXPECT_THAT(shell("cat " + stem + ".txt"), HasSubstr("n = 1000"));
  EXPECT_THAT(run("staysOnOriginal",
                  verify + "TMPDIR=$PWD LOOPSWAP_SCHEDULE=@$(echo " + stem + ".schedules)"),
              HasSubstr("Wrong' gave other results"));
}

TEST_F(Host, IsToldHowManyVariantsWereVerified) {
  EXPECT_EQ(run("untilSwapped", verify + "LOOPSWAP_TRACE=t FAKE_SCHEDULES=Plain"), "");
  EXPECT_THAT(contentsOf(directory / "t"), HasSubstr("verified against the original: 1"));
  EXPECT_EQ(run("staysOnOriginal", verify + "FAKE_SCHEDULES=unlinkable"),
            "loopswap: variants that were verified against the original: 0\n");
}

TEST_F(Host, NamesVariantsForPerf) {
  EXPECT_THAT(shell(stress + "LOOPSWAP_SYMBOLS=perf '" HOST "' alwaysVariants & wait $!; "
                             "cat /tmp/perf-$!.map; rm /tmp/perf-$!.map"),
              ContainsRegex("^[0-9a-f]+ [0-9a-f]+ update:7.shape0.variant1\n"));
}

TEST_F(Host, FindsItsWinnerLinkedBeforeTheFirstCall) {
  ASSERT_EQ(run("untilSwapped", "LOOPSWAP_STORE=a"), "");
  EXPECT_EQ(run("startsOnPreloadedWinner", "LOOPSWAP_STORE=a"), "");
}

TEST_F(Host, IgnoresADamagedListOfWinners) {
  ASSERT_EQ(run("untilSwapped", "LOOPSWAP_STORE=a"), "");
  EXPECT_EQ(shell("for f in a/v1/programs/* a/v1/*/saving; do printf '%40s' -1 > $f; done"), "");
  EXPECT_EQ(run("untilSwapped", "LOOPSWAP_STORE=a"), "");
}

TEST_F(Host, IsConfiguredAfterAForkOnlyInTheParent) { EXPECT_EQ(run("configuresAfterFork"), ""); }

TEST_F(Host, TakesAnEmptyStoreForTheDefault) {
  ASSERT_EQ(run("configuresAnEmptyStore", "LOOPSWAP_STORE=a XDG_CACHE_HOME=$PWD/cache"), "");
  EXPECT_FALSE(exists(directory / "a"));
  EXPECT_THAT(shell("LOOPSWAP_STORE=cache/loopswap '" LOOPSWAP "' store list"),
              HasSubstr("update at update.c:7 n=1000"));
  EXPECT_EQ(run("alwaysVariants", "LOOPSWAP_STORE= XDG_CACHE_HOME=$PWD/cache LOOPSWAP_MODE=frozen"),
            "");
}

TEST_F(Host, DoesNotBlameTheCodeForAMissingClang) {
  // The worker finds the wrapper by its own place, so a link to it would not do.
  ASSERT_EQ(shell("mkdir worker wrapper && cp '" WORKER "' worker/copy && ln -s '" CC_WITHOUT_CLANG
                  "' wrapper/loopswap-cc"),
            "");
  EXPECT_EQ(shell("wrapper/loopswap-cc --version"),
            "loopswap: error: cannot run no-llvm/clang: No such file or directory\nstatus 127\n");
  EXPECT_EQ(run("compilesWithoutClang", "LOOPSWAP_WORKER=worker/copy"), "");

  ASSERT_EQ(shell("mkdir no-llvm && touch no-llvm/clang"), "");
  EXPECT_EQ(shell("wrapper/loopswap-cc --version"),
            "loopswap: error: cannot run no-llvm/clang: Permission denied\nstatus 126\n");
  EXPECT_EQ(run("compilesWithoutClang", "LOOPSWAP_WORKER=worker/copy"), "");
}

TEST_F(Host, RunsOnWhileTheWorkerHangs) {
  EXPECT_EQ(run("outlastsAHungWorker", "FAKE_SCHEDULES=hangs"), "");
}

TEST_F(Host, CarriesWinnersToAnotherStore) {
  const auto store = [&](const std::string& where, const std::string& command) {
    return shell("LOOPSWAP_STORE=" + where + " '" LOOPSWAP "' store " + command);
  };
  ASSERT_EQ(run("untilSwapped", "LOOPSWAP_STORE=a"), "");
  std::filesystem::remove(directory / "pid");
  EXPECT_EQ(run("alwaysVariants", "LOOPSWAP_STORE=a LOOPSWAP_MODE=frozen"), "");
  EXPECT_FALSE(exists(directory / "pid"));
  EXPECT_THAT(store("a", "list"),
              AllOf(HasSubstr("update at update.c:7 n=1000"), HasSubstr("Plain")));
  EXPECT_EQ(store("a", "export -o winners"), "entries exported: 1\n");
  EXPECT_EQ(store("a", "merge winners"), "entries merged: 0; kept as they were: 1\n");
  EXPECT_THAT(store("b", "merge winners '" HOST "'"), HasSubstr("not a readable export"));
  EXPECT_FALSE(exists(directory / "b"));
  EXPECT_EQ(store("b", "merge winners"), "entries merged: 1; kept as they were: 0\n");
  EXPECT_EQ(run("alwaysVariants", "LOOPSWAP_STORE=b LOOPSWAP_MODE=frozen"), "");
  EXPECT_TRUE(exists(directory / "pid"));
  EXPECT_EQ(store("a", "clear"), "entries deleted: 1\n");
  EXPECT_EQ(run("staysOnOriginal", "LOOPSWAP_STORE=a LOOPSWAP_MODE=frozen"), "");
}

#ifdef MPI_HOST
const std::string mpirun = " mpirun --allow-run-as-root --oversubscribe --mca btl self,vader "
                           "--mca mpi_yield_when_idle 1 ";

TEST_F(Host, SharesOneRanksWinnerWithAll) {
  // There is one candidate, so only rank 0 compiles it.
  ASSERT_EQ(shell("LOOPSWAP_TRACE=t%r" + mpirun + "-n 3 '" MPI_HOST "'"), "");
  for (const std::string rank : {"1", "2"}) {
    EXPECT_THAT(recordsOf(directory / ("t" + rank), "compile"), IsEmpty());
    EXPECT_EQ(recordsOf(directory / ("t" + rank), "swap").at(0)["reason"], "peer");
  }
}

TEST_F(Host, RunsTheHaloExchangeSample) {
  ASSERT_EQ(shell("'" LOOPSWAP "' cc --kernel diffuse -O3 -I '" SOURCES "/include' '" SOURCES
                  "/samples/mpi/halo_exchange.c' $(pkg-config --cflags --libs ompi-c) '" MPI_LIBRARY
                  "' -Wl,-rpath,\"$(dirname '" MPI_LIBRARY "')\""),
            "");
  const std::string command = mpirun + "-n 2 ./a.out 4";
  const std::string expected = shell("LOOPSWAP_MODE=off" + command);
  EXPECT_THAT(expected, MatchesRegex("total heat [0-9.]+\n"));
  EXPECT_EQ(shell(stress + "LOOPSWAP_WORKER= LOOPSWAP_COUNTERS=off LOOPSWAP_TRACE=t%r" + command),
            expected);
  EXPECT_EQ(recordsOf(directory / "t1", "result").back()["calls"], 1);
  EXPECT_GT(recordsOf(directory / "t1", "result").back()["variant"], 1);
}
#endif

} // namespace
} // namespace loopswap::fixture
