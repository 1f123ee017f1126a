#include "passes/plan/generators/time_tilings.h"

#include "passes/transform/loop_editing.h"
#include "passes/transform/schedule_builder.h"

#include <algorithm>
#include <utility>

namespace loopswap {
namespace {

constexpr std::size_t mostFusedLoops = 8;
/// The widest stencil that is looked for.
constexpr std::int64_t longestLag = 8;
constexpr std::int64_t mostSteps = 16;
/// With fewer steps in the second level, more steps in the last are faster.
constexpr std::int64_t fewestStepsInSecondLevel = 6;
constexpr std::int64_t fewestSteps = 3;
/// Others use the last level too.
constexpr double shareOfLastLevel = 0.25;
constexpr double shareOfSecondLevel = 0.7;
constexpr double bytesPerTask = 160 << 10;

bool isDeep(const NodePtr& node) {
  return isPlainLoop(node) &&
         !std::ranges::all_of(bodyOf(*node), [](const NodePtr& n) { return isStraightLine(*n); });
}

/// Bytes that one iteration of the sweeps moves on to, over all arrays.
double rowBytes(const Body& body, const Names& sweeps, const Tree& tree) {
  std::map<std::string, std::int64_t> strides;
  forEachStatement(body, {}, [&](const Statement& statement, const Cursor&) {
    std::vector<const Access*> accesses = readsOf(statement);
    accesses.push_back(&statement.target);
    for (const Access* access : accesses)
      for (const std::string& sweep : sweeps)
        strides[access->array] =
            std::max(strides[access->array],
                     std::abs(byteOffsetOf(*access, tree.array(access->array)).factorOf(sweep)));
  });
  double bytes = 0;
  for (const auto& [array, stride] : strides) bytes += static_cast<double>(stride);
  return bytes;
}

/// Lets the sweeps inside a time loop, and then several steps, follow each other through the data.
class TimeTiler {
public:
  TimeTiler(const Loop& time, const StageInput& input)
      : time_(time), tree_(input.tree), machine_(input.machine), isLegal_(input.isLegal),
        names_(input.tree) {
    for (const NodePtr& node : time.body)
      if (isDeep(node)) sweeps_.push_back(node->loop());
    // Sweeps of one dimension.
    if (sweeps_.empty())
      for (const NodePtr& node : time.body)
        if (isPlainLoop(node)) sweeps_.push_back(node->loop());
  }

  std::vector<Schedule> tilings() && {
    if (sweeps_.empty() || sweeps_.size() > mostFusedLoops) return {};
    Names counters;
    for (const Loop* sweep : sweeps_) {
      counters.push_back(sweep->counter);
      rows_ = std::max(rows_, constantIterationsOf(*sweep).value_or(Span{}).count());
    }
    rowBytes_ = rowBytes(time_.body, counters, tree_);
    const CacheLevel& second = machine_.caches.second();
    if (rowBytes_ * static_cast<double>(rows_) <= static_cast<double>(second.bytes) / 2) return {};
    const bool revisits =
        rowBytes(time_.body, {time_.counter}, tree_) < rowBytes_ / 16 &&
        std::ranges::all_of(
            sweeps_, [](const Loop* sweep) { return constantIterationsOf(*sweep).has_value(); });
    if (!revisits || !findLeastSkews()) return {};
    std::vector<Schedule> all{serialTiling(static_cast<double>(second.bytes))};
    if (machine_.threads > 1) all.push_back(pipeline());
    std::erase_if(all, [&](const Schedule& schedule) { return !isLegal_(schedule); });
    return all;
  }

private:
  /// Lowers a number, which `schedule` depends on, to the least that is legal.
  void minimize(std::int64_t& number, std::int64_t least,
                const std::function<Schedule()>& schedule) {
    const std::int64_t legal = std::exchange(number, least);
    while (number < legal && !isLegal_(schedule())) ++number;
  }

  bool findLeastSkews() {
    for (std::size_t index = 0; index < sweeps_.size(); ++index)
      lags_.push_back(longestLag * static_cast<std::int64_t>(index));
    slope_ = lags_.back() + longestLag;
    const auto probe = [&] { return tiled(2, slope_, 1); };
    if (!isLegal_(probe())) return false;
    for (std::size_t index = 1; index < lags_.size(); ++index)
      minimize(lags_[index], lags_[index - 1], probe);
    minimize(slope_, 0, probe);
    return true;
  }

