#include "passes/transform/spread_selections.h"

#include "passes/transform/loop_editing.h"
#include "passes/transform/match_selection.h"
#include "passes/transform/new_variables.h"
#include "passes/transform/simplify.h"
#include "passes/tree/lanes.h"
#include "passes/tree/reduction.h"
#include "passes/tree/running_extreme.h"

#include <algorithm>

namespace loopswap {
namespace {

/// Enough lanes for several vectors, since each has a chain of a comparison and a blend.
std::int64_t lanesFor(Type key) { return bytesOf(key) == 8 ? 16 : 32; }
/// Merging the lanes costs about as much as one iteration for each.
constexpr std::int64_t fewestRounds = 4;

/// An outer loop whose iterations select apart and share operands is a better source of lanes.
bool outerLoopServesBetter(const Loop& loop, const Access& best, const Cursor& outside,
                           const Tree& tree) {
  const auto separates = [&](const Loop* outer) {
    return outer->kind == LoopKind::Sequential && usesVariable(best, outer->counter);
  };
  const auto outer = std::find_if(outside.loops.rbegin(), outside.loops.rend(), separates);
  if (outer == outside.loops.rend()) return false;
  return std::ranges::any_of(loop.body, [&](const NodePtr& node) {
    return std::ranges::any_of(readsOf(*node->statement()), [&](const Access* read) {
      const Array& array = tree.array(read->array);
      return belongsToApplication(array) && usesVariable(*read, loop.counter) &&
             (!usesVariable(*read, (*outer)->counter) ||
              patternOf(*read, array, loop.counter) >= LanePattern::Strided);
    });
  });
}

/// A reduction needs no rounds. Nor does `maxval`, which is a running extreme, and whose nests
/// would otherwise merge the lanes after each row.
bool fitsLanesAsItIs(const Selection& selection, const Loop& loop) {
  const Statement& update = *loop.body[selection.firstUpdate]->statement();
  return selection.payloads.empty() &&
         (matchReduction(update) || (selection.replacesNan && matchRunningExtreme(update)));
}

/// Builds the loops that replace one.
class Spreader {
public:
  Spreader(const Loop& loop, const Selection& selection, const Cursor& outside, Tree& tree,
           NameSupply& names)
      : loop_(loop), selection_(selection), tree_(tree), names_(names),
        lanes_(lanesFor(selection.best.type)) {
    for (const Loop* outer : outside.loops) around_.push_back(Affine::of(outer->counter));
    const Range trips = rangeOf(Affine::of(loop.counter), outside.inside(loop).domain);
    const bool few = trips.min && trips.max && Span{*trips.min, *trips.max}.count() >> 34 == 0;
    round_ = inLanes("round", few && bytesOf(selection.best.type) < 8 ? Type::I32 : Type::I64);
    copies_.emplace_back(selection.best, inLanes(selection.best.array + ".l", selection.best.type));
    for (const Access& cell : selection.payloads)
      copies_.emplace_back(cell, inLanes(cell.array + ".l", cell.type));
  }

  Body spread(const Affine& first, const Affine& last) {
    Body start{assignment(round_, noRound(), loop_.line)};
    // A payload in memory is read only if the original reads it, but the best key always is.
    for (const auto& [cell, copy] : copies_)
      start.push_back(assignment(
          copy, sameAccess(cell, selection_.best) ? makeLoad(cell) : makeConstant(cell.type, 0),
          loop_.line));
    Body body{overLanes(".s", start), rounds(first, last, true), rounds(first, last, false)};
    append(body, merge());
    return body;
  }

private:
  [[nodiscard]] Expr noRound() const { return makeConstant(round_.type, ~std::uint64_t{0}); }

  Access inLanes(const std::string& name, Type type) {
    std::vector<Affine> subscripts = around_;
    subscripts.push_back(Affine::of(lane_));
    return declareVariable(tree_, names_.fresh(name), type, subscripts);
  }

  NodePtr overLanes(const std::string& suffix, const Body& body, const Constraints& more = {}) {
    const std::string counter =
        suffix.empty() ? loop_.counter : names_.fresh(loop_.counter + suffix);
    return loopLike(
        {.counter = counter, .line = loop_.line},
        joined(boundsBetween(counter, 0, lanes_ - 1), substitute(more, lane_, Affine::of(counter))),
        substitute(body, lane_, Affine::of(counter)));
  }

  [[nodiscard]] NodePtr noteRound(const std::string& counter) const {
    const Expr now = makeIndex(round_.type, Affine::of(counter));
    const Expr& selects = selection_.selects;
    if (!isBothOf(*selects)) return assignment(round_, now, loop_.line, selects);
    return assignment(
        round_,
        makeOperation(Op::Select, round_.type, {selects->operands[1], now, makeLoad(round_)}),
        loop_.line, selects->operands[0]);
  }

