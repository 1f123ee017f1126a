#include "passes/transform/pair_strips.h"

#include "passes/transform/loop_editing.h"

#include <algorithm>
#include <ranges>

namespace loopswap {
namespace {

Expr allBits() { return makeWord(~std::uint64_t{0}); }

/// Those in which the counter has a factor of this sign.
Constraints boundsOn(Constraints all, const std::string& counter, std::int64_t sign) {
  std::erase_if(all, [&](const Affine& each) { return each.factorOf(counter) * sign <= 0; });
  return all;
}

/// The values of `piece`, from 0, whose `size` iterations from `first` reach into the bounds.
Constraints piecesIn(const Constraints& bounds, const std::string& counter,
                     const std::string& piece, const Affine& first, std::int64_t size) {
  return joined(
      joined({Affine::of(piece)}, substitute(boundsOn(bounds, counter, -1), counter, first)),
      substitute(boundsOn(bounds, counter, 1), counter, first + (size - 1)));
}

} // namespace

PairStrips::PairStrips(const CutoffTest& test, BodyBuilder& builder)
    : test_(test), builder_(builder), row_(test.rows->counter), column_(test.columns->counter),
      strip_(builder.freshName(row_ + ".t")), window_(builder.freshName(column_ + ".b")),
      firstRow_(Affine::of(row_) - boundsOn(test.rows->bounds, row_, 1).front() +
                Affine::of(strip_, stripRows)),
      rows_(joined(test.rows->bounds, boundsBetween(row_, firstRow_, firstRow_ + stripRows - 1))),
      columns_(columnBounds(1)),
      firstColumn_(Affine::of(column_) - columns_.front() + Affine::of(window_, windowColumns)) {
  columns_ = joined(columns_, columnBounds(-1));
}

bool PairStrips::isOwnToRow(const Affine& constraint) const {
  return constraint.uses(row_) || std::ranges::any_of(test_.path, [&](const PathStep& step) {
           return step.value && constraint.uses(step.variable);
         });
}

/// The bounds of this sign that the columns of all rows in a strip keep to. Those that are the same
/// for each row come first.
Constraints PairStrips::columnBounds(std::int64_t sign) {
  Constraints own;
  for (const bool ofRow : {false, true})
    for (const Affine& bound : boundsOn(test_.domain, column_, sign))
      if (isOwnToRow(bound) == ofRow) own.push_back(bound);
  Constraints bounds;
  for (Affine bound : own) {
    for (const PathStep& step : test_.path) {
      if (!step.value || !bound.uses(step.variable)) continue;
      extremes_.push_back({step.variable, bound.factorOf(step.variable) > 0,
                           builder_.freshName(step.variable + ".m")});
      bound = bound.substituted(step.variable, Affine::of(extremes_.back().name));
    }
    if (!bound.uses(row_)) bounds.push_back(bound);
    for (const Affine& limit : boundsOn(rows_, row_, -bound.factorOf(row_)))
      bounds.push_back(bound + limit);
  }
  return bounds;
}

Body PairStrips::onPath(Body body) {
  for (const PathStep& step : std::views::reverse(test_.path))
    body = step.value ? builder_.let(step.variable, step.value, std::move(body))
                      : Body{where(step.conditions, std::move(body))};
  return body;
}

Body PairStrips::withExtremes(Body body) {
  if (extremes_.empty()) return body;
  Body result;
  Body updates;
  for (const Extreme& extreme : extremes_) {
    const Type type =
        std::ranges::find(test_.path, extreme.variable, &PathStep::variable)->value->type;
    const std::uint64_t lowest = std::uint64_t{1} << (bitsOf(type) - 1);
    const Access value = builder_.variable("extreme", type);
    result.push_back(
        builder_.set(value, makeConstant(type, extreme.isGreatest ? lowest : lowest - 1)));
    updates.push_back(
        builder_.set(value, makeBinary(extreme.isGreatest ? Op::SMax : Op::SMin, makeLoad(value),
                                       makeIndex(type, Affine::of(extreme.variable)))));
    body = builder_.let(extreme.name, makeLoad(value), std::move(body));
  }
  result.push_back(builder_.loop(row_, rows_, onPath(updates)));
  append(result, body);
  return result;
}

NodePtr PairStrips::forEachStrip(Body body) {
  body = withExtremes(std::move(body));
  for (const PathStep& step : std::views::reverse(test_.sharedVariables))
    body = builder_.let(step.variable, step.value, std::move(body));
  // Without a row, the source would not compute the shared variables.
  const Constraints hasRow = projectOut(test_.rows->bounds, {row_}).constraints;
  return builder_.loop(
      strip_, joined(piecesIn(test_.rows->bounds, row_, strip_, firstRow_, stripRows), hasRow),
      std::move(body));
}

Constraints PairStrips::groups(const std::string& group, std::int64_t size) const {
  return joined(
      {(stripRows / size) - 1 - Affine::of(group)},
      piecesIn(test_.rows->bounds, row_, group, firstRow_ + Affine::of(group, size), size));
}

Constraints PairStrips::columnsOfWindow() const {
  return joined(boundsBetween(column_, firstColumn_, firstColumn_ + windowColumns - 1), columns_);
}

Constraints PairStrips::windows() const {
  return piecesIn(columns_, column_, window_, firstColumn_, windowColumns);
}

// A bound that follows the row's counter saves a window or two, which is less than it costs.
Constraints PairStrips::windowsOfRow() const {
  Constraints bounds = test_.domain;
  std::erase_if(bounds, [&](const Affine& bound) { return !isOwnToRow(bound.without(row_)); });
  return piecesIn(joined(columns_, bounds), column_, window_, firstColumn_, windowColumns);
}

/// Clears the bits of the columns that break a constraint. Guards keep the shifts in range.
Body PairStrips::restrict(const Access& bits, bool byThoseOfRow) const {
  Body body;
  for (const Affine& constraint : test_.domain) {
    if (isOwnToRow(constraint) != byThoseOfRow) continue;
    const std::int64_t sign = constraint.factorOf(column_);
    const Affine margin =
        constraint.substituted(column_, firstColumn_ + (sign > 0 ? windowColumns - 1 : 0));
    body.push_back(where({negated(margin)}, {builder_.set(bits, makeWord(0))}));
    if (sign == 0) continue;
    const Affine cleared = windowColumns - 1 - margin;
    const Expr kept =
        makeBinary(sign > 0 ? Op::Shl : Op::LShr, allBits(), makeIndex(Type::I64, cleared));
    body.push_back(
        where({margin, cleared}, {builder_.set(bits, makeBinary(Op::And, makeLoad(bits), kept))}));
  }
  return body;
}

Body PairStrips::sharedDomain(const Access& bits) const {
  Body body{builder_.set(bits, allBits())};
  append(body, restrict(bits, false));
  return body;
}

Body PairStrips::domainOfRow(const Access& bits, const Access& shared) {
  Body reached{builder_.set(bits, makeLoad(shared))};
  append(reached, restrict(bits, true));
  Body body{builder_.set(bits, makeWord(0))};
  append(body, onPath(reached));
  return body;
}

Body PairStrips::domainInPlace(const Access& bits) const {
  Body body = sharedDomain(bits);
  append(body, restrict(bits, true));
  return body;
}

/// The tightest of the bounds of this sign, which cannot overflow as the others might.
Expr PairStrips::boundOf(const Constraints& all, const std::string& counter, std::int64_t sign,
                         Body& body) {
  const Access result = builder_.variable(sign > 0 ? "first" : "last", Type::I64);
  const Constraints bounds = boundsOn(all, counter, sign);
  body.push_back(builder_.set(result, makeWord(0)));
  for (const Affine& bound : bounds) {
    const Affine value = bound.without(counter) * -sign;
    body.push_back(where(substitute(bounds, counter, value),
                         {builder_.set(result, makeIndex(Type::I64, value))}));
  }
  return makeLoad(result);
}

std::vector<CounterRange> PairStrips::ranges(Body& body) {
  return {{row_, boundOf(rows_, row_, 1, body), boundOf(rows_, row_, -1, body)},
          {column_, boundOf(columns_, column_, 1, body), boundOf(columns_, column_, -1, body)}};
}

} // namespace loopswap
