#include "passes/analysis/inspector.h"

#include <algorithm>
#include <numeric>

namespace loopswap {
namespace {

const std::string element = "#element";
/// Stands in for the counter of rows where the bounds that are read follow no loop.
const std::string onlyRow = "#row";

std::optional<Extent> extentUnder(const IndexForm& form, const Constraints& bounds,
                                  const Reference& reference, const Tree& tree) {
  const Constraints known = joined(joined(form.domain, form.facts), bounds);
  const std::optional<Affine> first = boundOver(form.offset, 1, known, form.variables, tree);
  const std::optional<Affine> last = boundOver(form.offset, -1, known, form.variables, tree);
  if (!first || !last) return std::nullopt;
  return Extent{*first, *last + bytesOf(reference.access->type), reference.writes};
}

std::optional<Affine> dividedExactly(const Affine& value, std::int64_t divisor) {
  Affine quotient(value.constant() / divisor);
  for (const Affine::Term& term : value.terms())
    quotient = quotient + Affine::of(term.symbol, term.factor / divisor);
  return quotient * divisor == value ? std::optional(quotient) : std::nullopt;
}

/// The terms of `value` in these variables.
Affine partIn(const Affine& value, const std::vector<std::string>& variables) {
  Affine part;
  for (const std::string& variable : variables)
    part = part + Affine::of(variable, value.factorOf(variable));
  return part;
}

std::int64_t commonFactorOf(const Affine& value) {
  std::int64_t factor = 0;
  for (const Affine::Term& term : value.terms()) factor = std::gcd(factor, term.factor);
  return factor;
}

bool isMadeInEveryIteration(const Reference& load, const Scope& scope) {
  return !load.statement->predicate && std::ranges::none_of(scope.cursor.loops, [](const Loop* l) {
    return l->kind == LoopKind::While;
  });
}

bool followsLet(const Affine& offset, const Scope& scope) {
  return std::ranges::any_of(scope.cursor.loops, [&](const Loop* loop) {
    const auto uses = [&](const Affine& affine) { return affine.uses(loop->counter); };
    return loop->kind == LoopKind::Let &&
           (uses(offset) || std::ranges::any_of(scope.cursor.domain, uses));
  });
}

Affine offsetOf(const Reference& load, const Tree& tree) {
  return byteOffsetOf(*load.access, tree.array(load.access->array));
}

/// The one counter that picks which bounds are read.
std::optional<std::string> rowCounterOf(const IndexForm& form, const Tree& tree) {
  std::set<std::string> counters;
  for (const TableRead& read : form.reads) {
    const Affine moving = partIn(offsetOf(read.load, tree), form.variables);
    for (const Affine::Term& term : moving.terms()) counters.insert(term.variable());
  }
  if (counters.size() > 1) return std::nullopt;
  return counters.empty() ? onlyRow : *counters.begin();
}

/// For each row from `firstRow` to `lastRow`, the elements from `low` to `high`.
struct Segments {
  Affine firstRow;
  Affine lastRow;
  Affine low;
  Affine high;
  /// On the parameters: with these, the above is exactly what the constraints say.
  Constraints conditions;
};

std::optional<Segments> segmentsOf(const Constraints& constraints, const std::string& row,
                                   const IndexForm& form, const Tree& tree) {
  Valuation typical = tree.typicalValues();
  for (const std::string& variable : form.variables) typical[variable] = 0;
  typical[row] = 0;
  Constraints ofRows;
  std::ranges::copy_if(constraints, std::back_inserter(ofRows), [&](const Affine& constraint) {
    return !constraint.uses(element) &&
           partIn(constraint, form.variables).without(row).isConstant();
  });
  const auto firstRow = symbolicBound(ofRows, row, 1, typical);
  const auto lastRow = symbolicBound(ofRows, row, -1, typical);
  const auto low = symbolicBound(constraints, element, 1, typical);
  const auto high = symbolicBound(constraints, element, -1, typical);
  if (!firstRow || !lastRow || !low || !high) return std::nullopt;

  Segments segments{*firstRow, *lastRow, *low, *high,
                    joined(substitute(ofRows, row, *firstRow), substitute(ofRows, row, *lastRow))};
  const Constraints described =
      joined(joined(ofRows, form.facts), boundsBetween(element, *low, *high));
  const bool exact =
      std::ranges::all_of(constraints, [&](auto& c) { return provablyImplies(described, c); }) &&
      std::ranges::all_of(segments.conditions, [&](auto& c) { return c.evaluate(typical) >= 0; });
  return exact ? std::optional(segments) : std::nullopt;
}

std::vector<std::int64_t> numbersIn(const protocol::Inspection& inspection) {
  std::vector<std::int64_t> numbers{inspection.lowPerStep, inspection.highPerStep};
  const auto add = [&](const protocol::InputSum& sum) {
    numbers.insert(numbers.end(), {sum.constant, std::ssize(sum.terms)});
    for (const auto& [input, factor] : sum.terms) numbers.insert(numbers.end(), {input, factor});
  };
  for (const auto* sum : {&inspection.steps, &inspection.low, &inspection.high}) add(*sum);
  for (const protocol::IndexColumn& column : inspection.columns) {
    add(column.offset);
    numbers.insert(numbers.end(), {column.base, column.stride, column.bytes,
                                   column.isUnsigned ? 1 : 0, column.inLow, column.inHigh});
  }
  return numbers;
}

} // namespace

std::optional<Extent> fixedExtentOf(const Reference& reference, const References& references,
                                    const Tree& tree) {
  return extentUnder(indexFormOf(reference, references, tree, false), {}, reference, tree);
}

std::optional<Extent> Inspector::extentOf(const Reference& reference) {
  if (!reference.access->indirect)
    if (auto affine = fixedExtentOf(reference, references_, tree_)) return affine;
  const IndexForm form = indexFormOf(reference, references_, tree_, true);
  const std::optional<Constraints> bounds = boundsOfReads(form);
  return bounds ? extentUnder(form, *bounds, reference, tree_)
                : fixedExtentOf(reference, references_, tree_);
}

/// Bounds the reads that can be inspected, and has the guard check the form's suppositions.
std::optional<Constraints> Inspector::boundsOfReads(const IndexForm& form) {
  Constraints bounds;
  for (const TableRead& read : form.reads)
    if (const std::optional<Findings> found = inspect(read))
      bounds = joined(bounds, boundsBetween(read.symbol, found->least, found->greatest));
  Constraints required;
  for (const auto& [goal, context] : form.suppositions) {
    const auto least = boundOver(goal, 1, joined(context, bounds), form.variables, tree_);
    if (!least || (least->isConstant() && least->constant() < 0)) return std::nullopt;
    if (!least->isConstant()) required.push_back(*least);
  }
  requirements_.insert(required.begin(), required.end());
  return bounds;
}

std::optional<Inspector::Findings> Inspector::inspect(const TableRead& read) {
  const Scope& scope = references_.scopeOf(read.load);
  if (!isStable_(read.load.access->array, false) || !isMadeInEveryIteration(read.load, scope))
    return std::nullopt;
  const std::optional<Stretch> stretch = followsLet(offsetOf(read.load, tree_), scope)
                                             ? segmentedStretchOf(read.load)
                                             : fixedStretchOf(read.load);
  if (!stretch) return std::nullopt;
  const std::optional<Affine> gaps =
      dividedExactly(stretch->last - stretch->first, stretch->stride);
  if (!gaps) return std::nullopt;
  protocol::IndexColumn column = columnOf(read, stretch->first, stretch->stride);
  column.inLow = column.inHigh = 1;
  return add({.steps = inputSumOf(*gaps + 1, tree_), .columns = {column}});
}

std::optional<Inspector::Stretch> Inspector::fixedStretchOf(const Reference& load) {
  const Scope& scope = references_.scopeOf(load);
  const Affine offset = offsetOf(load, tree_);
  if (!isMadeInEveryIteration(load, scope) || followsLet(offset, scope)) return std::nullopt;
  const std::optional<Extent> extent = loopswap::extentOf(offset, 1, scope, tree_);
  if (!extent) return std::nullopt;
  const auto first = whenReached(offset, extent->begin, scope, tree_);
  const auto last = whenReached(offset, extent->end - 1, scope, tree_);
  if (!first || !last) return std::nullopt;
  for (const Affine& condition : joined(*first, *last)) preconditions_.insert(condition);
  return Stretch{extent->begin, extent->end - 1,
                 std::max<std::int64_t>(1, commonFactorOf(partIn(offset, countersOf(scope))))};
}

/// Of a load such as column[k], for k between bounds that are read for each row. Rows that are
/// empty say nothing about where the table is, so the guard goes through them one by one.
std::optional<Inspector::Stretch> Inspector::segmentedStretchOf(const Reference& load) {
  const IndexForm form = indexFormOf(load, references_, tree_, true);
  const std::optional<std::string> row = rowCounterOf(form, tree_);
  const Affine moving = partIn(form.offset, form.variables);
  const std::int64_t stride = commonFactorOf(moving);
  const auto isFixedTable = [&](const TableRead& read) {
    return isStable_(read.load.access->array, true) && fixedStretchOf(read.load);
  };
  if (!form.exact || !row || stride == 0 || form.reads.size() > protocol::maxIndexColumns ||
      !std::ranges::all_of(form.reads, isFixedTable) ||
      (!form.suppositions.empty() && !boundsOfReads(form)))
    return std::nullopt;

  Constraints constraints = form.domain;
  if (*row == onlyRow) requireEqual(constraints, Affine::of(onlyRow), 0);
  requireEqual(constraints, Affine::of(element, stride), moving);
  for (Affine& constraint : constraints) constraint = constraint.tightened();
  std::vector<std::string> others = countersOf(references_.scopeOf(load));
  std::erase(others, *row);
  const Projection projection = projectOut(constraints, others);
  const std::optional<Segments> segments =
      projection.exact ? segmentsOf(projection.constraints, *row, form, tree_) : std::nullopt;
  if (!segments) return std::nullopt;

  const auto atFirstRow = [&](const Affine& end) {
    const Affine read = partIn(end, form.variables).without(*row);
    return inputSumOf((end - read).substituted(*row, segments->firstRow), tree_);
  };
  protocol::Inspection inspection{inputSumOf(segments->lastRow - segments->firstRow + 1, tree_),
                                  {},
                                  atFirstRow(segments->low),
                                  atFirstRow(segments->high),
                                  segments->low.factorOf(*row),
                                  segments->high.factorOf(*row)};
  for (const TableRead& read : form.reads) {
    std::optional<protocol::IndexColumn> column =
        columnAlong(read, *row, {segments->firstRow, segments->lastRow}, segments->conditions);
    if (!column) return std::nullopt;
    column->inLow = segments->low.factorOf(read.symbol);
    column->inHigh = segments->high.factorOf(read.symbol);
    inspection.columns.push_back(std::move(*column));
  }
  const std::optional<Findings> found = add(std::move(inspection));
  if (!found) return std::nullopt;
  preconditions_.insert(segments->conditions.begin(), segments->conditions.end());
  const Affine origin = form.offset - moving;
  return Stretch{origin + found->least * stride, origin + found->greatest * stride, stride};
}

/// What a read gives in each of the rows, if they all lie where the original surely reads.
std::optional<protocol::IndexColumn> Inspector::columnAlong(const TableRead& read,
                                                            const std::string& row,
                                                            const Stretch& rows,
                                                            const Constraints& given) {
  const std::optional<Stretch> safe = fixedStretchOf(read.load);
  const Affine offset = offsetOf(read.load, tree_);
  const Constraints context =
      joined(joined(given, {preconditions_.begin(), preconditions_.end()}), tree_.assumptions);
  for (const Affine& end : {rows.first, rows.last})
    if (const Affine there = offset.substituted(row, end);
        !safe || !provablyImplies(context, there - safe->first) ||
        !provablyImplies(context, safe->last - there))
      return std::nullopt;
  return columnOf(read, offset.substituted(row, rows.first), offset.factorOf(row));
}

protocol::IndexColumn Inspector::columnOf(const TableRead& read, const Affine& offset,
                                          std::int64_t stride) const {
  const Access& access = *read.load.access;
  return {tree_.array(access.array).input, inputSumOf(offset, tree_), stride,
          static_cast<std::uint32_t>(bytesOf(access.type)), read.isUnsigned};
}

std::optional<Inspector::Findings> Inspector::add(protocol::Inspection inspection) {
  const auto number = static_cast<std::size_t>(
      std::ranges::find(inspections_, numbersIn(inspection), numbersIn) - inspections_.begin());
  if (number == protocol::maxInspections) return std::nullopt;
  if (number == inspections_.size()) inspections_.push_back(std::move(inspection));
  return Findings{findingNumbered(2 * number), findingNumbered((2 * number) + 1)};
}

void Inspector::addTo(protocol::Guard& guard) const {
  guard.inspections = inspections_;
  for (const Affine& condition : preconditions_)
    if (!condition.isConstant()) guard.nonNegative.push_back(inputSumOf(condition, tree_));
  for (const Affine& condition : requirements_)
    guard.inspectedNonNegative.push_back(inputSumOf(condition, tree_));
}

} // namespace loopswap
