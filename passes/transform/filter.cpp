#include "passes/transform/filter.h"

#include "passes/transform/cutoff_test.h"
#include "passes/transform/loop_editing.h"
#include "passes/transform/new_variables.h"
#include "passes/transform/overlap_test.h"
#include "passes/transform/simplify.h"
#include "passes/transform/staging.h"

#include <algorithm>
#include <bit>

namespace loopswap {
namespace {

/// A word has a bit for each column of a window.
constexpr std::int64_t windowColumns = 64;
constexpr std::int64_t mostWindows = mostFilteredColumns / windowColumns;
/// No fewer than the most lanes.
constexpr std::int64_t stripRows = 64;

Expr word(std::uint64_t bits) { return makeConstant(Type::I64, bits); }
Expr allBits() { return word(~std::uint64_t{0}); }
Expr index(const Affine& value) { return makeIndex(Type::I64, value); }
Expr compute(Op op, Expr a, Expr b) {
  const Type type = a->type;
  return makeOperation(op, type, {std::move(a), std::move(b)});
}
Expr isSet(Expr bits) { return makeOperation(Op::Ne, Type::I1, {std::move(bits), word(0)}); }
NodePtr where(Constraints conditions, Body body) {
  return makeNode(Guarded{std::move(conditions), std::move(body)});
}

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

class Filterer {
public:
  Filterer(const Tree& tree, const std::string& loop, std::int64_t lanes)
      : test_(findCutoffTest(tree, loop)), tree_(tree), names_(tree), lanes_(lanes),
        line_(test_.columns->line), row_(test_.rows->counter), column_(loop),
        strip_(names_.freshTileLoop(row_)), window_(names_.fresh(loop + ".b")),
        firstRow_(Affine::of(row_) - boundsOn(test_.rows->bounds, row_, 1).front() +
                  Affine::of(strip_, stripRows)),
        rows_(
            joined(test_.rows->bounds, boundsBetween(row_, firstRow_, firstRow_ + stripRows - 1))),
        columns_(joined(columnBounds(1), columnBounds(-1))),
        firstColumn_(Affine::of(column_) - columns_.front() + Affine::of(window_, windowColumns)),
        words_(declare("bits", Type::I64, Storage::Scratch, {mostWindows, stripRows})),
        isValid_(variable("valid", Type::I1)), wasRead_(variable("read", Type::I1)),
        passed_(variable("passed", Type::I64)) {}

  Tree run(const Tree& tree) && {
    tree_.body = simplify(rewrite(tree.body), tree.assumptions);
    return std::move(tree_);
  }

private:
  Body rewrite(const Body& body) {
    Body result;
    for (const NodePtr& node : body)
      if (node->loop() == test_.rows)
        result.push_back(strips());
      else if (node->loop() == test_.columns)
        result.push_back(survivors());
      else
        result.push_back(withBody(node, rewrite(bodyOf(*node))));
    return result;
  }

  /// The bounds of this sign that the columns of all rows in a strip keep to. Those that are the
  /// same for each row come first.
  [[nodiscard]] Constraints columnBounds(std::int64_t sign) const {
    const Constraints own = boundsOn(test_.domain, column_, sign);
    Constraints bounds = own;
    std::erase_if(bounds, [&](const Affine& bound) { return bound.uses(row_); });
    for (const Affine& bound : own)
      for (const Affine& limit : boundsOn(rows_, row_, -bound.factorOf(row_)))
        bounds.push_back(bound + limit);
    return bounds;
  }

  std::string declare(const std::string& suffix, Type type, Storage storage,
                      const std::vector<std::int64_t>& extents) {
    std::string name = names_.fresh(column_ + "." + suffix);
    tree_.arrays[name] = denseArray(storage, extents, bytesOf(type));
    return name;
  }

  Access variable(const std::string& suffix, Type type) {
    return {declare(suffix, type, Storage::Register, {}), type};
  }

