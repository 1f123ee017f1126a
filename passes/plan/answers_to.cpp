#include "passes/plan/answers_to.h"

#include "passes/cache/count_instances.h"
#include "passes/plan/recipe.h"

#include <algorithm>

namespace loopswap {
namespace {

constexpr std::int64_t smallestTile = 8;
constexpr std::int64_t mostCopies = 8;

class Editor {
public:
  Editor(const Schedule& schedule, const Tree& finished, const MissPrediction& misses)
      : schedule_(schedule) {
    double busiest = -1;
    forEachLoop(finished.body, {.domain = finished.assumptions}, [&](auto& loop, const Cursor& at) {
      const Cursor inside = at.inside(loop);
      const double runs = countInstances(inside, finished.typicalValues());
      if (runs <= busiest) return;
      busiest = runs;
      loops_.clear();
      for (const Loop* around : inside.loops)
        if (around->kind == LoopKind::Sequential) loops_.push_back(Affine::of(around->counter));
    });
    std::map<std::string, double> missesByArray;
    for (const ReferencePrediction& reference : misses.references)
      if (!reference.written && finished.array(reference.array).storage == Storage::Memory)
        missesByArray[reference.array] += reference.misses[0] + (reference.accesses / 1000);
    const auto worst =
        std::ranges::max_element(missesByArray, {}, [](const auto& entry) { return entry.second; });
    if (worst != missesByArray.end()) worstArray_ = Affine::of(worst->first);
  }

  std::vector<Schedule> answers(Cause cause) && {
    switch (cause) {
    case Cause::Conflicts:
      pack();
      shrinkTiles(4);
      blockInnermost(smallestTile);
      break;
    case Cause::LessCapacity:
      shrinkTiles(2);
      shrinkTiles(4);
      blockInnermost(8 * smallestTile);
      blockInnermost(64 * smallestTile);
      break;
    case Cause::Prefetch:
      // What is left are the misses that the hardware does not foresee, and the starts of runs.
      if (worstArray_ && !loops_.empty())
        append({{"prefetch", {*worstArray_, loops_.back(), prefetchDistance}}});
      resize("tile", [](std::int64_t size) { return 2 * size; });
      break;
    case Cause::NotMemoryBound: widen(); break;
    }
    return std::move(found_);
  }

private:
  void append(const Schedule& commands) {
    Schedule& longer = found_.emplace_back(schedule_);
    longer.insert(longer.end(), commands.begin(), commands.end());
  }

  /// Every command of that name at once.
  template <typename Change> void resize(std::string_view name, const Change& change) {
    Schedule changed = schedule_;
    for (Command& command : changed)
      if (command.name == name && command.arguments.size() > 1 && command.arguments[1].isConstant())
        command.arguments[1] = change(command.arguments[1].constant());
    if (changed != schedule_) found_.push_back(std::move(changed));
  }

  void pack() {
    if (!worstArray_) return;
    append({{"pack", {*worstArray_}}});
    if (loops_.size() > 1) append({{"pack", {*worstArray_, loops_.front()}}});
  }

  void shrinkTiles(std::int64_t divisor) {
    resize("tile", [&](std::int64_t size) {
      return std::max(size / divisor, std::min(size, smallestTile));
    });
  }

  /// What the loop around it reuses is then a strip of the innermost loop's data.
  void blockInnermost(std::int64_t size) {
    if (loops_.size() < 2) return;
    const Affine tiles = Affine::of(loops_.back().text() + ".t");
    append({{"tile", {loops_.back(), size}}, {"interchange", {loops_[loops_.size() - 2], tiles}}});
  }

  /// More independent work for each iteration, and less counting.
  void widen() {
    const auto doubled = [](std::int64_t count) { return count < mostCopies ? 2 * count : count; };
    const auto has = [&](std::string_view name) {
      return std::ranges::count(schedule_, name, &Command::name) > 0;
    };
    resize("jam", doubled);
    resize("unroll", doubled);
    if (!has("jam") && loops_.size() > 1) append({{"jam", {loops_[loops_.size() - 2], 2}}});
    if (!has("unroll") && !loops_.empty()) append({{"unroll", {loops_.back(), 4}}});
  }

  const Schedule& schedule_;
  /// Around the busiest statement, outermost first.
  std::vector<Affine> loops_;
  /// Of those that are read.
  std::optional<Affine> worstArray_;
  std::vector<Schedule> found_;
};

} // namespace

std::vector<Schedule> answersTo(Cause cause, const Schedule& schedule, const Tree& finished,
                                const MissPrediction& misses) {
  return Editor(schedule, finished, misses).answers(cause);
}

} // namespace loopswap
