#include "passes/cache/simulator/simulate_with_data.h"

#include "passes/cache/simulator/data_program.h"
#include "passes/cache/simulator/hierarchy.h"
#include "passes/tree/error.h"
#include "passes/tree/evaluate.h"

#include <array>
#include <cmath>
#include <cstring>
#include <limits>

namespace loopswap::model {
namespace {

using Kind = Action::Kind;

/// The budget is cut into stretches, of which the first only warms the caches up. The differences
/// between the others give the sampling error, which takes at least two of them.
constexpr double mostStretchAccesses = 0x1p18;
constexpr double leastStretches = 8;
constexpr std::size_t leastCheckpoints = 3;
/// Iterations that touch nothing must use up the budget too. So many count as one access.
constexpr std::uint64_t iterationsPerAccess = 4;

/// What had happened when a share of the call was done.
struct Checkpoint {
  double progress = 0;
  Tally tally;
};

template <typename Word> std::uint64_t load(const std::uint8_t* bytes, bool isSigned) {
  Word word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return isSigned ? static_cast<std::uint64_t>(static_cast<std::make_signed_t<Word>>(word)) : word;
}

class DataReplay {
public:
  DataReplay(const DataProgram& program, const CacheGeometry& caches)
      : program_(program), hierarchy_(caches), values_(program.slots) {}

  /// Returns whether the call ended within the budget and the copies.
  bool runCall(double budget) {
    memories_ = program_.memories;
    tally_ = hierarchy_.emptyTally(program_.arrays.size());
    checkpoints_.clear();
    accesses_ = iterations_ = 0;
    stretch_ =
        static_cast<std::uint64_t>(std::clamp(budget / leastStretches, 1.0, mostStretchAccesses));
    nextCheckpoint_ = stretch_;
    budget_ = budget;
    bool ended = false;
    try {
      ended = run(program_.actions);
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): stale data may divide by zero
    }
    tally_.accesses = static_cast<double>(accesses_);
    return ended;
  }

  [[nodiscard]] const Tally& tally() const { return tally_; }
  [[nodiscard]] const std::vector<Checkpoint>& checkpoints() const { return checkpoints_; }

private:
  struct Running {
    const Action* loop = nullptr;
    std::int64_t first = 0;
    double count = 0; ///< 0 if only the data knows.
  };

  [[nodiscard]] std::uint64_t valueOf(const Sum& sum) const {
    std::uint64_t value = sum.constant;
    for (const Sum::Term& term : sum.terms) value += term.factor * values_[term.slot];
    return value;
  }

  bool run(const std::vector<Action>& actions) {
    for (const Action& action : actions) {
      if (action.kind == Kind::Touch) {
        ++accesses_;
        hierarchy_.touch(valueOf(action.sum), action.bytes - 1U, tally_, action.array);
      } else if (!perform(action)) {
        return false;
      }
    }
    return true;
  }

  [[gnu::always_inline]] bool perform(const Action& action) {
    switch (action.kind) {
    case Kind::Assign: values_[action.slot] = zeroExtended(valueOf(action.sum), action.type); break;
    case Kind::Compute: compute(action); break;
    case Kind::If:
      return iterationsOf(action).first > iterationsOf(action).last || run(action.body);
    case Kind::For:
    case Kind::While: return runLoop(action);
    default: return transfer(action);
    }
    return true;
  }

  void compute(const Action& action) {
    std::array<std::uint64_t, 3> operands{};
    for (std::size_t i = 0; i < action.operands.size(); ++i)
      operands.at(i) = values_[action.operands[i]];
    values_[action.slot] =
        evaluateOperation(*action.operation, {operands.data(), action.operands.size()});
  }

  [[gnu::always_inline]] bool transfer(const Action& action) {
    std::vector<std::uint8_t>& memory = memories_[action.memory];
    const std::uint64_t offset = valueOf(action.sum);
    if (offset >= memory.size() || offset + action.bytes > memory.size()) return false;
    std::uint8_t* cell = &memory[offset];
    std::uint64_t& value = values_[action.slot];
    const bool isSigned = action.kind == Kind::ReadSigned;
    if (action.kind == Kind::Write)
      std::memcpy(cell, &value, action.bytes);
    else if (action.bytes == 4)
      value = load<std::uint32_t>(cell, isSigned);
    else if (action.bytes == 8)
      value = load<std::uint64_t>(cell, isSigned);
    else if (action.bytes == 2)
      value = load<std::uint16_t>(cell, isSigned);
    else if (action.type == Type::I1)
      value = isSigned ? -std::uint64_t{*cell & 1U} : *cell & 1U;
    else
      value = load<std::uint8_t>(cell, isSigned);
    return true;
  }

