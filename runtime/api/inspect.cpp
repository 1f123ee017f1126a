// The functions that list regions and variants.
#include "runtime/api/lifetime.h"
#include "runtime/api/loaded_regions.h"
#include "runtime/api/status.h"

#include <algorithm>

namespace loopswap::api {
namespace {

/// A copy that stays valid while the engine goes on.
struct KnownVariant {
  const protocol::RegionDescriptor* region;
  trace::ShapeId id;
  protocol::Candidate candidate;
  trace::Result result;
  bool isWinner;
};

std::vector<loopswap_misses> missesOf(const KnownVariant& known) {
  std::vector<loopswap_misses> levels;
  levels.reserve(known.candidate.predictedMisses.size());
  for (const auto& [level, misses] : known.candidate.predictedMisses)
    levels.push_back({level.c_str(), misses, -1});
  for (const protocol::LevelMisses& measured : known.result.measured.misses) {
    const auto level =
        std::ranges::find_if(levels, [&](auto& each) { return measured.level == each.level; });
    if (level == levels.end())
      levels.push_back({measured.level.c_str(), -1, measured.misses});
    else
      level->measured = measured.misses;
  }
  return levels;
}

loopswap_variant_info infoOf(const KnownVariant& known,
                             const std::vector<loopswap_misses>& misses) {
  return {.size = sizeof(loopswap_variant_info),
          .kernel = known.region->kernel,
          .file = known.region->file,
          .line = known.region->line,
          .region = known.id.region,
          .shape = known.id.shape,
          .variant = known.result.variant,
          .schedule = known.candidate.schedule.c_str(),
          .vector_width = known.candidate.vectorWidth,
          .is_winner = known.isWinner,
          .calls = known.result.calls,
          .predicted_ns = known.candidate.predictedNs,
          .median_ns = known.result.medianNs,
          .miss_source = known.result.source.c_str(),
          .misses = misses.data(),
          .level_count = misses.size()};
}

} // namespace
} // namespace loopswap::api

using namespace loopswap;
using namespace loopswap::api;
using engine::Engine;

const char* loopswap_version() { return LOOPSWAP_RELEASE; }

loopswap_status loopswap_list_regions(loopswap_region_callback callback, void* user) {
  return attempt([=] {
    require(callback != nullptr, "the callback is null");
    for (const LoadedRegion& region : loadedRegions()) {
      const loopswap_region_info info{sizeof info, region.kernel.c_str(), region.file.c_str(),
                                      region.line, region.loopDepth};
      callback(&info, user);
    }
  });
}

loopswap_status loopswap_list_variants(loopswap_variant_callback callback, void* user) {
  return attempt([=] {
    require(callback != nullptr, "the callback is null");
    std::vector<KnownVariant> all;
    withEngine([&](Engine& engine) {
      for (const auto& session : engine.sessions())
        for (engine::VariantId id = 0; id < session->variants().size(); ++id)
          all.push_back({&session->record().region(), session->record().id(),
                         session->variants()[id].compiled.candidate, session->variants().result(id),
                         id == session->variants().incumbent()});
    });
    for (const KnownVariant& known : all) {
      const std::vector<loopswap_misses> misses = missesOf(known);
      const loopswap_variant_info info = infoOf(known, misses);
      callback(&info, user);
    }
  });
}