  /// Each of `steps` steps does `rows` rows of each sweep in turn, `slope` rows behind the last.
  /// Returns the loop over the rows.
  LoopHandle addTiles(ScheduleBuilder& builder, std::int64_t steps, std::int64_t slope,
                      std::int64_t rows) const {
    builder.tile(time_.counter, steps);
    LoopHandles sliced;
    for (std::size_t index = 0; index < sweeps_.size(); ++index) {
      const Affine offset = Affine::of(time_.counter, slope) + lags_[index];
      if (offset != 0) builder.add(command::Skew{sweeps_[index]->counter, offset});
      sliced.emplace_back(sweeps_[index]->counter);
    }
    return builder.slice(time_.counter, rows, sliced);
  }

  [[nodiscard]] Schedule tiled(std::int64_t steps, std::int64_t slope, std::int64_t rows) const {
    ScheduleBuilder builder(names_);
    addTiles(builder, steps, slope, rows);
    return builder.take();
  }

  /// Enough rows to jam or to put in lanes; a plane has its own rows for that.
  [[nodiscard]] std::int64_t rowsAtOnce() const {
    const Body& inside = sweeps_.front()->body;
    if (std::ranges::any_of(inside, isDeep)) return 1;
    if (std::ranges::any_of(inside, isPlainLoop)) return sweeps_.size() == 1 ? 16 : 4;
    constexpr std::int64_t line = 64;
    const auto fitting = machine_.caches.levels.front().bytes / 2 / std::int64_t(rowBytes_);
    return std::max(line, fitting / line * line);
  }

  [[nodiscard]] std::int64_t stepsWithin(double bytes) const {
    const auto resident =
        static_cast<std::int64_t>(bytes / rowBytes_) - rowsAtOnce() - lags_.back() - 1;
    return std::min(mostSteps, resident / std::max<std::int64_t>(1, slope_));
  }

  [[nodiscard]] Schedule serialTiling(double secondLevel) const {
    const double last = shareOfLastLevel * static_cast<double>(machine_.caches.levels.back().bytes);
    std::int64_t steps = stepsWithin(shareOfSecondLevel * secondLevel);
    if (steps < fewestStepsInSecondLevel) steps = std::max(steps, stepsWithin(last));
    if (steps >= fewestSteps) return tiled(steps, slope_, rowsAtOnce());
    return slicedAcross(std::max(last, shareOfSecondLevel * secondLevel));
  }

  /// Rows or planes too large for any cache are cut along their own outer loops as well.
  [[nodiscard]] Schedule slicedAcross(double bytes) const {
    const std::int64_t steps = fewestStepsInSecondLevel;
    const std::int64_t reach = std::max<std::int64_t>(1, slope_);
    ScheduleBuilder builder(names_);
    const LoopHandle rows = addTiles(builder, steps, slope_, 1);
    LoopHandles sliced;
    std::int64_t trips = 0;
    for (const Loop* outer : sweeps_)
      for (const NodePtr& node : outer->body) {
        if (!isPlainLoop(node)) continue;
        const auto behind = std::ssize(sliced);
        const auto period = reach * static_cast<std::int64_t>(sweeps_.size());
        builder.add(command::Skew{node->loop()->counter,
                                  Affine::of(time_.counter, period) + (reach * behind)});
        sliced.emplace_back(node->loop()->counter);
        trips = std::max(trips, constantIterationsOf(*node->loop()).value_or(Span{}).count());
      }
    const double share =
        bytes / rowBytes_ / static_cast<double>((steps * reach) + lags_.back() + 2);
    const auto size = static_cast<std::int64_t>(share * static_cast<double>(trips)) / 8 * 8;
    builder.add(command::Slice{rows, std::max<std::int64_t>(8, size), sliced});
    return builder.take();
  }

  /// A wavefront: the steps keep a whole task's rows apart, so that they can run at once.
  [[nodiscard]] Schedule pipeline() const {
    const std::int64_t unit = rowsAtOnce();
    const std::int64_t rows =
        unit * std::max<std::int64_t>(1, std::int64_t(bytesPerTask / rowBytes_) / unit);
    const std::int64_t steps = std::max<std::int64_t>(8, 2 * machine_.threads);
    Schedule schedule = tiled(steps, slope_ + rows, rows);
    schedule.emplace_back(command::Parallel{time_.counter});
    return schedule;
  }

  const Loop& time_;
  const Tree& tree_;
  const Machine& machine_;
  const std::function<bool(const Schedule&)>& isLegal_;
  NameSupply names_;
  std::vector<const Loop*> sweeps_;
  std::int64_t rows_ = 0;
  double rowBytes_ = 0;
  std::vector<std::int64_t> lags_; ///< Of each sweep behind the first.
  std::int64_t slope_ = 0;
};

} // namespace

std::vector<Schedule> timeTilingsOf(const StageInput& input) {
  const auto time = std::ranges::find_if(input.tree.body, isDeep);
  if (time == input.tree.body.end()) return {};
  return TimeTiler(*(*time)->loop(), input).tilings();
}

} // namespace loopswap
