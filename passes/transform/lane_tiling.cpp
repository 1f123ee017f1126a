#include "passes/transform/lane_tiling.h"

#include "passes/transform/simplify.h"
#include "passes/transform/strip.h"
#include "passes/transform/while_loops.h"

#include <algorithm>
#include <bit>

namespace loopswap {
namespace {

std::int64_t lanesOf(const VectorShape& shape) { return shape.width * shape.vectors; }

bool hasLoops(const Body& body) {
  return std::ranges::any_of(
      body, [](const NodePtr& node) { return node->loop() != nullptr || hasLoops(bodyOf(*node)); });
}

/// The next smaller strip for at most `most` iterations; one lane if they should run as they are.
VectorShape edgeShape(VectorShape shape, std::int64_t most, bool alwaysThatMany) {
  if (shape.width == 1) return {.vectors = alwaysThatMany ? most : 1};
  if (most >= shape.width) {
    shape.vectors = alwaysThatMany ? most / shape.width : 1;
    return shape;
  }
  shape.vectors = 1;
  if (shape.maskedTail && most > 1) return shape;
  // Each narrower width is another copy of the body, which pays only if it surely runs.
  constexpr std::int64_t narrowestUncertain = 4;
  shape.width = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(most)));
  if (!alwaysThatMany && shape.width < narrowestUncertain) shape.width = 1;
  return shape;
}

class LaneTiler {
public:
  LaneTiler(const Tree& tree, const std::string& loop,
            const std::function<bool(const Loop&)>& passes)
      : tree_(tree), names_(tree), loop_(loop), passes_(passes), point_(names_.fresh(loop + ".r")),
        unrolled_(names_.freshUnrolledLoop(loop)), vector_(names_.fresh(loop + ".v")) {}

  [[nodiscard]] bool madeLanes() const { return madeLanes_; }
  [[nodiscard]] const std::map<std::string, Array>& newVariables() const { return newVariables_; }

  Body tile(const Loop& loop, const VectorShape& shape, const Constraints& context) {
    const Strips strips = stripMine(loop, lanesOf(shape), loop.counter, point_);
    Constraints full = atEveryPoint(strips.points.bounds, strips);
    std::erase_if(full, [](const Affine& constraint) { return constraint.isConstant(); });
    const RangePieces pieces = cutRange(strips.strips, full, context);
    Body result;
    for (const Constraints& bounds : pieces.before)
      append(result, partialStrips(strips, bounds, shape, context));
    if (!provablyEmpty(joined(pieces.middle, context)))
      result.push_back(loopLike(strips.strips, pieces.middle,
                                lanes(strips, shape, {}, joined(context, pieces.middle))));
    for (const Constraints& bounds : pieces.after)
      append(result, partialStrips(strips, bounds, shape, context));
    return result;
  }

private:
  Body partialStrips(Strips strips, const Constraints& bounds, const VectorShape& shape,
                     Constraints context) {
    Loop edge = strips.strips;
    edge.bounds = withoutRedundant(bounds, context);
    const std::optional<Affine> only = onlyIterationOf(edge, context);
    const std::string name = only ? edge.counter : names_.fresh(loop_ + ".e");
    const Affine strip = only.value_or(Affine::of(name));
    strips.points.bounds = substitute(strips.points.bounds, edge.counter, strip);
    strips.points.body = substitute(strips.points.body, edge.counter, strip);
    edge.bounds = substitute(edge.bounds, edge.counter, strip);
    edge.counter = name;
    context = joined(context, edge.bounds);
    strips.points.bounds = withoutRedundant(strips.points.bounds, context);
    if (!hasBothEnds(strips.points)) return {};
    Body body = partialStrip(strips, shape, context);
    return {only ? makeNode(Guarded{edge.bounds, std::move(body)})
                 : loopLike(edge, edge.bounds, std::move(body))};
  }

  Body partialStrip(const Strips& strips, const VectorShape& shape, const Constraints& context) {
    const std::optional<Affine> first = soleBound(strips.points, 1);
    const std::optional<Affine> last = soleBound(strips.points, -1);
    const Range count = first && last ? rangeOf(*last - *first + 1, context) : Range{};
    const std::int64_t most = std::min(count.max.value_or(strips.size), strips.size - 1);
    if (most < 1) return {};
    VectorShape smaller = edgeShape(shape, most, count.min == most);
    // The masked vector joins the whole ones, and needs no pass of its own through inner loops.
    if (shape.maskedTail && count.min == most && most > shape.width && hasLoops(strips.points.body))
      smaller.vectors = ceilDivide(most, shape.width);
    if (lanesOf(smaller) == strips.size) return lanes(strips, shape, strips.points.bounds, context);
    const std::string name = names_.fresh(loop_ + ".e");
    const Loop rest = reindexed(strips.points, name, Affine::of(name));
    if (lanesOf(smaller) == 1) return {makeNode(rest)};
    return tile(rest, smaller, context);
  }

