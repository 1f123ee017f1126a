// How many threads call a region side by side. Their times add up to that many times what the
// application's clock shows.
#pragma once

#include "runtime/dispatch/events.h"

#include <map>

namespace loopswap::engine {

class CallingThreads {
public:
  void note(const dispatch::Sample& sample);
  /// A thread counts from the start of its first sample to the end of its last. At least 1.
  [[nodiscard]] std::size_t mostAtOnce() const;

private:
  struct Span {
    dispatch::Nanoseconds start;
    dispatch::Nanoseconds end;
  };

  std::map<std::uint32_t, Span> spans_;
  mutable std::optional<std::size_t> mostAtOnce_;
};

} // namespace loopswap::engine
