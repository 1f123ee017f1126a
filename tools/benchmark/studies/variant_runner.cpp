// Linked with a workload and one variant of the region at line LINE, in place of the runtime. It
// prints the inputs of that region's first call, runs the variant twice on them, and exits.
#include "protocol/variant_entry.h"

#include <cstdio>
#include <cstdlib>

// The build gives these.
#ifndef LINE
#define LINE 0
#define STEPS 0
#define SCRATCH_BYTES 0
#endif

using namespace loopswap::protocol;

extern "C" {
// NOLINTBEGIN(readability-identifier-naming): they are defined in C.
void workload_setup();
void workload_reset();
void workload_call();
// NOLINTEND(readability-identifier-naming)
std::int32_t loopswap_variant(Word* frame, const VariantContext* context);
}

std::int32_t loopswap_enter(RegionSlot* slot, Word* frame, Probe* /*probe*/) noexcept {
  const RegionDescriptor& region = *slot->descriptor;
  if (region.line != LINE || (region.completeFrame && !region.completeFrame(frame)))
    return runOriginal;
  for (std::uint32_t input = 0; input < region.inputCount; ++input)
    std::fprintf(stderr, "input %lu\n", frame[input]);
  constexpr std::size_t page = 4096;
  const VariantContext context{std::aligned_alloc(page, (SCRATCH_BYTES / page + 1) * page), 0,
                               STEPS};
  for (int call = 0; call < 2; ++call) loopswap_variant(frame, &context);
  std::exit(0);
}

void loopswap_leave(RegionSlot* /*slot*/, Probe* /*probe*/) noexcept {}

int main() {
  workload_setup();
  workload_reset();
  workload_call();
  return 1;
}
