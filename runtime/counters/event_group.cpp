#include "runtime/counters/event_group.h"

#include <algorithm>
#include <cerrno>

namespace loopswap::counters {

int EventGroup::open(const PerfSystem& system, std::span<const Encoding> events) {
  close(system);
  if (events.empty() || events.size() > maxEvents) return EINVAL;
  int result = 0;
  for (const Encoding& event : events) {
    result = system.open(event, size_ == 0 ? -1 : descriptors_[0]);
    if (result < 0) break;
    descriptors_[size_] = result;
    ids_[size_++] = system.identify(result);
  }
  if (result >= 0) result = system.enable(descriptors_[0]);
  if (result >= 0) return 0;
  close(system);
  return -result;
}

void EventGroup::close(const PerfSystem& system) {
  for (; size_ > 0; --size_)
    if (system.identify(descriptors_[size_ - 1]) == ids_[size_ - 1])
      system.close(descriptors_[size_ - 1]);
}

Reading EventGroup::read(const PerfSystem& system) const {
  if (size_ == 0 || system.identify(descriptors_[0]) != ids_[0]) return {};
  constexpr std::size_t headerWords = 3;
  std::array<std::uint64_t, headerWords + maxEvents> words{};
  const auto expectedBytes = static_cast<long>((headerWords + size_) * sizeof words[0]);
  if (system.read(descriptors_[0], words) != expectedBytes) return {};
  Reading reading{.group = ids_[0], .enabledNs = words[1], .runningNs = words[2]};
  std::copy_n(words.begin() + headerWords, size_, reading.values.begin());
  return reading;
}

} // namespace loopswap::counters
