// Threads for the worker's jobs, which sleep as soon as they have none.
//
// TBB's would spin first. That takes time from the application, and the runtime, which counts
// runnable threads, would conclude that no processor is idle.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

namespace loopswap::worker {

/// Its threads never end, so it must last until the process does.
class ThreadPool {
public:
  ThreadPool(std::size_t mostThreads, std::size_t stackBytes)
      : mostThreads_(mostThreads), stackBytes_(stackBytes) {}

  /// Tasks start in order. Throws std::system_error if not even one thread can be started.
  void enqueue(std::function<void()> task);

private:
  [[noreturn]] void work();

  std::size_t mostThreads_;
  std::size_t stackBytes_;
  std::mutex mutex_;
  std::condition_variable taskArrived_;
  std::deque<std::function<void()>> tasks_;
  std::size_t threads_ = 0;
  std::size_t busyThreads_ = 0;
};

} // namespace loopswap::worker
