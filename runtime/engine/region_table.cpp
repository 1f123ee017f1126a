#include "runtime/engine/region_table.h"

#include "runtime/store/entry.h"

#include <algorithm>

namespace loopswap::engine {
namespace {

/// A region's back-off starts at one tick, and doubles each time up to this.
constexpr Nanoseconds longestBackOffNs = 1'600'000'000;
/// One with a hot shape is armed more often, since its windows tell how much time the shape takes.
constexpr double windowsPerRun = 50;

} // namespace

void RegionTable::update() {
  dispatch::Region* newest = context_.dispatcher.regions().newest();
  std::vector<dispatch::Region*> added;
  for (auto* region = newest; region != newest_; region = region->older) added.push_back(region);
  newest_ = newest;
  std::ranges::reverse(added);
  for (dispatch::Region* region : added) recordOf(*region);
}

RegionTable::RegionRecord& RegionTable::recordOf(dispatch::Region& region) {
  const auto id = static_cast<std::uint32_t>(records_.size());
  const auto [found, isNew] = records_.try_emplace(&region, RegionRecord{.id = id});
  if (isNew)
    context_.trace.region(id, region.descriptor, store::hashText(region.descriptor),
                          region.outer ? store::hashText(region.outer->descriptor) : "",
                          region.runLines);
  return found->second;
}

trace::ShapeId RegionTable::addShape(dispatch::Region& region) {
  RegionRecord& record = recordOf(region);
  return {record.id, record.shapeCount++};
}

void RegionTable::armActive() {
  for (const auto& [region, record] : records_)
    if (region->activeShapes > 0) region->endBackOff();
}

void RegionTable::armDue() {
  const Nanoseconds now = context_.host.now();
  for (auto& [region, record] : records_) {
    if (!region->backedOff.load() || now < record.nextArming) continue;
    const Nanoseconds wantedNs = record.shapeCount > 0
                                     ? static_cast<Nanoseconds>(context_.runNs() / windowsPerRun)
                                     : 2 * record.backOffNs;
    record.backOffNs = std::clamp(wantedNs, tickNs, longestBackOffNs);
    record.nextArming = now + record.backOffNs;
    dispatch::BackOff::openLaterWindow(*region, now);
    region->endBackOff();
  }
}

void RegionTable::reportUnused() {
  for (const auto& [region, record] : records_) {
    const std::string place = std::string(region->descriptor.kernel) + ", line " +
                              std::to_string(region->descriptor.line);
    if (region->sawOtherFloatMode)
      context_.trace.note("warning", place +
                                         ": the original ran the calls that were made with "
                                         "another rounding mode, with floating-point traps, or in "
                                         "exact mode with denormals flushed to zero");
    else if (record.shapeCount == 0 && !region->outer && tunesHotShapes(context_.config.mode))
      context_.trace.note("info", place + ": its calls were too few or too short to tune");
  }
  for (const Pin& pin : context_.config.pins) {
    const bool matched = std::ranges::any_of(records_, [&](const auto& known) {
      const protocol::RegionDescriptor& region = known.first->descriptor;
      return (pin.isForRun ? findPin({pin}, region) : findPin({pin}, region.kernel, region.line)) !=
             nullptr;
    });
    const std::string text = "the schedule pinned for " + pin.kernel +
                             (pin.line > 0 ? ":" + std::to_string(pin.line) : "") +
                             (pin.isForRun ? "+" : "") + " matches no region that ran";
    if (!matched && !records_.empty()) context_.warn(text, text);
  }
}

} // namespace loopswap::engine
