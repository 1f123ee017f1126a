// The worker's threads.
#include "tools/worker/thread_pool.h"

#include "runtime/support/read_text.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <latch>
#include <thread>

namespace loopswap::worker {
namespace {

bool fallsAsleep(pid_t thread) {
  const std::string path = "/proc/self/task/" + std::to_string(thread) + "/stat";
  for (int look = 0; look < 10'000; ++look) {
    if (readText(path.c_str()).find(") S ") != std::string::npos) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

/// Ends the process, since a pool's threads never end.
[[noreturn]] void runTwoTasksThatWaitForEachOther() {
  ThreadPool pool(2, std::size_t{1} << 20);
  std::array<pid_t, 3> threads{};
  std::latch together(2);
  std::latch done(threads.size());
  for (pid_t& thread : threads)
    pool.enqueue([&] {
      thread = gettid();
      if (&thread != &threads.back()) together.arrive_and_wait();
      done.count_down();
    });
  done.wait();
  const bool usedTwo =
      threads[0] != threads[1] && (threads[2] == threads[0] || threads[2] == threads[1]);
  _exit(usedTwo && fallsAsleep(threads[0]) && fallsAsleep(threads[1]) ? 0 : 1);
}

TEST(ThreadPool, RunsTasksSideBySideUpToItsLimitAndThenSleeps) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(runTwoTasksThatWaitForEachOther(), testing::ExitedWithCode(0), "");
}

} // namespace
} // namespace loopswap::worker