  /// The rounds that fill all lanes, or the last one if it does not.
  NodePtr rounds(const Affine& first, const Affine& last, bool full) {
    const std::string counter = names_.fresh(loop_.counter + (full ? ".w" : ".x"));
    Body body = loop_.body;
    body.insert(body.begin() + static_cast<std::ptrdiff_t>(selection_.firstUpdate),
                noteRound(counter));
    body = rewriteAccesses(body, [&](const Access& access) {
      for (const auto& [cell, copy] : copies_)
        if (sameAccess(access, cell)) return copy;
      return access;
    });
    const Affine start = first + Affine::of(counter, lanes_);
    body = substitute(body, loop_.counter, start + Affine::of(lane_));
    const Affine fills = last - start - (lanes_ - 1);
    const Loop head{.counter = counter, .line = loop_.line};
    if (full) return loopLike(head, {Affine::of(counter), fills}, {overLanes("", body)});
    return loopLike(head, {negated(fills), last - start},
                    {overLanes(".y", body, {last - start - Affine::of(lane_)})});
  }

  Body merge() {
    const Access chosen = declareVariable(tree_, names_.fresh("chosen"), round_.type, around_);
    const Access wins = inLanes("wins", Type::I1);
    const Expr own = makeLoad(copies_[0].second);
    const Expr held = makeLoad(selection_.best);
    const auto beats = [&](const Expr& key, const Expr& best) {
      ExprNode test = *selection_.comparison;
      test.operands[selection_.keySide] = key;
      test.operands[1 - selection_.keySide] = best;
      if (!selection_.replacesNan) return makeExpr(std::move(test));
      // A lane that has selected holds no NaN.
      constexpr std::uint64_t unordered = 8;
      const Expr isNan =
          makeExpr({.op = Op::FCmp, .type = Type::I1, .operands = {best, best}, .bits = unordered});
      return makeOperation(Op::Or, Type::I1, {makeExpr(std::move(test)), isNan});
    };
    // Lanes come in order, so one that selected in the same round did so later.
    const Expr earlier = makeOperation(Op::SLt, Type::I1, {makeLoad(round_), makeLoad(chosen)});
    const Expr heldStays =
        makeOperation(Op::Xor, Type::I1, {beats(held, own), makeConstant(Type::I1, 1)});
    const Expr better = makeOperation(Op::Select, Type::I1, {earlier, heldStays, beats(own, held)});
    const Expr selected = makeOperation(Op::Ne, Type::I1, {makeLoad(round_), noRound()});
    Body body{assignment(wins, bothOf(selected, better), loop_.line),
              assignment(chosen, makeLoad(round_), loop_.line, makeLoad(wins))};
    for (const auto& [cell, copy] : copies_)
      body.push_back(assignment(cell, makeLoad(copy), loop_.line, makeLoad(wins)));
    return {assignment(chosen, noRound(), loop_.line), overLanes(".m", body)};
  }

  const std::string lane_ = "#lane";
  const Loop& loop_;
  const Selection& selection_;
  Tree& tree_;
  NameSupply& names_;
  std::int64_t lanes_;
  std::vector<Affine> around_;
  Access round_;
  /// Each selected cell, the best key first, and its copy for the lane.
  std::vector<std::pair<Access, Access>> copies_;
};

/// Empty if the loop stays as it is.
Body spreadLoop(Loop loop, const Cursor& outside, Tree& result, NameSupply& names) {
  const std::optional<Affine> first = soleBound(loop, 1);
  const std::optional<Affine> last = soleBound(loop, -1);
  if (!first || !last) return {};
  const Affine trips = *last - *first + 1;
  // A count that follows an outer loop or the data may be too small too often.
  if (std::ranges::any_of(outside.loops, [&](const Loop* l) { return trips.uses(l->counter); }))
    return {};
  Tree tree = result;
  Body body;
  if (NodePtr start = nameBestElement(loop, outside, tree, names.fresh("best_key")))
    body.push_back(std::move(start));
  const std::optional<Selection> selection = matchSelection(loop, tree);
  if (!selection ||
      trips.evaluate(tree.typicalValues()) < fewestRounds * lanesFor(selection->best.type) ||
      fitsLanesAsItIs(*selection, loop) ||
      outerLoopServesBetter(loop, selection->best, outside, tree))
    return {};
  append(body, Spreader(loop, *selection, outside, tree, names).spread(*first, *last));
  result.arrays = std::move(tree.arrays);
  return simplify({makeNode(Guarded{{trips - 1}, std::move(body)})}, outside.domain);
}

Body spreadIn(const Body& body, const Cursor& cursor, Tree& tree, NameSupply& names) {
  Body result;
  for (const NodePtr& node : body) {
    const Loop* loop = node->loop();
    Body spread;
    if (loop != nullptr && loop->kind == LoopKind::Sequential && !loop->body.empty() &&
        std::ranges::all_of(loop->body, [](auto& n) { return n->statement() != nullptr; }))
      spread = spreadLoop(*loop, cursor, tree, names);
    else if (!bodyOf(*node).empty())
      spread = {withBody(
          node, spreadIn(bodyOf(*node),
                         loop != nullptr ? cursor.inside(*loop) : cursor.inside(*node->guarded()),
                         tree, names))};
    append(result, spread.empty() ? Body{node} : spread);
  }
  return result;
}

} // namespace

Tree spreadSelections(const Tree& tree) {
  Tree result = tree;
  NameSupply names(tree);
  const Body body = spreadIn(tree.body, {.domain = tree.assumptions}, result, names);
  if (body != tree.body) result.body = renumbered(body);
  return result;
}

} // namespace loopswap
