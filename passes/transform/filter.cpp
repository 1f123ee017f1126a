#include "passes/transform/filter.h"

#include "passes/transform/loop_editing.h"
#include "passes/transform/pair_strips.h"
#include "passes/transform/simplify.h"

#include <algorithm>
#include <bit>

namespace loopswap {
namespace {

constexpr std::int64_t mostWindows = mostFilteredColumns / windowColumns;

Expr isSet(Expr bits) { return makeOperation(Op::Ne, Type::I1, {std::move(bits), makeWord(0)}); }
Expr truth(bool value) { return makeConstant(Type::I1, value ? 1 : 0); }

class Filterer {
public:
  Filterer(const Tree& tree, const std::string& loop, std::int64_t lanes)
      : test_(findCutoffTest(tree, loop)), tree_(tree), code_(tree_, loop, test_.columns->line),
        pairs_(test_, code_), lanes_(lanes), row_(test_.rows->counter), column_(loop),
        words_(code_.declare("bits", Type::I64, Storage::Scratch, {mostWindows, stripRows})),
        isValid_(code_.variable("valid", Type::I1)), wasRead_(code_.variable("read", Type::I1)),
        passed_(code_.variable("passed", Type::I64)) {}

  Tree run(const Tree& tree) && {
    tree_.body = simplify(rewrite(tree.body), tree.assumptions);
    return std::move(tree_);
  }

private:
  Body rewrite(const Body& body, bool isInRows = false) {
    Body result;
    for (const NodePtr& node : body) {
      const Loop* loop = node->loop();
      if (loop == test_.rows)
        result.push_back(strips());
      else if (loop == test_.columns)
        result.push_back(survivors());
      else if (isInRows && loop != nullptr && containsLoop(loop->body, column_) &&
               std::ranges::count(test_.sharedVariables, loop->counter, &PathStep::variable) != 0)
        append(result, rewrite(loop->body, true));
      else
        result.push_back(withBody(node, rewrite(bodyOf(*node), isInRows)));
    }
    return result;
  }

  [[nodiscard]] Affine place() const { return Affine::of(row_) - pairs_.firstRow(); }
  [[nodiscard]] Access wordAt(const Affine& place) const {
    return {words_, Type::I64, {Affine::of(pairs_.window()), place}};
  }
  [[nodiscard]] Affine hasWords() const { return mostWindows - 1 - Affine::of(pairs_.window()); }
  [[nodiscard]] NodePtr update(const Access& target, Op op, Expr operand,
                               Expr predicate = nullptr) const {
    return code_.set(target, makeBinary(op, makeLoad(target), std::move(operand)),
                     std::move(predicate));
  }

  NodePtr strips() {
    Body tests;
    for (std::size_t step = 0; step < test_.conditions.size(); ++step)
      append(tests, testInLanes(step));
    if (!test_.doubtfulReads.empty())
      tests.push_back(
          code_.loop(row_, pairs_.rows(), {update(passed_, Op::Or, makeLoad(wordAt(place())))}));
    Constraints hasMore = pairs_.windows();
    std::erase_if(hasMore,
                  [&](const Affine& bound) { return bound.factorOf(pairs_.window()) > 0; });
    Body body{code_.set(isValid_, truth(true)), code_.set(wasRead_, truth(false)),
              code_.set(passed_, makeWord(0)),
              code_.loop(pairs_.window(), joined(pairs_.windows(), {hasWords()}), tests),
              where(substitute(hasMore, pairs_.window(), mostWindows),
                    {code_.set(isValid_, truth(false))})};
    if (!test_.doubtfulReads.empty()) append(body, overlapTests());
    body.push_back(loopLike(*test_.rows, pairs_.rows(), rewrite(test_.rows->body, true)));
    return pairs_.forEachStrip(body);
  }

