#include "tools/tuner/search_scheduler.h"

#include <algorithm>
#include <utility>

namespace loopswap::tuner {
namespace {

/// Until a shape has had a turn, planning and compiling are taken to need this long, and loading
/// its data this long for each byte.
constexpr double usualCompilingNs = 300e6;
constexpr double usualOpeningNsPerByte = 3;
/// A first turn is expected to save this share of a shape's time. Later turns find less and less.
constexpr double usualGain = 0.25;

/// A turn may take this many times as long as expected, even if that is more than its share.
constexpr double patience = 3;
/// A turn is begun if this share of its expected time is left, since it may time part of a batch.
constexpr double usefulPart = 2.0 / 3;
/// Work that a limit cut short has this chance to end if it gets as long again.
constexpr double chanceAfterLimit = 1.0 / 3;

constexpr double finalsShare = 0.15;
/// Storing the results takes this long, and freeing the data and its files this long for each byte.
/// That is kept back from the budget, up to a share of it.
constexpr double usualClosingNs = 300e6;
constexpr double usualClosingNsPerByte = 0.6;
constexpr double mostClosingShare = 0.05;

/// An open shape holds a worker, and its data as it is now, before a call and after one.
constexpr std::uint64_t workerBytes = std::uint64_t{64} << 20;
constexpr std::uint64_t copiesOfData = 3;
/// Each worker is a process, and takes two descriptors.
constexpr std::size_t mostOpen = 64;

double closingNs(const std::vector<ShapeProfile>& shapes) {
  double ns = usualClosingNs;
  for (const ShapeProfile& shape : shapes)
    ns += usualClosingNsPerByte * static_cast<double>(shape.dataBytes);
  return ns;
}

} // namespace

double SearchScheduler::ShapeState::costNs(bool ofFinal) const {
  return (isOpen ? 0 : openingNs) + (ofFinal ? finalNs : turnNs);
}

double SearchScheduler::ShapeState::value(bool ofFinal) const {
  const double gain = ofFinal ? 1 : (usualGain + lastGain) / (1 + turns);
  const double chance = wasCutShort && !ofFinal ? chanceAfterLimit : 1;
  return weight * ratio * gain * chance / std::max(costNs(ofFinal), 1.0);
}

SearchScheduler::SearchScheduler(const std::vector<ShapeProfile>& shapes, double budgetNs,
                                 std::uint64_t memoryBytes)
    : budgetNs_(budgetNs - std::min(mostClosingShare * budgetNs, closingNs(shapes))),
      memoryBytes_(memoryBytes) {
  for (const ShapeProfile& shape : shapes) {
    totalWeight_ += shape.weight;
    shapes_.push_back(
        {.weight = shape.weight,
         .openBytes = workerBytes + (copiesOfData * shape.dataBytes),
         .openingNs = (usualOpeningNsPerByte * static_cast<double>(shape.dataBytes)) + shape.callNs,
         .turnNs = usualCompilingNs + shape.callNs,
         .callNs = shape.callNs,
         .ratio = shape.storedRatio,
         .turns = shape.storedTurns,
         .awaitsFirstTurn = shape.storedTurns == 0});
  }
}

std::optional<ShapeTurn> SearchScheduler::next(double elapsedNs) {
  const double leftNs = budgetNs_ - elapsedNs;
  const double graceNs = timedAVariant_ ? 0 : std::max(firstVariantNs - budgetNs_, 0.0);
  std::optional<ShapeTurn> turn = nextSearch(leftNs + graceNs, true);
  if (!turn) turn = nextSearch(leftNs + graceNs - reserveForFinalsNs(), false);
  if (!turn) turn = nextFinal(leftNs);
  if (!turn) return std::nullopt;
  turn->targetNs = std::min(turn->limitNs, leftNs);
  turn->shareNs = budgetNs_ * shapes_[turn->shape].weight / totalWeight_;
  turn->toClose = makeRoomFor(turn->shape);
  return turn;
}

/// A turn's limit is the shape's share of the time that is available, without what the first turns
/// of the others need. So a shape that is slow to plan uses up only its own time.
std::optional<ShapeTurn> SearchScheduler::nextSearch(double availableNs, bool firstTurns) const {
  const ShapeState* best = nullptr;
  double searchingWeight = 0;
  double firstTurnsNs = 0;
  for (const ShapeState& shape : shapes_) {
    if (!shape.searches || usefulPart * shape.costNs(false) >= availableNs) continue;
    searchingWeight += shape.weight;
    if (shape.awaitsFirstTurn != firstTurns) continue;
    if (firstTurns) firstTurnsNs += shape.costNs(false);
    if (!best || shape.value(false) > best->value(false)) best = &shape;
  }
  if (!best) return std::nullopt;
  const double othersNs = firstTurns ? firstTurnsNs - best->costNs(false) : 0;
  const double fairNs =
      std::min(availableNs * best->weight / searchingWeight, availableNs - othersNs);
  const double neededNs = (best->wasCutShort ? 1 : patience) * best->costNs(false);
  return ShapeTurn{.shape = static_cast<std::size_t>(best - shapes_.data()),
                   .limitNs = std::min(std::max(fairNs, neededNs), availableNs)};
}

std::optional<ShapeTurn> SearchScheduler::nextFinal(double availableNs) const {
  const ShapeState* best = nullptr;
  double finalsWeight = 0;
  for (const ShapeState& shape : shapes_) {
    if (shape.finalNs == 0 || shape.costNs(true) > availableNs) continue;
    finalsWeight += shape.weight * shape.ratio;
    if (!best || shape.value(true) > best->value(true)) best = &shape;
  }
  if (!best) return std::nullopt;
  const double fairNs = availableNs * best->weight * best->ratio / finalsWeight;
  return ShapeTurn{.shape = static_cast<std::size_t>(best - shapes_.data()),
                   .isFinal = true,
                   .limitNs = std::min(best->costNs(true) + fairNs, availableNs)};
}

double SearchScheduler::reserveForFinalsNs() const {
  const double reserveNs = finalsShare * budgetNs_;
  const auto hasFinal = [&](const ShapeState& shape) {
    return shape.finalNs > 0 && shape.costNs(true) <= reserveNs;
  };
  return std::ranges::any_of(shapes_, hasFinal) ? reserveNs : 0;
}

/// Opens the shape, and closes those that are least likely to have another turn until it fits.
std::vector<std::size_t> SearchScheduler::makeRoomFor(std::size_t shape) {
  shapes_[shape].isOpen = true;
  std::uint64_t bytes = 0;
  std::vector<std::size_t> others;
  for (std::size_t index = 0; index < shapes_.size(); ++index) {
    if (!shapes_[index].isOpen) continue;
    bytes += shapes_[index].openBytes;
    if (index != shape) others.push_back(index);
  }
  std::ranges::sort(others, {}, [&](std::size_t index) {
    return shapes_[index].searches ? shapes_[index].value(false) : 0;
  });
  std::vector<std::size_t> closed;
  for (const std::size_t index : others) {
    if (bytes <= memoryBytes_ && others.size() - closed.size() < mostOpen) break;
    bytes -= shapes_[index].openBytes;
    shapes_[index].isOpen = false;
    closed.push_back(index);
  }
  return closed;
}

void SearchScheduler::record(const ShapeTurn& turn, const TurnReport& report) {
  using Ending = TurnReport::Ending;
  ShapeState& shape = shapes_[turn.shape];
  const bool isOver = turn.isFinal || report.ending == Ending::Failed;
  timedAVariant_ |= report.timedAVariant;
  shape.awaitsFirstTurn &= report.ending == Ending::Compiled;
  shape.wasCutShort = report.ending == Ending::OutOfTime;
  shape.searches = !isOver && report.ending != Ending::Exhausted;
  shape.isOpen = report.ending != Ending::Failed;
  shape.finalNs = isOver ? 0 : report.finalNs;
  if (report.openingNs > 0) shape.openingNs = report.openingNs;
  // Work that was cut short goes on in the next turn, and is taken to need as long again.
  const double earlierNs = std::exchange(shape.cutShortNs, 0);
  if (shape.wasCutShort || report.ending == Ending::Compiled) {
    shape.cutShortNs = earlierNs + report.tookNs;
    shape.turnNs = shape.wasCutShort ? shape.cutShortNs : usualCompilingNs + shape.callNs;
    return;
  }
  shape.turnNs = earlierNs + report.tookNs - report.openingNs;
  shape.lastGain = std::max(1 - (report.ratio / shape.ratio), 0.0);
  shape.ratio = report.ratio;
  ++shape.turns;
}

} // namespace loopswap::tuner
