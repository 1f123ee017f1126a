// Links the winners that the program used last time, so that first calls which are still to come
// need not wait for anything.
#pragma once

#include "runtime/engine/context/context.h"
#include "runtime/store/entry.h"

#include <list>

namespace loopswap::engine {

inline constexpr std::size_t maxPreloadedWinners = 32;

/// Every `dispatch::Preloaded` is a part of one of these.
struct PreloadedWinner : dispatch::Preloaded {
  store::Entry entry;
  /// Null if the original is to run.
  std::unique_ptr<jit::Code> code;
};

bool allowsPreloading(const Config& config);

/// Offers each to the dispatcher, which the result must outlive. What cannot be used is skipped in
/// silence: the engine finds it again when its region is called. Ends early once `stopping` is set.
std::list<PreloadedWinner> preloadWinners(const Parts& parts, const Config& config,
                                          const std::string& program,
                                          const std::function<std::string()>& cpu,
                                          const std::atomic<bool>& stopping);

} // namespace loopswap::engine
