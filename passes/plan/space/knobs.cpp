#include "passes/plan/space/knobs.h"

#include <algorithm>

namespace loopswap {
namespace {

constexpr double mostOperationsInLanes = 600;
/// The compiler needs these beside one register for each copy of the body.
constexpr std::int64_t spareRegisters = 2;
/// Accesses count for a little, so that one array is the worst even where none misses.
constexpr double missesPerAccess = 1e-3;

bool fitsLoops(const NestConfig& config, const Nest& nest) {
  const VectorShape& shape = config.shape;
  const std::int64_t fewestTrips = config.lanes() - (shape.maskedTail ? shape.width - 2 : 0);
  return config.jam >= 1 && shape.vectors >= 1 &&
         (config.jam == 1 || config.jam <= nest.loop(config.jamLoop).mostTrips) &&
         (config.vectorLoop.empty() ||
          (shape.width >= 2 && fewestTrips <= nest.loop(config.vectorLoop).mostTrips));
}

} // namespace

void NestVariation::add(const std::function<void(NestConfig&)>& change) {
  NestConfig changed = config;
  change(changed);
  const std::int64_t copies = changed.copies();
  if (!fitsLoops(changed, nest) ||
      copies > std::max(machine.target.vectorRegisters - spareRegisters, config.copies()) ||
      (copies > 1 && static_cast<double>(copies) * nest.operations > mostOperationsInLanes))
    return;
  // Rows that stream side by side leave lines half written, and each then goes to memory twice.
  if (changed.streams && changed.jam > 1) return;
  // A block of the vector loop holds whole strips.
  for (auto& [loop, size] : changed.blocks)
    if (loop == changed.vectorLoop) size = ceilDivide(size, changed.lanes()) * changed.lanes();
  neighbours.push_back(std::move(changed));
}

ScheduleVariation::ScheduleVariation(const Schedule& varied, const Tree& finished,
                                     const MissPrediction& misses)
    : schedule(varied), names(finished) {
  for (const Loop* loop : busiestLoops(finished))
    if (loop->kind == LoopKind::Sequential) loops.emplace_back(loop->counter);
  std::map<std::string, double> missesByArray;
  for (const ReferencePrediction& reference : misses.references)
    if (!reference.written && finished.array(reference.array).storage == Storage::Memory)
      missesByArray[reference.array] +=
          reference.misses[0] + (reference.accesses * missesPerAccess);
  const auto worst =
      std::ranges::max_element(missesByArray, {}, [](const auto& entry) { return entry.second; });
  if (worst != missesByArray.end()) worstArray = worst->first;
}

void ScheduleVariation::append(const Schedule& commands) {
  neighbours.push_back(followedBy(schedule, commands));
}

} // namespace loopswap
