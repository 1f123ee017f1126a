// What the engine learns of the machine and the process.
#include "runtime/engine/process/mapped_twice.h"
#include "runtime/engine/process/processor_load.h"
#include "runtime/engine/timing/calling_threads.h"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <map>

namespace loopswap::engine {
namespace {

TEST(CallingThreads, CountOnlyIfTheyOverlap) {
  CallingThreads inTurn;
  CallingThreads together;
  for (std::uint32_t thread = 0; thread < 6; ++thread)
    for (const dispatch::Nanoseconds start : {0, 50}) {
      inTurn.note({.start = 100 * thread + start, .ns = 50, .thread = thread});
      together.note({.start = 10 * thread + start, .ns = 5, .thread = thread});
    }
  EXPECT_EQ(inTurn.mostAtOnce(), 1);
  EXPECT_EQ(together.mostAtOnce(), 6);
}

TEST(SystemFileReader, TakesNoFurtherDescriptor) {
  const ProcessorLoad::Reader read = systemFileReader();
  ASSERT_FALSE(read("/proc/loadavg").empty());
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit none{0, usual.rlim_max};
  setrlimit(RLIMIT_NOFILE, &none);
  const std::string again = read("/proc/loadavg");
  setrlimit(RLIMIT_NOFILE, &usual);
  EXPECT_FALSE(again.empty());
}

class Load : public testing::Test {
protected:
  /// On the first `allowed` processors of eight.
  ProcessorLoad on(int allowed) {
    cpu_set_t mask{};
    for (int processor = 0; processor < allowed; ++processor) CPU_SET(processor, &mask);
    return {mask, [this](const std::string& path) { return files[path]; }};
  }
  /// Besides the engine's thread.
  void setRunnable(int count) {
    files["/proc/loadavg"] = "0.10 0.20 0.30 " + std::to_string(count + 1) + "/412 9000\n";
  }
  /// The first processor is always busy, and so are those after the second.
  void setTicks(int total, int idleOnSecond) {
    files["/proc/stat"] = "cpu  1 1 1 1 1 1 1 1 0 0\n";
    for (int processor = 0; processor < 8; ++processor) {
      const int idle = processor == 1 ? idleOnSecond : 0;
      files["/proc/stat"] += "cpu" + std::to_string(processor) + " " +
                             std::to_string(total - idle) + " 0 0 " + std::to_string(idle) +
                             " 0 0 0 0 0 0\n";
    }
  }

  std::map<std::string, std::string> files;
};

TEST_F(Load, CountsEveryRunnableThreadButOurOwn) {
  ProcessorLoad load = on(8);
  setRunnable(7);
  EXPECT_TRUE(load.hasIdleProcessor(0, 0));
  setRunnable(8);
  EXPECT_FALSE(load.hasIdleProcessor(0, 0));
  EXPECT_TRUE(load.hasIdleProcessor(1, 0));
}

TEST_F(Load, LooksOnlyAtItsOwnProcessorsOnABusyMachine) {
  ProcessorLoad load = on(2);
  setRunnable(7);
  setTicks(0, 0);
  EXPECT_FALSE(load.hasIdleProcessor(0, 0));
  setTicks(20, 19);
  EXPECT_TRUE(load.hasIdleProcessor(0, 0));
  setTicks(40, 19);
  EXPECT_TRUE(load.hasIdleProcessor(1, 0.2e9)) << "the worker has that processor to itself";
  setTicks(60, 19);
  EXPECT_FALSE(load.hasIdleProcessor(1, 0.3e9)) << "and now shares it";
}

TEST_F(Load, BelievesRecentIdleTimeOverACountThatHoldsSleepingThreads) {
  ProcessorLoad load = on(8);
  setRunnable(9);
  setTicks(0, 0);
  EXPECT_FALSE(load.hasIdleProcessor(0, 0));
  setTicks(10, 10);
  EXPECT_TRUE(load.hasIdleProcessor(0, 0));
  setTicks(1010, 990);
  EXPECT_FALSE(load.hasIdleProcessor(0, 0)) << "the idle time may be long past";
}

TEST_F(Load, KeepsWithinTheQuotaOfAnyCgroupAboveIt) {
  const std::map<std::string, std::string> versions[] = {
      {{"/proc/self/cgroup", "0::/job/step\n"},
       {"/sys/fs/cgroup//job/step/cpu.max", "max 100000\n"},
       {"/sys/fs/cgroup//job/cpu.max", "250000 100000\n"}},
      {{"/proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/1\n"},
       {"/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "200000\n"},
       {"/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"}}};
  for (const auto& version : versions) {
    files = version;
    ProcessorLoad load = on(8);
    setRunnable(1);
    EXPECT_TRUE(load.hasIdleProcessor(0, 0));
    setRunnable(2);
    EXPECT_FALSE(load.hasIdleProcessor(0, 0));
  }
}

TEST_F(Load, AssumesOneThreadWhereNothingCanBeRead) {
  EXPECT_TRUE(on(2).hasIdleProcessor(0, 0));
  EXPECT_FALSE(on(1).hasIdleProcessor(0, 0));
}

TEST(MappedTwice, MeansTheSameBytesOfAFileThatCanChange) {
  const std::string maps = "1000-3000 rw-s 00000000 00:01 77    /memfd:grid (deleted)\n"
                           "3000-4000 r--s 00001000 00:01 77    /memfd:grid (deleted)\n"
                           "4000-5000 rw-s 00002000 00:01 77    /memfd:grid (deleted)\n"
                           "5000-6000 r--p 00002000 08:01 12    /bin/program\n"
                           "6000-7000 rw-p 00002000 08:01 12    /bin/program\n"
                           "7000-8000 rw-p 00000000 00:00 0 \n"
                           "8000-9000 rw-p 00000000 00:00 0     [heap]\n";
  for (const std::uint64_t address : {0x1000, 0x3fff})
    EXPECT_TRUE(isMappedTwice(maps, {&address, 1})) << address;
  for (const std::uint64_t address : {0x4000, 0x6000, 0x7000, 0x9000})
    EXPECT_FALSE(isMappedTwice(maps, {&address, 1})) << address;
}

} // namespace
} // namespace loopswap::engine
