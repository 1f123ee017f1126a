#include "tools/profile/add_up_samples.h"

#include <algorithm>
#include <set>

namespace loopswap::profile {
namespace {

using report::SampledPlace;

/// Adds up the samples of each place, and of each of its callees.
class PlaceTimes {
public:
  void add(const SampledPlace& place, bool inSystem, double ns) {
    auto& [sum, callees] = places_.try_emplace(place.key(), place, Callees()).first->second;
    sum.ns += ns;
    if (inSystem) sum.systemNs += ns;
    if (!place.callee.empty()) callees[place.callee] += ns;
  }

  std::vector<SampledPlace> finish() && {
    std::vector<SampledPlace> places;
    for (auto& [key, entry] : places_) {
      auto& [sum, callees] = entry;
      if (!callees.empty())
        std::tie(sum.callee, sum.calleeNs) =
            *std::ranges::max_element(callees, {}, &Callees::value_type::second);
      places.push_back(std::move(sum));
    }
    return places;
  }

private:
  using Callees = std::map<std::string, double>;
  std::map<SampledPlace::Key, std::pair<SampledPlace, Callees>> places_;
};

} // namespace

ProcessProfile addUpSamples(const std::vector<PlacedSample>& samples, double periodNs,
                            double preemptedNs) {
  std::set<SampledPlace::Key> parallel;
  for (const PlacedSample& sample : samples)
    if (!sample.onMainThread)
      for (const SampledPlace& place : sample.places) parallel.insert(place.key());
  const auto isSerial = [&](const PlacedSample& sample) {
    return !sample.isWaiting && std::ranges::none_of(sample.places, [&](const auto& place) {
      return parallel.contains(place.key());
    });
  };
  const auto isIdle = [](const PlacedSample& each) { return each.isWaiting && !each.onMainThread; };
  const auto shareOfRunning = [](auto& each) { return 1 - each.share - each.shareOfPreempted; };

  double besideSerial = 0, idle = 0;
  for (const PlacedSample& sample : samples) {
    if (isSerial(sample)) besideSerial += shareOfRunning(sample);
    if (isIdle(sample)) idle += sample.share;
  }
  const double moved = std::min(besideSerial, idle);

  PlaceTimes times;
  for (const PlacedSample& sample : samples) {
    double share = sample.share;
    if (idle > 0 && isSerial(sample)) {
      share +=
          sample.shareOfPreempted + (moved > 0 ? shareOfRunning(sample) * moved / besideSerial : 0);
      preemptedNs -= sample.shareOfPreempted * periodNs;
    }
    if (moved > 0 && isIdle(sample)) share *= 1 - moved / idle;
    // A thread that spins keeps offering its processor to others, which is no page fault.
    for (const SampledPlace& place : sample.places)
      times.add(place, sample.inSystem && !sample.isWaiting, share * periodNs);
  }
  return {std::move(times).finish(), std::max(0.0, preemptedNs)};
}

} // namespace loopswap::profile
