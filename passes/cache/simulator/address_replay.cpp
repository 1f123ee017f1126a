#include "passes/cache/simulator/address_replay.h"

#include <cmath>
#include <utility>

namespace loopswap::model {
namespace {

/// Counters stay where a double can still count by one.
constexpr double largestCounter = 0x1p52;
/// A loop may overrun the budget by this many accesses, which is cheaper than resuming it.
constexpr double mostOverrun = 64;

ValueRange rangeOf(const AddressStep& loop, std::size_t depth, const Point& point) {
  ValueRange range{-largestCounter, largestCounter};
  for (const Linear& bound : loop.constraints) {
    const double factor = bound.factorAt(depth);
    double rest = bound.constant;
    for (const Linear::Term& term : bound.terms)
      if (term.depth != depth) rest += term.factor * point[term.depth];
    if (std::abs(factor) > 1) rest = std::floor(rest / std::abs(factor));
    if (factor > 0) range.first = std::max(range.first, -rest);
    if (factor < 0) range.last = std::min(range.last, rest);
  }
  return range;
}

std::uint64_t wrapped(double bytes) {
  if (std::abs(bytes) >= 0x1p63) bytes = std::fmod(bytes, 0x1p63);
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(bytes));
}

} // namespace

AddressReplay::AddressReplay(const AddressProgram& program, const CacheGeometry& caches)
    : program_(program), caches_(caches), point_(program.depth + 1) {
  takeTallies();
}

void AddressReplay::seek(std::size_t block, Point point) {
  resumeAt_ = block;
  point.resize(point_.size());
  point_ = std::move(point);
}

bool AddressReplay::run(double accesses) {
  accessesLeft_ = accesses;
  const bool finished = runSteps(program_.steps, 0);
  if (finished) resumeAt_.reset();
  return finished;
}

std::vector<Tally> AddressReplay::takeTallies() {
  std::vector<Tally> empty;
  empty.reserve(program_.blocks.size());
  for (const AccessBlock& block : program_.blocks)
    empty.push_back(caches_.emptyTally(block.streams.size()));
  return std::exchange(tallies_, std::move(empty));
}

bool AddressReplay::runSteps(const std::vector<AddressStep>& steps, std::size_t depth) {
  for (const AddressStep& step : steps) {
    if (resumeAt_ && step.endBlock <= *resumeAt_) continue;
    if (accessesLeft_ <= 0 && !resumeAt_) {
      seek(step.firstBlock, point_);
      std::fill(point_.begin() + static_cast<std::ptrdiff_t>(depth), point_.end(), -largestCounter);
      return false;
    }
    // Steps that touch nothing must use up the budget too.
    accessesLeft_ -= 1;
    if (step.kind == AddressStep::Kind::Loop) {
      if (!runLoop(step, depth)) return false;
    } else if (step.kind == AddressStep::Kind::Block) {
      runBlock(step.firstBlock, depth, 1);
    } else if (std::ranges::all_of(step.constraints,
                                   [&](const Linear& c) { return c.at(point_) >= 0; })) {
      if (!runSteps(step.children, depth)) return false;
    }
    resumeAt_.reset();
  }
  return true;
}

bool AddressReplay::runLoop(const AddressStep& loop, std::size_t depth) {
  ValueRange range = rangeOf(loop, depth, point_);
  if (resumeAt_) range.first = std::max(range.first, point_[depth]);
  point_[depth] = range.first;
  if (loop.children.size() == 1 && loop.children[0].kind == AddressStep::Kind::Block) {
    const auto streams = static_cast<double>(program_.blocks[loop.firstBlock].streams.size());
    const double iterations = range.count() * streams <= accessesLeft_ + mostOverrun
                                  ? range.count()
                                  : std::ceil(std::max(accessesLeft_, 1.0) / streams);
    runBlock(loop.firstBlock, depth, static_cast<std::uint64_t>(iterations));
    if (iterations >= range.count()) return true;
    point_[depth] += iterations;
    resumeAt_ = loop.firstBlock;
    return false;
  }
  for (; point_[depth] <= range.last; ++point_[depth])
    if (!runSteps(loop.children, depth + 1)) return false;
  return true;
}

void AddressReplay::runBlock(std::size_t block, std::size_t depth, std::uint64_t iterations) {
  strided_.clear();
  for (const Stream& stream : program_.blocks[block].streams)
    strided_.push_back({wrapped(stream.address.at(point_)), wrapped(stream.address.factorAt(depth)),
                        stream.bytes - 1U});
  Tally& tally = tallies_[block];
  const auto accesses = static_cast<double>(iterations * strided_.size());
  tally.accesses += accesses;
  accessesLeft_ -= accesses;

  caches_.touchInTurns(strided_, iterations, tally);
}

} // namespace loopswap::model
