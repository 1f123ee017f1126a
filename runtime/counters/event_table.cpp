#include "runtime/counters/event_table.h"

#include <algorithm>
#include <linux/perf_event.h>

namespace loopswap::counters {
namespace {

constexpr std::array skylakeToIceLake{0x4eU, 0x5eU, 0x55U, 0x8eU, 0x9eU, 0xa5U, 0xa6U, 0x66U,
                                      0x6aU, 0x6cU, 0x7dU, 0x7eU, 0x8cU, 0x8dU, 0xa7U};
/// Sapphire and Emerald Rapids, and the large cores of Alder and Raptor Lake.
constexpr std::array goldenCove{0x8fU, 0xcfU, 0x97U, 0x9aU, 0xb7U, 0xbaU, 0xbfU};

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
  if (cpu.family != 6 || (!older && std::ranges::count(goldenCove, cpu.model) == 0)) return {};
  return {{"L1", Prefetches::Included, {raw("L1D:REPLACEMENT", 0x151)}},
          {"L2", Prefetches::Included, {raw("L2_LINES_IN:ALL", older ? 0x1ff1 : 0x1f25)}},
          {"L3", Prefetches::Included, {raw("LONGEST_LAT_CACHE:MISS", 0x412e)}}};
}

/// Zen has no event for one thread's L3 misses.
std::vector<EventFormula> zenFormulas() {
  const PmuEvent demand = raw("CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:LS_RD_BLK_C", 0x864);
  return {{"L1",
           Prefetches::Included,
           {raw("REQUESTS_TO_L2_GROUP1:RD_BLK_L:RD_BLK_X:LS_RD_BLK_C_S", 0xe060)}},
          {"L2",
           Prefetches::Included,
           {demand, raw("L2_PREFETCH_HIT_L3", 0x1f71), raw("L2_PREFETCH_MISS_L3", 0x1f72)}},
          {"L2", Prefetches::Excluded, {demand}}};
}

std::vector<EventFormula> armFormulas() {
  return {{"L1", Prefetches::Excluded, {raw("L1D_CACHE_REFILL", 0x03)}},
          {"L2", Prefetches::Unknown, {raw("L2D_CACHE_REFILL", 0x17)}},
          {"L3", Prefetches::Unknown, {raw("LL_CACHE_MISS_RD", 0x37)}}};
}

} // namespace

std::vector<EventFormula> formulasFor(const Cpu& cpu) {
  std::vector<EventFormula> formulas;
  if (cpu.vendor == Vendor::Intel) formulas = intelFormulas(cpu);
  if (cpu.vendor == Vendor::Arm) formulas = armFormulas();
  if (isZen(cpu)) formulas = zenFormulas();

  formulas.push_back({"L1",
                      Prefetches::Unknown,
                      {genericReadMisses("perf::L1-DCACHE-LOAD-MISSES", PERF_COUNT_HW_CACHE_L1D)}});
  // On Arm the kernel maps this one to L1 refills.
  if (cpu.vendor != Vendor::Arm)
    formulas.push_back(
        {isZen(cpu) ? "L2" : "L3",
         Prefetches::Unknown,
         {{"perf::CACHE-MISSES", {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES}}}});
  formulas.push_back({"TLB",
                      Prefetches::Unknown,
                      {genericReadMisses("perf::DTLB-LOAD-MISSES", PERF_COUNT_HW_CACHE_DTLB)}});

  std::vector<EventFormula> byLevel;
  for (const char* level : {"L1", "L2", "L3", "TLB"})
    for (const EventFormula& formula : formulas)
      if (formula.level == level) byLevel.push_back(formula);
  return byLevel;
}

Encoding instructionsEvent() { return {PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS}; }

} // namespace loopswap::counters
