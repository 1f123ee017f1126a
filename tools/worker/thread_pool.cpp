#include "tools/worker/thread_pool.h"

#include "runtime/support/thread.h"

#include <utility>

namespace loopswap::worker {

void ThreadPool::enqueue(std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  taskArrived_.notify_one();
  if (busyThreads_ + tasks_.size() <= threads_ || threads_ == mostThreads_) return;
  try {
    const auto body = [](void* self) -> void* { static_cast<ThreadPool*>(self)->work(); };
    pthread_detach(startThread(stackBytes_, body, this));
    ++threads_;
  } catch (const std::system_error&) {
    if (threads_ == 0) throw;
  }
}

void ThreadPool::work() {
  for (std::unique_lock lock(mutex_);; --busyThreads_) {
    taskArrived_.wait(lock, [this] { return !tasks_.empty(); });
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    ++busyThreads_;
    lock.unlock();
    // What the task holds may take long to destroy, so that is done without the lock too.
    std::exchange(task, {})();
    lock.lock();
  }
}

} // namespace loopswap::worker
