#include "tools/benchmark/studies/mutate_schedule.h"

#include "passes/tree/walk.h"

#include <algorithm>

namespace loopswap::corpus {
namespace {

constexpr std::int64_t mostCopies = 16;

class Mutator {
public:
  Mutator(const Tree& tree, std::mt19937_64& random) : random_(random) {
    forEachLoop(tree.body, {}, [&](const Loop& loop, const Cursor&) {
      if (isCounted(loop)) loops_.push_back(Affine::of(loop.counter));
    });
    for (const auto& [name, array] : tree.arrays)
      if (belongsToApplication(array)) arrays_.push_back(Affine::of(name));
  }

  void mutate(Schedule& schedule) {
    if (loops_.empty() || arrays_.empty()) return;
    const std::size_t kind = schedule.empty() ? 0 : below(10);
    const auto place = schedule.begin() + static_cast<std::ptrdiff_t>(below(schedule.size()));
    if (kind < 3)
      add(schedule);
    else if (kind == 3)
      schedule.erase(place);
    else if (kind == 4)
      place->arguments[0] = oneOf(loops_);
    else
      resize(*place);
  }

private:
  std::size_t below(std::size_t count) { return count == 0 ? 0 : random_() % count; }
  template <typename T> T oneOf(const std::vector<T>& choices) {
    return choices[below(choices.size())];
  }

  void resize(Command& command) {
    std::vector<Affine>& arguments = command.arguments;
    if (command.name == "vectorize" && (arguments.size() == 2 || !arguments[2].isConstant()))
      arguments.insert(arguments.begin() + 2, 1);
    Affine& argument = arguments[arguments.size() - 1 - below(arguments.size() - 1)];
    if (!argument.isConstant()) return;
    const std::int64_t old = argument.constant();
    const std::int64_t step = std::max<std::int64_t>(1, old / 3);
    const auto size = oneOf<std::int64_t>({old * 2, old / 2, old + step, old - step, old * 4});
    const bool copies = command.name != "tile" && command.name != "prefetch";
    if (size >= 1 && (!copies || size <= mostCopies)) argument = size;
  }

  void add(Schedule& schedule) {
    const Affine loop = oneOf(loops_);
    const Affine other = oneOf(loops_);
    const Affine array = oneOf(arrays_);
    const auto few = oneOf<std::int64_t>({2, 2, 3, 4, 4, 8});
    const auto many = oneOf<std::int64_t>({8, 16, 32, 64, 128, 256, 1024});
    const auto added = oneOf<Schedule>({
        {{"interchange", {loop, other}}},
        {{"tile", {loop, many, other}}},
        {{"tile", {loop, many}}, {"interchange", {other, Affine::of(loop.text() + ".t")}}},
        {{"jam", {loop, few}}},
        {{"unroll", {loop, few}}},
        {{"vectorize", {loop, oneOf<std::int64_t>({4, 8, 16}), oneOf<std::int64_t>({1, 2, 3})}}},
        {{"distribute", {loop}}},
        {{"pack", {array}}},
        {{"pack", {array, loop}}},
        {{"prefetch", {array, loop, 4 * few}}},
        {{"stream", {array}}},
    });
    const auto place = schedule.begin() + static_cast<std::ptrdiff_t>(below(schedule.size() + 1));
    schedule.insert(place, added.begin(), added.end());
  }

  std::mt19937_64& random_;
  std::vector<Affine> loops_;
  std::vector<Affine> arrays_;
};

} // namespace

Schedule mutateSchedule(const Tree& tree, Schedule schedule, std::mt19937_64& random) {
  Mutator(tree, random).mutate(schedule);
  return schedule;
}

} // namespace loopswap::corpus
