#include "runtime/dispatch/region_list.h"

#include "protocol/bitcode_pack.h"
#include "runtime/dispatch/back_off.h"

namespace loopswap::dispatch {

std::optional<std::uint32_t> RegionList::foreignAbi() const {
  if (const std::int64_t version = foreignAbi_.load(); version >= 0) return version;
  return std::nullopt;
}

Region* RegionList::add(protocol::RegionSlot& slot) noexcept {
  const bool readable = protocol::isKnownRegionAbi(slot.descriptor->abiVersion);
  Region* region = readable ? Region::make(slot, arena_) : nullptr;
  if (!region) {
    std::atomic_ref(slot.armed).store(0);
    if (!readable && foreignAbi_.exchange(slot.descriptor->abiVersion) < 0) host_.wakeEngine();
    return nullptr;
  }
  const std::uint32_t flags = region->descriptor.flags;
  region->fastMath = options_.fastMath || (flags & protocol::FastMathRequested) != 0;
  region->toleratesFlushing = region->fastMath || (flags & protocol::ToleratesFlushing) != 0;
  region->preloaded = &preloaded_;
  if ((flags & protocol::IsInnerRegion) != 0)
    region->outer = static_cast<Region*>(std::atomic_ref(slot.outer->runtimeState).load());
  BackOff::openFirstWindow(*region, host_.now());
  if (void* other = nullptr;
      !std::atomic_ref(slot.runtimeState).compare_exchange_strong(other, region))
    return static_cast<Region*>(other);

  region->older = newest_.load();
  while (!newest_.compare_exchange_weak(region->older, region)) {
  }
  if (!region->older && options_.traced) host_.wakeEngine();
  return region;
}

} // namespace loopswap::dispatch
