#include "passes/transform/align_sweeps.h"

#include "passes/analysis/references.h"
#include "passes/transform/loop_editing.h"
#include "passes/transform/new_variables.h"

#include <algorithm>
#include <utility>

namespace loopswap {
namespace {

/// A shorter row would leave too much of each vector loop to its edges.
constexpr std::int64_t shortestRow = 32;
constexpr std::int64_t fewestRows = 8;

/// Its iterations, if it is a plain loop with constant bounds and no loop inside.
std::optional<Span> spanOfSingleLoop(const NodePtr& node) {
  const auto isStraight = [](const NodePtr& inner) { return isStraightLine(*inner); };
  return isPlainLoop(node) && std::ranges::all_of(node->loop()->body, isStraight)
             ? constantIterationsOf(*node->loop())
             : std::nullopt;
}

/// The loop with one more iteration at its start, if `before` is that iteration.
NodePtr withFirstIteration(const Node& before, const NodePtr& node) {
  const std::optional<Span> span = spanOfSingleLoop(node);
  if (!span || span->count() == 0 || before.statement() == nullptr) return nullptr;
  const Loop& loop = *node->loop();
  if (loop.body.size() != 1 || loop.body.front()->statement() == nullptr) return nullptr;
  const Body earlier = substitute(loop.body, loop.counter, span->first - 1);
  const Statement& expected = *earlier.front()->statement();
  const Statement& found = *before.statement();
  if (!sameAccess(expected.target, found.target) || !sameExpr(expected.value, found.value) ||
      !sameExpr(expected.predicate, found.predicate))
    return nullptr;
  return loopLike(
      loop, boundsBetween(loop.counter, 0, span->count()),
      substitute(loop.body, loop.counter, Affine::of(loop.counter) + (span->first - 1)));
}

Body withFirstIterations(const Body& body) {
  Body result;
  for (const NodePtr& node : body)
    if (NodePtr whole = result.empty() ? nullptr : withFirstIteration(*result.back(), node))
      result.back() = std::move(whole);
    else
      result.push_back(node);
  return result;
}

/// For each array, the bytes by which one iteration of the loop advances in it.
std::map<std::string, std::int64_t> stepsOf(const NodePtr& node, const Tree& tree) {
  std::map<std::string, std::int64_t> steps;
  const Body body = {node};
  for (const Reference& use : collectReferences(body, {}).all)
    if (const std::int64_t step = byteOffsetOf(*use.access, tree.array(use.access->array))
                                      .factorOf(node->loop()->counter);
        step > 0)
      steps.emplace(use.access->array, step);
  return steps;
}

/// How many of the single loop's iterations make one row of some nest; 0 if there is none.
std::int64_t rowLengthFor(const NodePtr& single, Span span, const Tree& tree) {
  const auto own = stepsOf(single, tree);
  for (const NodePtr& nest : tree.body) {
    if (!isPlainLoop(nest) || std::ranges::none_of(bodyOf(*nest), isPlainLoop)) continue;
    for (const auto& [array, rowBytes] : stepsOf(nest, tree)) {
      const auto step = own.find(array);
      if (step == own.end() || rowBytes % step->second != 0) continue;
      const std::int64_t length = rowBytes / step->second;
      if (length >= shortestRow && span.count() % length == 0 &&
          span.count() / length >= fewestRows)
        return length;
    }
  }
  return 0;
}

NodePtr inRows(const Loop& loop, Span span, std::int64_t length, Tree& tree) {
  const Loop rows{.counter = NameSupply(tree).fresh(loop.counter + ".row"), .line = loop.line};
  const Affine row = Affine::of(rows.counter);
  const Affine column = Affine::of(loop.counter);
  // The loop's own variables have a subscript for each loop around them.
  std::set<std::string> variables;
  const auto withRow = [&](Access access) {
    const Array& array = tree.array(access.array);
    if (array.storage != Storage::Local || array.strides.empty() || array.strides.front() != 0)
      return access;
    variables.insert(access.array);
    access.subscripts.front() = column;
    access.subscripts.insert(access.subscripts.begin(), row);
    return access;
  };
  Body body = rewriteAccesses(
      substitute(loop.body, loop.counter, (row * length) + column + span.first), withRow);
  for (const std::string& name : variables) {
    std::vector<std::int64_t>& strides = tree.arrays.at(name).strides;
    strides.insert(strides.begin(), 0);
  }
  return loopLike(rows, boundsBetween(rows.counter, 0, (span.count() / length) - 1),
                  {loopLike(loop, boundsBetween(loop.counter, 0, length - 1), std::move(body))});
}

} // namespace

Tree alignSweeps(const Tree& tree) {
  Tree result = tree;
  result.body = withFirstIterations(tree.body);
  // A loop that has been cut is a nest, and so gives its rows to the loops that share its arrays.
  for (bool changed = true; std::exchange(changed, false);)
    for (NodePtr& node : result.body)
      if (const std::optional<Span> span = spanOfSingleLoop(node))
        if (const std::int64_t length = rowLengthFor(node, *span, result)) {
          node = inRows(*node->loop(), *span, length, result);
          changed = true;
        }
  if (result.body != tree.body) result.body = renumbered(result.body);
  return result;
}

} // namespace loopswap