  /// Clears the bits of the pairs that fail. What depends on the row alone is computed once, for
  /// the rows that have a bit left, and reaches the lanes through memory. That is faster than a
  /// gather, wherever the row's cells lie.
  Body testInLanes(std::size_t step) {
    const std::string group = code_.freshName(row_ + ".g");
    const std::string lane = code_.freshName(row_ + ".v");
    const Affine lanePlace = Affine::of(group, lanes_) + Affine::of(lane);
    const auto inLanes = [&](Type type) {
      return Access{
          code_.declare("r", type, Storage::Register, {lanes_}), type, {Affine::of(lane)}};
    };
    const Access passing = inLanes(Type::I64);
    const Access live = code_.variable("live", Type::I64);
    const Access own = code_.variable("own", Type::I64);
    Body body{code_.set(live, makeWord(0))};
    Body perRow{code_.set(own, makeLoad(wordAt(place())))};
    if (step == 0) {
      const Access shared = code_.variable("all", Type::I64);
      append(body, pairs_.sharedDomain(shared));
      perRow = pairs_.domainOfRow(own, shared);
      perRow.push_back(code_.set(wordAt(place()), makeLoad(own)));
    }
    perRow.push_back(update(live, Op::Or, makeLoad(own)));

    Body start{code_.set(passing, makeWord(0))};
    std::vector<std::pair<Expr, Expr>> moved;
    const std::function<Expr(const Expr&)> move = [&](const Expr& expr) {
      if (!variesWith(expr, row_)) return expr;
      for (const auto& [known, replacement] : moved)
        if (sameExpr(known, expr)) return replacement;
      ExprNode node = *expr;
      if (!variesWith(expr, column_)) {
        const std::string buffer = code_.declare("row", expr->type, Storage::Scratch, {stripRows});
        perRow.push_back(code_.set({buffer, expr->type, {place()}}, expr, isSet(makeLoad(own))));
        const Access held = inLanes(expr->type);
        start.push_back(code_.set(held, makeLoad({buffer, expr->type, {lanePlace}})));
        node = *makeLoad(held);
      } else {
        node.index = node.index.substituted(row_, pairs_.firstRow() + lanePlace);
        std::ranges::transform(node.operands, node.operands.begin(), move);
      }
      return moved.emplace_back(expr, makeExpr(std::move(node))).second;
    };
    const Expr holds = move(test_.conditions[step]);
    body.push_back(code_.loop(row_, pairs_.rows(), perRow));
    if (step + 1 == test_.conditions.size())
      body.push_back(update(wasRead_, Op::Or, isSet(makeLoad(live))));

    // The lanes of other rows compute on stale values. A column is read only if some row needs it.
    const Expr bit = makeBinary(Op::Shl, makeWord(1),
                                makeIndex(Type::I64, Affine::of(column_) - pairs_.firstColumn()));
    const auto vector = [&](Body statements) {
      return laneLoop(LoopKind::Vector, lane, lanes_, std::move(statements), test_.columns->line);
    };
    const NodePtr columns = code_.loop(column_, pairs_.columnsOfWindow(),
                                       code_.when(isSet(makeBinary(Op::And, makeLoad(live), bit)),
                                                  {vector({update(passing, Op::Or, bit, holds)})}));
    const NodePtr groups = code_.loop(
        group, pairs_.groups(group, lanes_),
        {vector(start), columns, vector({update(wordAt(lanePlace), Op::And, makeLoad(passing))})});
    append(body, code_.when(isSet(makeLoad(live)), {groups}));
    return body;
  }

  /// Without a pair that passes, no store that follows the test is made, unless another store has
  /// changed what the test has read. So those others are tested first.
  Body overlapTests() {
    Body body;
    const std::vector<CounterRange> ranges = pairs_.ranges(body);
    for (const bool followsTest : {false, true}) {
      std::vector<Access> stores;
      for (const DoubtfulStore& store : test_.doubtfulStores)
        if (store.followsTest == followsTest) stores.push_back(store.target);
      if (stores.empty()) continue;
      const Expr isMade = followsTest ? isSet(makeLoad(passed_)) : makeLoad(wasRead_);
      body.push_back(code_.set(isValid_, testApart(test_.doubtfulReads, stores, ranges, tree_),
                               makeBinary(Op::And, makeLoad(isValid_), isMade)));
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
      access.subscripts.push_back(Affine::of(pairs_.window()));
      return access;
    });
  }

  NodePtr survivors() {
    const std::string round = code_.freshName(column_ + ".w");
    const std::string offset = code_.freshName(column_ + ".n");
    const Access left = code_.variable("left", Type::I64);
    const Access more = code_.variable("more", Type::I1);
    const Expr bits = makeLoad(left);
    const Expr zeros =
        makeExpr({.op = Op::Intrinsic, .type = Type::I64, .operands = {bits}, .name = "cttz"});
    Body eachRound = code_.let(
        offset, makeOperation(Op::Trunc, Type::I32, {zeros}),
        substitute(bodyOfPair(round), column_, pairs_.firstColumn() + Affine::of(offset)));
    eachRound.push_back(update(left, Op::And, makeBinary(Op::Sub, bits, makeWord(1))));
    eachRound.push_back(code_.set(more, isSet(bits)));

    const Expr isValid = makeLoad(isValid_);
    Body body = code_.when(makeBinary(Op::Xor, isValid, truth(true)), pairs_.domainInPlace(left));
    body.push_back(where({hasWords()}, {code_.set(left, makeLoad(wordAt(place())), isValid)}));
    append(body, code_.when(isSet(bits), {code_.doWhile(round, more, eachRound)}));
    return code_.loop(pairs_.window(), pairs_.windowsOfRow(), body);
  }

  CutoffTest test_;
  Tree tree_;
  BodyBuilder code_;
  PairStrips pairs_;
  std::int64_t lanes_;
  std::string row_;
  std::string column_;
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