  [[nodiscard]] NodePtr set(Access target, Expr value, Expr predicate = nullptr) const {
    return assignment(std::move(target), std::move(value), line_, std::move(predicate));
  }

  [[nodiscard]] NodePtr loop(const std::string& counter, const Constraints& bounds,
                             Body body) const {
    return loopLike({.counter = counter, .line = line_}, bounds, std::move(body));
  }

  [[nodiscard]] Affine place() const { return Affine::of(row_) - firstRow_; }
  [[nodiscard]] Access wordAt(const Affine& place) const {
    return {words_, Type::I64, {Affine::of(window_), place}};
  }

  [[nodiscard]] Constraints windows() const {
    return piecesIn(columns_, column_, window_, firstColumn_, windowColumns);
  }

  [[nodiscard]] NodePtr onData(const std::string& counter, LoopKind kind, Access control,
                               Body body) const {
    return makeNode(Loop{.counter = counter,
                         .kind = kind,
                         .body = std::move(body),
                         .control = std::move(control),
                         .line = line_});
  }

  /// Runs loops and guards under a condition on data.
  Body when(Expr condition, Body body) {
    const std::string flag = names_.fresh(column_ + ".f");
    const Access value = variable("on", Type::I8);
    return {set(value, makeOperation(Op::ZExt, Type::I8, {std::move(condition)})),
            onData(flag, LoopKind::Let, value, {where({Affine::of(flag) - 1}, std::move(body))})};
  }

  NodePtr strips() {
    Body tests;
    for (std::size_t step = 0; step < test_.conditions.size(); ++step)
      append(tests, testInLanes(step));
    if (!test_.doubtfulReads.empty())
      tests.push_back(
          loop(row_, rows_,
               {set(passed_, compute(Op::Or, makeLoad(passed_), makeLoad(wordAt(place()))))}));
    Body body{set(isValid_, makeConstant(Type::I1, 1)), set(wasRead_, makeConstant(Type::I1, 0)),
              set(passed_, word(0)),
              loop(window_, joined(windows(), {mostWindows - 1 - Affine::of(window_)}), tests),
              where(substitute(boundsOn(windows(), window_, -1), window_, mostWindows),
                    {set(isValid_, makeConstant(Type::I1, 0))})};
    if (!test_.doubtfulReads.empty()) append(body, overlapTests());
    body.push_back(loopLike(*test_.rows, rows_, rewrite(test_.rows->body)));
    return loop(strip_, piecesIn(test_.rows->bounds, row_, strip_, firstRow_, stripRows), body);
  }

  /// Clears the bits of the columns that break the constraint. Guards keep the shifts in range.
  [[nodiscard]] Body restrict(const Access& bits, const Affine& constraint) const {
    const std::int64_t sign = constraint.factorOf(column_);
    const Affine margin =
        constraint.substituted(column_, firstColumn_ + (sign > 0 ? windowColumns - 1 : 0));
    Body body{where({negated(margin)}, {set(bits, word(0))})};
    const Affine cleared = windowColumns - 1 - margin;
    if (sign != 0)
      body.push_back(where(
          {margin, cleared},
          {set(bits, compute(Op::And, makeLoad(bits),
                             compute(sign > 0 ? Op::Shl : Op::LShr, allBits(), index(cleared))))}));
    return body;
  }

  /// Clears the bits of the pairs outside the domain, by the constraints of one kind.
  [[nodiscard]] Body restrictToDomain(const Access& bits, bool thoseOfRow) const {
    Body body;
    for (const Affine& constraint : test_.domain)
      if (constraint.uses(row_) == thoseOfRow) append(body, restrict(bits, constraint));
    return body;
  }

