#pragma once

#include "runtime/jit/worker_client.h"

#include <algorithm>

namespace loopswap::jit {

/// Runs jobs of one shape, waits for them all, and gives their replies in the same order.
inline std::vector<protocol::Reply> runJobs(WorkerClient& worker, std::uint64_t shape,
                                            const protocol::ShapeRequest& request,
                                            std::vector<protocol::Job> jobs) {
  std::vector<protocol::Reply> replies(jobs.size(), {.outcome = protocol::Outcome::Failed});
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    jobs[index].id = index;
    jobs[index].shape = shape;
    worker.submit(std::move(jobs[index]), request);
  }
  for (std::size_t due = jobs.size();;) {
    for (protocol::Reply& reply : worker.collect()) {
      replies.at(reply.job) = std::move(reply);
      --due;
    }
    if (due == 0) return replies;
    pollfd interest = worker.interest();
    poll(&interest, 1, 100);
  }
}

} // namespace loopswap::jit
