// The regions that have been called, and the stored winners that wait for their first calls.
#pragma once

#include "runtime/dispatch/options.h"

namespace loopswap::dispatch {

class RegionList {
public:
  RegionList(Host& host, const Options& options, Arena& arena)
      : host_(host), options_(options), arena_(arena) {}

  /// The slot's region, which its first call adds to the list. Null if memory ran out or the slot
  /// is of another version; the slot is then disarmed.
  Region* regionOf(protocol::RegionSlot& slot) noexcept {
    void* known = std::atomic_ref(slot.runtimeState).load(std::memory_order_acquire);
    return known ? static_cast<Region*>(known) : add(slot);
  }

  /// Call from one thread only. The winner must stay for as long as calls are made.
  void offer(Preloaded& winner) {
    winner.older = preloaded_.load();
    preloaded_ = &winner;
  }

  /// The head of the list through `Region::older`.
  [[nodiscard]] Region* newest() const { return newest_.load(); }
  /// The version of a region that this runtime cannot read, if one was called.
  [[nodiscard]] std::optional<std::uint32_t> foreignAbi() const;

private:
  Region* add(protocol::RegionSlot& slot) noexcept;

  Host& host_;
  const Options& options_;
  Arena& arena_;
  std::atomic<std::int64_t> foreignAbi_ = -1;
  std::atomic<Region*> newest_ = nullptr;
  std::atomic<Preloaded*> preloaded_ = nullptr;
};

} // namespace loopswap::dispatch