  /// One strip. Lanes that fail `mask` do nothing.
  Body lanes(const Strips& strips, const VectorShape& shape, const Constraints& mask,
             const Constraints& context) {
    const Constraints points = joined(boundsBetween(point_, 0, strips.size - 1), mask);
    const auto inLanes = [&](const Body& body) {
      madeLanes_ = true;
      return wrap(body, shape, mask, strips.points.line);
    };
    if (!passes_) return inLanes(strips.points.body);
    const auto inOrder = [&](const Body& body) {
      return Body{loopLike(strips.points, points, body)};
    };
    const auto inStep = [&](const Loop& loop) {
      return runInStep(loop, tree_, point_, inLanes, newVariables_);
    };
    return sinkStrip(strips, {passes_, inLanes, inOrder, inStep}, joined(context, points));
  }

  /// Unrolled lanes go around the lanes that are already there, and vector lanes inside them.
  [[nodiscard]] Body wrap(const Body& body, const VectorShape& shape, const Constraints& mask,
                          std::uint32_t line) const {
    if (shape.width == 1)
      return {laneLoop(LoopKind::Unrolled, unrolled_, shape.vectors,
                       substitute(body, point_, Affine::of(unrolled_)), line)};
    if (!hasLoops(body)) return {vectorLoops(body, shape, mask, line)};
    Body result;
    for (auto next = body.begin(); next != body.end();) {
      const auto end = std::find_if(next, body.end(), [](auto& n) { return hasLoops({n}); });
      if (next != end) result.push_back(vectorLoops({next, end}, shape, mask, line));
      if (end == body.end()) break;
      const NodePtr& node = *end;
      if (const Guarded* guard = node->guarded())
        append(result, wrap(guard->body, shape, joined(mask, guard->conditions), line));
      else if (node->loop()->kind == LoopKind::Vector)
        refuse("loop " + loop_ + " already holds vector code", line);
      else
        result.push_back(withBody(node, wrap(bodyOf(*node), shape, mask, line)));
      next = end + 1;
    }
    return result;
  }

  [[nodiscard]] NodePtr vectorLoops(Body body, const VectorShape& shape, const Constraints& mask,
                                    std::uint32_t line) const {
    if (!mask.empty()) body = {makeNode(Guarded{mask, std::move(body)})};
    const Affine lane =
        Affine::of(vector_) + Affine::of(unrolled_, shape.vectors > 1 ? shape.width : 0);
    NodePtr vector =
        laneLoop(LoopKind::Vector, vector_, shape.width, substitute(body, point_, lane), line);
    if (shape.vectors == 1) return vector;
    return laneLoop(LoopKind::Unrolled, unrolled_, shape.vectors, {vector}, line);
  }

  const Tree& tree_;
  NameSupply names_;
  std::string loop_;
  const std::function<bool(const Loop&)>& passes_;
  std::string point_;
  std::string unrolled_;
  std::string vector_;
  bool madeLanes_ = false;
  std::map<std::string, Array> newVariables_;
};

} // namespace

Tree tileIntoLanes(const Tree& tree, const std::string& loop, const VectorShape& shape,
                   const std::function<bool(const Loop&)>& passes) {
  LaneTiler tiler(tree, loop, passes);
  std::uint32_t line = 0;
  Tree result = rewriteLoop(tree, loop, [&](const Loop& whole, const Constraints& context) {
    line = whole.line;
    return tiler.tile(whole, shape, context);
  });
  if (!tiler.madeLanes()) refuse("no two iterations of " + loop + " can run in step", line);
  result.arrays.insert(tiler.newVariables().begin(), tiler.newVariables().end());
  return result;
}

std::function<bool(const Loop&)> loopsNamed(const Names& names) {
  return [names](const Loop& loop) {
    return names.empty() || std::ranges::any_of(names, [&](const std::string& name) {
             return loop.counter == name || loop.counter.starts_with(name + ".");
           });
  };
}

} // namespace loopswap
