#include "runtime/counters/event_table.h"

#include <algorithm>
#include <linux/perf_event.h>

namespace loopswap::counters {
namespace {

constexpr std::array skylakeToIceLake{0x4eU, 0x5eU, 0x55U, 0x8eU, 0x9eU, 0xa5U, 0xa6U, 0x66U,
                                      0x6aU, 0x6cU, 0x7dU, 0x7eU, 0x8cU, 0x8dU, 0xa7U};
/// Sapphire, Emerald and Granite Rapids, and the large cores of Alder, Raptor and Meteor Lake.
constexpr std::array goldenToRedwoodCove{0x8fU, 0xcfU, 0xadU, 0xaeU, 0x97U, 0x9aU,
                                         0xb7U, 0xbaU, 0xbfU, 0xaaU, 0xacU, 0xb5U};
/// Servers from Ice Lake on prefetch straight into L3, and their L3 event leaves that out.
constexpr std::array prefetchingToL3{0x6aU, 0x6cU, 0x8fU, 0xcfU, 0xadU, 0xaeU};

PmuEvent raw(std::string name, std::uint64_t config) {
  return {std::move(name), {.type = PERF_TYPE_RAW, .config = config}};
}

PmuEvent genericReadMisses(std::string name, std::uint64_t cache) {
  const std::uint64_t config = cache | (std::uint64_t{PERF_COUNT_HW_CACHE_OP_READ} << 8U) |
                               (std::uint64_t{PERF_COUNT_HW_CACHE_RESULT_MISS} << 16U);
  return {std::move(name), {.type = PERF_TYPE_HW_CACHE, .config = config}};
}

bool isZen(const Cpu& cpu) { return cpu.vendor == Vendor::Amd && cpu.family >= 0x17; }

std::vector<EventFormula> intelFormulas(const Cpu& cpu) {
  const bool older = std::ranges::count(skylakeToIceLake, cpu.model) != 0;
  if (cpu.family != 6 || (!older && std::ranges::count(goldenToRedwoodCove, cpu.model) == 0))
    return {};
  const bool hidesPrefetches = std::ranges::count(prefetchingToL3, cpu.model) != 0;
  return {{"L1", Prefetches::Included, {raw("L1D:REPLACEMENT", 0x151)}},
          {"L2", Prefetches::Included, {raw("L2_LINES_IN:ALL", older ? 0x1ff1 : 0x1f25)}},
          {"L3",
           hidesPrefetches ? Prefetches::Excluded : Prefetches::Included,
           {raw("LONGEST_LAT_CACHE:MISS", 0x412e)}},
          {"TLB",
           Prefetches::Unknown,
           {raw("DTLB_LOAD_MISSES:WALK_COMPLETED", older ? 0xe08 : 0xe12),
            raw("DTLB_STORE_MISSES:WALK_COMPLETED", older ? 0xe49 : 0xe13)}}};
}

/// Zen has no event for one thread's L3 misses.
std::vector<EventFormula> zenFormulas(const Cpu& cpu) {
  const PmuEvent demand = raw("CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:LS_RD_BLK_C", 0x864);
  // From Zen 3 on, the upper three bits of the unit mask are for L1's prefetchers.
  const std::uint64_t prefetchers = cpu.family >= 0x19 ? 0xff00 : 0x1f00;
  return {{"L1",
           Prefetches::Included,
           {raw("REQUESTS_TO_L2_GROUP1:RD_BLK_L:RD_BLK_X:LS_RD_BLK_C_S", 0xe060)}},
          {"L2",
           Prefetches::Included,
           {demand, raw("L2_PREFETCH_HIT_L3", prefetchers | 0x71U),
            raw("L2_PREFETCH_MISS_L3", prefetchers | 0x72U)}},
          {"L2", Prefetches::Excluded, {demand}}};
}

std::vector<EventFormula> armFormulas() {
  return {{"L1", Prefetches::Excluded, {raw("L1D_CACHE_REFILL", 0x03)}},
          {"L2", Prefetches::Unknown, {raw("L2D_CACHE_REFILL", 0x17)}},
          {"L3", Prefetches::Unknown, {raw("LL_CACHE_MISS_RD", 0x37)}},
          {"TLB", Prefetches::Unknown, {raw("DTLB_WALK", 0x34)}}};
}

} // namespace

std::vector<EventFormula> formulasFor(const Cpu& cpu) {
  std::vector<EventFormula> formulas;
  if (cpu.vendor == Vendor::Intel) formulas = intelFormulas(cpu);
  if (cpu.vendor == Vendor::Arm) formulas = armFormulas();
  if (isZen(cpu)) formulas = zenFormulas(cpu);

  formulas.push_back({"L1",
                      Prefetches::Unknown,
                      {genericReadMisses("perf::L1-DCACHE-LOAD-MISSES", PERF_COUNT_HW_CACHE_L1D)}});
  // On Arm the kernel maps these to the refills of L1, and of the small first level of the TLB.
  if (cpu.vendor != Vendor::Arm) {
    formulas.push_back(
        {isZen(cpu) ? "L2" : "L3",
         Prefetches::Unknown,
         {{"perf::CACHE-MISSES", {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES}}}});
    formulas.push_back({"TLB",
                        Prefetches::Unknown,
                        {genericReadMisses("perf::DTLB-LOAD-MISSES", PERF_COUNT_HW_CACHE_DTLB)}});
  }

  std::vector<EventFormula> byLevel;
  for (const char* level : {"L1", "L2", "L3", "TLB"})
    for (const EventFormula& formula : formulas)
      if (formula.level == level) byLevel.push_back(formula);
  return byLevel;
}

Encoding instructionsEvent() { return {PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS}; }

} // namespace loopswap::counters