  /// Clears the bits of the pairs that fail. What depends on the row alone is computed once, for
  /// the rows that have a bit left, and reaches the lanes through memory. That is faster than a
  /// gather, wherever the row's cells lie.
  Body testInLanes(std::size_t step) {
    const std::string group = names_.fresh(row_ + ".g");
    const std::string lane = names_.fresh(row_ + ".v");
    const Affine lanePlace = Affine::of(group, lanes_) + Affine::of(lane);
    const auto inLanes = [&](Type type) {
      return Access{declare("r", type, Storage::Register, {lanes_}), type, {Affine::of(lane)}};
    };
    const Access after = inLanes(Type::I64);
    const Access live = variable("live", Type::I64);
    const Access own = variable("own", Type::I64);
    const Expr isLive = isSet(makeLoad(own));
    Body body{set(live, word(0))};
    Body perRow{set(own, makeLoad(wordAt(place())))};
    if (step == 0) {
      const Access shared = variable("all", Type::I64);
      body.push_back(set(shared, allBits()));
      append(body, restrictToDomain(shared, false));
      perRow = {set(own, makeLoad(shared))};
      append(perRow, restrictToDomain(own, true));
      perRow.push_back(set(wordAt(place()), makeLoad(own)));
    }
    perRow.push_back(set(live, compute(Op::Or, makeLoad(live), makeLoad(own))));
    Body start{set(after, word(0))};
    std::vector<std::pair<Expr, Expr>> moved;
    const std::function<Expr(const Expr&)> move = [&](const Expr& expr) {
      if (!variesWith(expr, row_)) return expr;
      for (const auto& [known, replacement] : moved)
        if (sameExpr(known, expr)) return replacement;
      ExprNode node = *expr;
      if (!variesWith(expr, column_)) {
        const std::string buffer = declare("row", expr->type, Storage::Scratch, {stripRows});
        perRow.push_back(set({buffer, expr->type, {place()}}, expr, isLive));
        const Access held = inLanes(expr->type);
        start.push_back(set(held, makeLoad({buffer, expr->type, {lanePlace}})));
        node = *makeLoad(held);
      } else {
        node.index = node.index.substituted(row_, firstRow_ + lanePlace);
        std::ranges::transform(node.operands, node.operands.begin(), move);
      }
      return moved.emplace_back(expr, makeExpr(std::move(node))).second;
    };
    const Expr holds = move(test_.conditions[step]);
    body.push_back(loop(row_, rows_, perRow));
    if (step + 1 == test_.conditions.size())
      body.push_back(set(wasRead_, compute(Op::Or, makeLoad(wasRead_), isSet(makeLoad(live)))));

    // The lanes of other rows compute on stale values. A column is read only if some row needs it.
    const Expr bit = compute(Op::Shl, word(1), index(Affine::of(column_) - firstColumn_));
    const auto vector = [&](Body statements) {
      return laneLoop(LoopKind::Vector, lane, lanes_, std::move(statements), line_);
    };
    const NodePtr columns = loop(
        column_,
        joined(boundsBetween(column_, firstColumn_, firstColumn_ + windowColumns - 1), columns_),
        when(isSet(compute(Op::And, makeLoad(live), bit)),
             {vector({set(after, compute(Op::Or, makeLoad(after), bit), holds)})}));
    const Access words = wordAt(lanePlace);
    const Constraints groups = joined(
        boundsBetween(group, 0, (stripRows / lanes_) - 1),
        piecesIn(test_.rows->bounds, row_, group, firstRow_ + Affine::of(group, lanes_), lanes_));
    append(
        body,
        when(isSet(makeLoad(live)),
             {loop(group, groups,
                   {vector(start), columns,
                    vector({set(words, compute(Op::And, makeLoad(words), makeLoad(after)))})})}));
    return body;
  }

  /// The tightest of the bounds of this sign, which cannot overflow as the others might.
  Expr boundOf(const Constraints& all, const std::string& counter, std::int64_t sign, Body& body) {
    const Access result = variable(sign > 0 ? "first" : "last", Type::I64);
    const Constraints bounds = boundsOn(all, counter, sign);
    body.push_back(set(result, word(0)));
    for (const Affine& bound : bounds) {
      const Affine value = bound.without(counter) * -sign;
      body.push_back(where(substitute(bounds, counter, value), {set(result, index(value))}));
    }
    return makeLoad(result);
  }