  /// Stale data may give any bounds, so they are kept far from overflowing.
  [[nodiscard]] Span iterationsOf(const Action& action) const {
    constexpr std::int64_t far = std::numeric_limits<std::int64_t>::max() / 4;
    Span span{action.kind == Kind::While ? 0 : -far, far};
    for (const Bound& bound : action.bounds) {
      std::int64_t rest = std::clamp(static_cast<std::int64_t>(valueOf(bound.rest)), -far, far);
      if (std::abs(bound.factor) > 1) rest = floorDivide(rest, std::abs(bound.factor));
      if (bound.factor > 0) span.first = std::max(span.first, -rest);
      if (bound.factor < 0) span.last = std::min(span.last, rest);
      if (bound.factor == 0 && rest < 0) return {};
    }
    return span;
  }

  bool runLoop(const Action& loop) {
    const auto [first, last] = iterationsOf(loop);
    const bool counted = loop.kind == Kind::For;
    running_.push_back({&loop, first, counted ? static_cast<double>(last - first + 1) : 0});
    bool going = true;
    for (std::int64_t counter = first; going && counter <= last; ++counter) {
      values_[loop.slot] = static_cast<std::uint64_t>(counter);
      going = (accesses_ + (++iterations_ / iterationsPerAccess) < nextCheckpoint_ ||
               passCheckpoint()) &&
              run(loop.body);
      if (!counted && valueOf(loop.sum) == 0) break;
    }
    running_.pop_back();
    return going;
  }

  /// Returns whether to go on.
  bool passCheckpoint() {
    double progress = 0;
    double scale = 1;
    for (const auto& [loop, first, count] : running_) {
      progress += scale * loop->before;
      if (count == 0) break;
      scale *= loop->share / count;
      progress +=
          scale * static_cast<double>(static_cast<std::int64_t>(values_[loop->slot]) - first);
    }
    tally_.accesses = static_cast<double>(accesses_);
    checkpoints_.push_back({progress, tally_});
    const bool affordable = static_cast<double>(nextCheckpoint_) < budget_;
    nextCheckpoint_ += stretch_;
    return affordable;
  }

  const DataProgram& program_;
  Hierarchy hierarchy_;
  std::vector<std::uint64_t> values_;
  std::vector<std::vector<std::uint8_t>> memories_;
  std::vector<Running> running_;
  Tally tally_;
  std::vector<Checkpoint> checkpoints_;
  std::uint64_t accesses_ = 0;
  std::uint64_t iterations_ = 0;
  std::uint64_t stretch_ = 0;
  std::uint64_t nextCheckpoint_ = 0;
  double budget_ = 0;
};

void extrapolate(const std::vector<Checkpoint>& checkpoints, DetailedSimulation& result) {
  const Checkpoint& first = checkpoints.front();
  const Checkpoint& last = checkpoints.back();
  const double share = last.progress - first.progress;
  const auto stretches = static_cast<double>(checkpoints.size() - 1);
  result.sampledShare = share;
  result.accesses = (last.tally.accesses - first.tally.accesses) / share;
  for (std::size_t level = 0; level < result.levels.size(); ++level) {
    const auto missesBetween = [&](const Checkpoint& from, const Checkpoint& to) {
      return static_cast<double>(to.tally.misses[level] - from.tally.misses[level]);
    };
    SimulatedLevel& total = result.levels[level];
    total.misses = missesBetween(first, last) / share;
    for (std::size_t array = 0; array < result.arrays.size(); ++array)
      result.arrays[array].misses[level] = static_cast<double>(last.tally.missesOf(array, level) -
                                                               first.tally.missesOf(array, level)) /
                                           share;
    total.doubtful =
        static_cast<double>(last.tally.coldMisses[level] - first.tally.coldMisses[level]) / share;
    for (auto to = checkpoints.begin() + 1; to != checkpoints.end(); ++to) {
      const double expected = total.misses * (to->progress - to[-1].progress);
      total.samplingError = std::hypot(total.samplingError, missesBetween(to[-1], *to) - expected);
    }
    total.samplingError *= std::sqrt(stretches / (stretches - 1)) / share;
  }
}

} // namespace

std::optional<DetailedSimulation> simulateWithData(const Tree& tree, const CacheGeometry& caches,
                                                   std::span<const protocol::Word> inputs,
                                                   std::span<const protocol::DataCopy> copies,
                                                   double budget) {
  const DataProgram program = dataProgram(tree, inputs, copies);
  DataReplay replay(program, caches);
  DetailedSimulation result = noMissesIn(caches, program.arrays);
  const bool ended = replay.runCall(budget);
  result.simulatedAccesses = replay.tally().accesses;
  if (!ended) {
    const std::vector<Checkpoint>& checkpoints = replay.checkpoints();
    if (checkpoints.size() < leastCheckpoints ||
        checkpoints.back().progress <= checkpoints.front().progress)
      return std::nullopt;
    extrapolate(checkpoints, result);
    return result;
  }
  replay.runCall(budget);
  result.accesses = replay.tally().accesses;
  result.simulatedAccesses += result.accesses;
  for (std::size_t level = 0; level < result.levels.size(); ++level) {
    result.levels[level].misses = static_cast<double>(replay.tally().misses[level]);
    for (std::size_t array = 0; array < result.arrays.size(); ++array)
      result.arrays[array].misses[level] =
          static_cast<double>(replay.tally().missesOf(array, level));
  }
  return result;
}

} // namespace loopswap::model
