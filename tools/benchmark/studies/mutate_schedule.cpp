#include "tools/benchmark/studies/mutate_schedule.h"

#include "passes/transform/schedule_builder.h"
#include "passes/tree/walk.h"

#include <algorithm>

namespace loopswap::corpus {
namespace {

constexpr std::int64_t mostCopies = 16;

struct NumberCollector : ArgumentVisitor {
  void number(std::int64_t& value, NumberRange /*range*/) override { numbers.push_back(&value); }
  void optionalNumber(std::optional<std::int64_t>& value, NumberRange /*range*/) override {
    numbers.push_back(&value.emplace(value.value_or(1)));
  }

  std::vector<std::int64_t*> numbers;
};

struct LoopCollector : ArgumentVisitor {
  void loop(LoopHandle& handle) override { handles.push_back(&handle); }

  std::vector<LoopHandle*> handles;
};

class Mutator {
public:
  Mutator(const Tree& tree, std::mt19937_64& random) : random_(random), names_(tree) {
    forEachLoop(tree.body, {}, [&](const Loop& loop, const Cursor&) {
      if (isCounted(loop)) loops_.emplace_back(loop.counter);
    });
    for (const auto& [name, array] : tree.arrays)
      if (belongsToApplication(array)) arrays_.push_back(name);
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
      changeLoop(*place);
    else
      resize(*place);
  }

private:
  std::size_t below(std::size_t count) { return count == 0 ? 0 : random_() % count; }
  template <typename T> T oneOf(const std::vector<T>& choices) {
    return choices[below(choices.size())];
  }

  void changeLoop(Command& command) {
    LoopCollector collector;
    visitArguments(command, collector);
    if (!collector.handles.empty()) *collector.handles.front() = oneOf(loops_);
  }

  void resize(Command& command) {
    NumberCollector collector;
    visitArguments(command, collector);
    if (collector.numbers.empty()) return;
    std::int64_t& number = *oneOf(collector.numbers);
    const std::int64_t step = std::max<std::int64_t>(1, number / 3);
    const auto size =
        oneOf<std::int64_t>({number * 2, number / 2, number + step, number - step, number * 4});
    const bool copies = !std::holds_alternative<command::Tile>(command) &&
                        !std::holds_alternative<command::Prefetch>(command);
    if (size >= 1 && (!copies || size <= mostCopies)) number = size;
  }

  void add(Schedule& schedule) {
    const LoopHandle loop = oneOf(loops_);
    const LoopHandle other = oneOf(loops_);
    const std::string array = oneOf(arrays_);
    const auto few = oneOf<std::int64_t>({2, 2, 3, 4, 4, 8});
    const auto many = oneOf<std::int64_t>({8, 16, 32, 64, 128, 256, 1024});
    ScheduleBuilder blocked(names_);
    blocked.add(command::Interchange{other, blocked.tile(loop, many)});
    const auto added = oneOf<Schedule>({
        {command::Interchange{loop, other}},
        {command::Tile{loop, many, {other}}},
        blocked.take(),
        {command::Jam{loop, few}},
        {command::Unroll{loop, few}},
        {command::Vectorize{loop, oneOf<std::int64_t>({4, 8, 16}), oneOf<std::int64_t>({1, 2, 3})}},
        {command::Distribute{loop}},
        {command::Pack{array}},
        {command::Pack{array, loop}},
        {command::Prefetch{array, loop, 4 * few}},
        {command::Stream{array}},
    });
    const auto place = schedule.begin() + static_cast<std::ptrdiff_t>(below(schedule.size() + 1));
    schedule.insert(place, added.begin(), added.end());
  }

  std::mt19937_64& random_;
  NameSupply names_;
  LoopHandles loops_;
  Names arrays_;
};

} // namespace

Schedule mutateSchedule(const Tree& tree, Schedule schedule, std::mt19937_64& random) {
  Mutator(tree, random).mutate(schedule);
  return schedule;
}

} // namespace loopswap::corpus
