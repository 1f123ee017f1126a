// The knobs of a measured schedule. Each function lists the neighbours along one knob, likeliest
// first, and the table at the end declares it.
#include "passes/plan/space/knobs.h"
#include "passes/transform/schedule_builder.h"

#include <algorithm>

namespace loopswap {
namespace {

constexpr std::int64_t smallestTile = 8;

/// Changes one number in all commands of a type at once.
template <typename Typed, typename Change>
void resizeAll(ScheduleVariation& at, std::int64_t Typed::* number, const Change& change) {
  Schedule changed = at.schedule;
  for (Command& command : changed)
    if (auto* typed = std::get_if<Typed>(&command)) typed->*number = change(typed->*number);
  if (changed != at.schedule) at.neighbours.push_back(std::move(changed));
}

template <typename Typed> bool has(const Schedule& schedule) {
  return std::ranges::any_of(
      schedule, [](const Command& command) { return std::holds_alternative<Typed>(command); });
}

void shrinkTiles(ScheduleVariation& at, std::int64_t divisor) {
  resizeAll(at, &command::Tile::size, [&](std::int64_t size) {
    return std::max(size / divisor, std::min(size, smallestTile));
  });
}

/// What the loop around it reuses is then a strip of the innermost loop's data.
void blockInnermost(ScheduleVariation& at, std::int64_t size) {
  if (at.loops.size() < 2) return;
  ScheduleBuilder builder(at.names);
  const LoopHandle blocks = builder.tile(at.loops.back(), size);
  builder.add(command::Interchange{at.loops.end()[-2], blocks});
  at.append(builder.take());
}

void avoidConflicts(ScheduleVariation& at) {
  if (at.worstArray) {
    at.append({command::Pack{*at.worstArray}});
    if (at.loops.size() > 1) at.append({command::Pack{*at.worstArray, at.loops.front()}});
  }
  shrinkTiles(at, 4);
  blockInnermost(at, smallestTile);
}

void useLessCache(ScheduleVariation& at) {
  shrinkTiles(at, 2);
  shrinkTiles(at, 4);
  blockInnermost(at, 8 * smallestTile);
  blockInnermost(at, 64 * smallestTile);
}

/// What is left are the misses that the hardware does not foresee, and the starts of runs.
void helpPrefetcher(ScheduleVariation& at) {
  if (at.worstArray && !at.loops.empty())
    at.append({command::Prefetch{*at.worstArray, at.loops.back(), prefetchDistance}});
  resizeAll(at, &command::Tile::size, [](std::int64_t size) { return 2 * size; });
}

/// Gives each iteration more independent work, and less counting.
void widenBody(ScheduleVariation& at) {
  constexpr std::int64_t mostCopies = 8;
  const auto doubled = [](std::int64_t count) { return count < mostCopies ? 2 * count : count; };
  resizeAll(at, &command::Jam::factor, doubled);
  resizeAll(at, &command::Unroll::factor, doubled);
  if (!has<command::Jam>(at.schedule) && at.loops.size() > 1)
    at.append({command::Jam{at.loops.end()[-2], 2}});
  if (!has<command::Unroll>(at.schedule) && !at.loops.empty())
    at.append({command::Unroll{at.loops.back(), 4}});
}

/// Puts nearby values in place of each positive number that it visits, one number at a time.
class NumberChanger : public ArgumentVisitor {
public:
  explicit NumberChanger(std::function<void()> onChange) : onChange_(std::move(onChange)) {}

  void number(std::int64_t& value, NumberRange range) override {
    const std::int64_t original = value;
    for (const std::int64_t other : numbersNear(original)) {
      value = other;
      if (range.least <= other && other <= range.most) onChange_();
    }
    value = original;
  }

  void expression(Affine& value) override {
    if (!value.isConstant()) return;
    const std::int64_t original = value.constant();
    for (const std::int64_t other : numbersNear(original)) {
      value = other;
      onChange_();
    }
    value = original;
  }

private:
  static std::set<std::int64_t> numbersNear(std::int64_t number) {
    constexpr std::int64_t smallNumber = 16;
    if (number < 1) return {};
    std::set<std::int64_t> near{number * 2, number / 2, number * 3 / 2, number * 3 / 4};
    if (number <= smallNumber) near.insert({number - 1, number + 1});
    near.erase(number);
    near.erase(0);
    return near;
  }

  std::function<void()> onChange_;
};

void changeEachNumber(ScheduleVariation& at) {
  Schedule changed = at.schedule;
  NumberChanger changer([&] { at.neighbours.push_back(changed); });
  for (Command& command : changed) visitArguments(command, changer);
}

} // namespace

std::vector<ScheduleKnob> scheduleKnobs() {
  return {
      {Cause::Conflicts, avoidConflicts}, {Cause::LessCapacity, useLessCache},
      {Cause::Prefetch, helpPrefetcher},  {Cause::NotMemoryBound, widenBody},
      {std::nullopt, changeEachNumber},
  };
}

} // namespace loopswap