  /// Without a pair that passes, no store that follows the test is made, unless another store has
  /// changed what the test has read. So those others are tested first.
  Body overlapTests() {
    Body body;
    const std::vector<CounterRange> ranges{
        {row_, boundOf(rows_, row_, 1, body), boundOf(rows_, row_, -1, body)},
        {column_, boundOf(columns_, column_, 1, body), boundOf(columns_, column_, -1, body)}};
    for (const bool followsTest : {false, true}) {
      std::vector<Access> stores;
      for (const DoubtfulStore& store : test_.doubtfulStores)
        if (store.followsTest == followsTest) stores.push_back(store.target);
      if (stores.empty()) continue;
      const Expr isMade = followsTest ? isSet(makeLoad(passed_)) : makeLoad(wasRead_);
      body.push_back(set(isValid_, testApart(test_.doubtfulReads, stores, ranges, tree_),
                         compute(Op::And, makeLoad(isValid_), isMade)));
    }
    return body;
  }

  /// A pair's variables get a cell for each window and round, so that they are seen to live for
  /// one.
  Body bodyOfPair(const std::string& round) {
    for (const std::string& name : test_.pairVariables) tree_.arrays[name].strides.push_back(0);
    return rewriteAccesses(test_.columns->body, [&](Access access) {
      if (!test_.pairVariables.contains(access.array)) return access;
      std::ranges::replace(access.subscripts, Affine::of(column_), Affine::of(round));
      access.subscripts.push_back(Affine::of(window_));
      return access;
    });
  }

  NodePtr survivors() {
    const std::string round = names_.fresh(column_ + ".w");
    const std::string offset = names_.fresh(column_ + ".n");
    const Access left = variable("left", Type::I64);
    const Access more = variable("more", Type::I1);
    const Access lowest = variable("lowest", Type::I32);
    const Expr bits = makeLoad(left);
    const Expr zeros =
        makeExpr({.op = Op::Intrinsic, .type = Type::I64, .operands = {bits}, .name = "cttz"});
    const NodePtr rounds = onData(
        round, LoopKind::While, more,
        {set(lowest, makeOperation(Op::Trunc, Type::I32, {zeros})),
         set(left, compute(Op::And, bits, compute(Op::Sub, bits, word(1)))), set(more, isSet(bits)),
         onData(offset, LoopKind::Let, lowest,
                substitute(bodyOfPair(round), column_, firstColumn_ + Affine::of(offset)))});
    Body unfiltered{set(left, allBits())};
    for (const bool thoseOfRow : {false, true})
      append(unfiltered, restrictToDomain(left, thoseOfRow));
    const Expr isValid = makeLoad(isValid_);
    Body body = when(compute(Op::Xor, isValid, makeConstant(Type::I1, 1)), unfiltered);
    body.push_back(where({mostWindows - 1 - Affine::of(window_)},
                         {set(left, makeLoad(wordAt(place())), isValid)}));
    append(body, when(isSet(bits), {rounds}));
    return loop(window_, windows(), body);
  }

  CutoffTest test_;
  Tree tree_;
  NameSupply names_;
  std::int64_t lanes_;
  std::uint32_t line_;
  std::string row_;
  std::string column_;
  std::string strip_;
  std::string window_;
  Affine firstRow_;     ///< Of a strip.
  Constraints rows_;    ///< Those of a strip.
  Constraints columns_; ///< Holds those of all its rows.
  Affine firstColumn_;  ///< Of a window.
  std::string words_;
  Access isValid_; ///< Whether the words tell which pairs to run.
  Access wasRead_; ///< Whether any pair has got to the last condition.
  Access passed_;  ///< Is not 0 if any pair has passed it.
};

} // namespace

Tree filter(const Tree& tree, const std::string& loop, std::int64_t lanes) {
  if (!std::has_single_bit(static_cast<std::uint64_t>(lanes)))
    refuse("the number of lanes is not a power of two");
  return Filterer(tree, loop, lanes).run(tree);
}

} // namespace loopswap
