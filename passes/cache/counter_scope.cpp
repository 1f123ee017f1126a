#include "passes/cache/counter_scope.h"

#include "passes/analysis/index_forms.h"
#include "passes/cache/count_instances.h"
#include "passes/tree/error.h"

#include <cmath>
#include <limits>

namespace loopswap::model {
namespace {

/// Between rows that are reached through pointers: aligned as by malloc, and spread over the sets.
constexpr double guessedRowBytes = 0x19e3790;
constexpr double pointerBytes = 8;
constexpr double unbounded = std::numeric_limits<double>::infinity();

/// Of the counter that is innermost in `bounds`.
ValueRange hullOf(std::span<const Linear> bounds, std::vector<ValueRange> hulls) {
  const std::size_t depth = hulls.size();
  hulls.push_back({0, 0});
  ValueRange hull{-unbounded, unbounded};
  for (const Linear& bound : bounds) {
    const double factor = bound.factorAt(depth);
    const double limit = std::floor(bound.over(hulls).last / std::abs(factor));
    if (factor > 0) hull.first = std::max(hull.first, -limit);
    if (factor < 0) hull.last = std::min(hull.last, limit);
  }
  return hull;
}

/// Whether each iteration takes the lowest bit that is set in a word.
bool scansBits(const Loop& loop) {
  const Statement* first =
      loop.kind == LoopKind::While && !loop.body.empty() ? loop.body.front()->statement() : nullptr;
  return first != nullptr && first->value->op == Op::Trunc &&
         first->value->operands.front()->name == "cttz";
}

/// Its few rows are taken for one, since they stay in the same cache.
bool isInRollingWindow(const Access& access, const Array& array) {
  const Expr& row = access.indirect->op == Op::Mul ? access.indirect->operands[0] : access.indirect;
  return array.storage == Storage::Scratch && row->op == Op::And &&
         row->operands[0]->op == Op::Index;
}

} // namespace

void CounterScope::restore(const Mark& mark) {
  names_.resize(mark.names);
  constraints_.resize(mark.constraints);
  hulls_.resize(mark.depth);
}

void CounterScope::enter(const Loop& loop) {
  const std::size_t firstBound = constraints_.size();
  const bool isBitNumber = loop.kind == LoopKind::Let && !names_.empty() && names_.back().scansBits;
  names_.push_back({loop.counter, {{.terms = {{depth(), 1}}}}, scansBits(loop)});
  assume(loop.bounds);
  const bool hasStart =
      std::ranges::any_of(constraints().subspan(firstBound),
                          [&](const Linear& bound) { return bound.factorAt(depth()) > 0; });
  double iterations = loop.kind == LoopKind::Let ? 1 : guessedIterations(loop);
  if (loop.kind == LoopKind::While)
    iterations = names_.back().scansBits ? guessedSetBits : iterationsOfWhile(loop);
  if (!hasStart) constraints_.resize(firstBound);

  // The loops that the counter's start depends on. Data may change with any loop around it.
  std::vector<bool> movesStart(depth() + 1, loop.kind == LoopKind::Let && !isBitNumber);
  if (isBitNumber && depth() > 0) movesStart[depth() - 1] = true;
  bool endsOnData = false;
  for (const Affine& bound : loop.bounds) {
    const ResolvedAffine resolved = resolve(bound);
    endsOnData |= resolved.guessed && bound.factorOf(loop.counter) < 0;
    if (resolved.guessed && bound.factorOf(loop.counter) > 0)
      for (const Linear::Term& term : resolved.bytes.terms) movesStart[term.depth] = true;
  }
  addMissingBounds(firstBound, iterations, endsOnData);
  hulls_.push_back(hullOf(constraints().subspan(firstBound), hulls_));
  // As in a compressed sparse row, each new start is where the last execution ended.
  if (!hasStart && loop.kind != LoopKind::While) names_.back().value = {position(movesStart), true};
}

/// A counted loop with another exit is raised with its limit as a condition around its body. Most
/// such exits are for errors, so it is taken to reach that limit.
double CounterScope::iterationsOfWhile(const Loop& loop) const {
  std::optional<double> iterations;
  for (const NodePtr& node : loop.body) {
    if (node->guarded() == nullptr) continue;
    for (const Affine& condition : node->guarded()->conditions) {
      if (condition.factorOf(loop.counter) != -1) continue;
      const ResolvedAffine last = resolve(condition.without(loop.counter));
      const ValueRange values = last.bytes.over(hulls_);
      // The iteration after the last one finds that the loop has ended.
      if (!last.guessed)
        iterations =
            std::max(iterations.value_or(1), std::round((values.first + values.last) / 2) + 2);
    }
  }
  return iterations.value_or(guessedWhileIterations);
}

/// For a loop whose bounds use data. Its strips, and what they leave over, add up to one guess.
double CounterScope::guessedIterations(const Loop& loop) const {
  double iterations = unbounded;
  for (const Affine& upper : loop.bounds) {
    const std::int64_t step = -upper.factorOf(loop.counter);
    if (step <= 0) continue;
    auto reach = static_cast<double>(guessedDataBoundIterations);
    for (const Affine::Term& term : upper.terms())
      if (-term.factor > step) reach = std::min(reach, static_cast<double>(-term.factor) / 2);
    for (const Affine& lower : loop.bounds) {
      if (lower.factorOf(loop.counter) != step) continue;
      const ResolvedAffine width = resolve(lower + upper);
      const ValueRange values = width.bytes.over(hulls_);
      if (!width.guessed) reach = std::min(reach, ((values.first + values.last) / 2) + 1);
    }
    iterations = std::min(iterations, reach / static_cast<double>(step));
  }
  return std::isfinite(iterations) ? std::max(1.0, std::round(iterations)) : 1;
}

void CounterScope::addMissingBounds(std::size_t firstBound, double iterations, bool endsOnData) {
  if (constraints_.size() == firstBound) constraints_.push_back({.terms = {{depth(), 1}}});
  const auto isUpper = [&](const Linear& bound) { return bound.factorAt(depth()) < 0; };
  if (!endsOnData && std::ranges::any_of(constraints().subspan(firstBound), isUpper)) return;
  const Linear& lower = *std::ranges::find_if_not(constraints().subspan(firstBound), isUpper);
  Linear upper{.constant = (iterations * lower.factorAt(depth())) - 1};
  upper.add(lower, -1);
  constraints_.push_back(std::move(upper));
}

void CounterScope::fix(const Loop& loop, double value) {
  names_.push_back({loop.counter, {{.constant = value}}});
}

void CounterScope::assume(const Constraints& conditions) {
  for (const Affine& condition : conditions) {
    ResolvedAffine resolved = resolve(condition);
    if (!resolved.guessed) constraints_.push_back(std::move(resolved.bytes));
  }
}

void CounterScope::add(ResolvedAffine& sum, const Affine& affine, double scale) const {
  sum.bytes.constant += scale * static_cast<double>(affine.constant());
  for (const Affine::Term& term : affine.terms()) {
    const double factor = scale * static_cast<double>(term.factor);
    if (const auto name = std::ranges::find(names_, term.variable(), &Name::text);
        name != names_.end()) {
      sum.bytes.add(name->value.bytes, factor);
      sum.guessed = sum.guessed || name->value.guessed;
    } else if (const auto value = parameters_.find(term.variable()); value != parameters_.end()) {
      sum.bytes.constant += factor * static_cast<double>(value->second);
    } else {
      throw Error(Error::Kind::Bug, term.variable() + " has no value");
    }
  }
}

ResolvedAffine CounterScope::resolve(const Affine& affine) const {
  ResolvedAffine sum;
  add(sum, affine, 1);
  return sum;
}

/// Numbers the iterations of some of the loops in the order in which they run.
Linear CounterScope::position(const std::vector<bool>& counted) const {
  Linear position;
  double step = 1;
  for (std::size_t d = depth(); d-- > 0 && step < 0x1p53;) {
    if (!counted[d] || hulls_[d].count() <= 1) continue;
    position.add({-hulls_[d].first, {{d, 1}}}, step);
    step *= hulls_[d].count();
  }
  return position;
}

Linear CounterScope::positionOfIndex(const Expr& index) const {
  std::vector<bool> used(depth());
  const auto note = [&](const Affine& affine) {
    for (const Linear::Term& term : resolve(affine).bytes.terms) used[term.depth] = true;
  };
  forEachExpr(index, [&](const Expr& expr) {
    note(expr->index);
    for (const Affine& subscript : expr->access.subscripts) note(subscript);
  });
  return position(used);
}

ResolvedAffine CounterScope::offsetOf(const Access& access, const Array& array) const {
  ResolvedAffine offset;
  for (std::size_t d = 0; d < access.subscripts.size() && d < array.strides.size(); ++d) {
    const auto stride = static_cast<double>(array.strides[d]);
    // A row's subscript counts the bytes of a table of pointers.
    const bool findsRow = array.storage == Storage::Rows && d == 0;
    if (stride != 0)
      add(offset, access.subscripts[d],
          findsRow ? stride * guessedRowBytes / pointerBytes : stride);
  }
  if (access.indirect && !isInRollingWindow(access, array)) {
    auto cell = static_cast<double>(bytesOf(access.type));
    for (const Linear::Term& term : offset.bytes.terms)
      cell = std::max(cell, std::abs(term.factor) * hulls_[term.depth].count());
    offset.bytes.add(positionOfIndex(access.indirect), cell);
    offset.guessed = true;
  }
  return offset;
}

Valuation parametersOf(const Tree& tree, std::span<const std::uint64_t> inputs) {
  Valuation values = tree.typicalValues();
  for (const Parameter& parameter : tree.parameters)
    if (parameter.input < inputs.size())
      values[parameter.name] = static_cast<std::int64_t>(inputs[parameter.input]);
  return values;
}

bool isInMemory(const Array& array) {
  if (array.storage == Storage::Local) return isLocalArray(array);
  return array.storage != Storage::Register && array.storage != Storage::Outputs;
}

} // namespace loopswap::model
