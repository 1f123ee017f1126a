#include "tools/tuner/trial_log.h"

#include <algorithm>

namespace loopswap::tuner {

std::vector<std::string> TrialLog::takeBatch(const std::vector<protocol::Candidate>& candidates) {
  std::vector<std::string> batch;
  for (const protocol::Candidate& candidate : candidates)
    if (batch.size() < batchSize && times_.try_emplace(candidate.schedule, 0).second)
      batch.push_back(candidate.schedule);
  return batch;
}

std::vector<protocol::Measurement> TrialLog::all() const {
  std::vector<protocol::Measurement> trials;
  trials.reserve(times_.size());
  for (const auto& [schedule, ns] : times_) trials.push_back({schedule, ns});
  return trials;
}

std::vector<protocol::Measurement> TrialLog::measurements() const {
  std::vector<protocol::Measurement> timed = all();
  std::erase_if(timed, [](const protocol::Measurement& trial) { return trial.medianNs <= 0; });
  std::ranges::sort(timed, {}, &protocol::Measurement::medianNs);
  return timed;
}

} // namespace loopswap::tuner
