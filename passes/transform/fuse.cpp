#include "passes/transform/fuse.h"

#include "passes/analysis/references.h"
#include "passes/transform/loop_editing.h"
#include "passes/transform/primitives.h"

#include <algorithm>

namespace loopswap {
namespace {

/// Those of a loop's bounds that hold throughout another's range.
Constraints boundsCovering(const Loop& loop, const Loop& other, const Constraints& context) {
  Constraints covering = loop.bounds;
  const Constraints inOther = joined(context, other.bounds);
  std::erase_if(covering, [&](const Affine& bound) { return !provablyImplies(inOther, bound); });
  return covering;
}

/// Both have the same counter.
NodePtr oneLoopOf(const Loop& a, const Loop& b, const Constraints& context) {
  Loop fused = a;
  fused.bounds = joined(boundsCovering(a, b, context), boundsCovering(b, a, context));
  fused.body = {makeNode(Guarded{a.bounds, a.body}), makeNode(Guarded{b.bounds, b.body})};
  if (!hasBothEnds(fused)) refuse("the two ranges have no common bounds", a.line);
  return makeNode(std::move(fused));
}

/// Puts `fused` in the place of two nodes. Of those between them, the ones that the second may
/// depend on go ahead of it, and the others follow it.
Body replacePair(const Body& body, std::size_t first, std::size_t second, const NodePtr& fused,
                 const Tree& tree) {
  Body middle{fused};
  ArrayUses waiting(body[second]);
  for (std::size_t index = second - 1; index > first; --index) {
    const ArrayUses own(body[index]);
    const bool goesAhead = own.conflictsWith(waiting, tree);
    if (goesAhead) waiting.add(own);
    middle.insert(goesAhead ? middle.begin() : std::ranges::find(middle, fused) + 1, body[index]);
  }
  Body result(body.begin(), body.begin() + static_cast<std::ptrdiff_t>(first));
  append(result, middle);
  result.insert(result.end(), body.begin() + static_cast<std::ptrdiff_t>(second) + 1, body.end());
  return result;
}

/// The first piece of a loop from `start` on that could go inside a loop with the counter `around`.
std::optional<std::size_t> findPartner(const Body& body, std::size_t start,
                                       const std::string& counter, const std::string& around) {
  for (std::size_t index = start; index < body.size(); ++index)
    if (const Loop* loop = body[index]->loop(); loop != nullptr && loop->counter == counter)
      return loop->kind == LoopKind::Sequential && !containsLoop(loop->body, around)
                 ? std::optional(index)
                 : std::nullopt;
  return std::nullopt;
}

/// Joins the guards of each body in which that puts the two loops side by side.
Body withGuardsJoinedFor(const Body& body, const std::string& first, const std::string& second) {
  const auto holdsBoth = [&](const NodePtr& node) {
    return node->guarded() != nullptr && findPartner(bodyOf(*node), 0, first, second) &&
           findPartner(bodyOf(*node), 0, second, first);
  };
  Body result = withJoinedGuards(body);
  if (std::ranges::count_if(result, holdsBoth) <= std::ranges::count_if(body, holdsBoth))
    result = body;
  for (NodePtr& node : result)
    if (!isStraightLine(*node))
      node = withBody(node, withGuardsJoinedFor(bodyOf(*node), first, second));
  return result;
}

} // namespace

Body withJoinedGuards(const Body& body) {
  Body result;
  for (const NodePtr& node : body) {
    const Guarded* before = result.empty() ? nullptr : result.back()->guarded();
    const Guarded* guard = node->guarded();
    if (before == nullptr || guard == nullptr ||
        !std::ranges::is_permutation(before->conditions, guard->conditions)) {
      result.push_back(node);
      continue;
    }
    Body both = before->body;
    append(both, guard->body);
    result.back() = withBody(node, std::move(both));
  }
  return result;
}

ArrayUses::ArrayUses(const NodePtr& node) {
  const Body body{node};
  for (const Reference& use : collectReferences(body, {}).all) {
    all.insert(use.access->array);
    if (use.writes) written.insert(use.access->array);
  }
}

void ArrayUses::add(const ArrayUses& other) {
  all.insert(other.all.begin(), other.all.end());
  written.insert(other.written.begin(), other.written.end());
}

bool ArrayUses::conflictsWith(const ArrayUses& other, const Tree& tree) const {
  const auto writesInto = [&](const ArrayUses& writer, const ArrayUses& user) {
    return std::ranges::any_of(writer.written, [&](const std::string& target) {
      return std::ranges::any_of(user.all,
                                 [&](const auto& used) { return tree.mayOverlap(target, used); });
    });
  };
  return writesInto(*this, other) || writesInto(other, *this);
}

Tree fuse(const Tree& tree, const std::string& first, const std::string& second) {
  Tree joinedTree = tree;
  joinedTree.body = withGuardsJoinedFor(tree.body, first, second);
  return rewriteAround(
      joinedTree, first, [&](const Body& body, std::size_t index, const Constraints& context) {
        const Loop& a = *body[index]->loop();
        const std::optional<std::size_t> next = findPartner(body, index + 1, second, first);
        if (!next) refuse("no plain loop " + second + " follows " + first, a.line);
        const Loop b = reindexed(*body[*next]->loop(), first, Affine::of(first));
        return replacePair(body, index, *next, oneLoopOf(a, b, context), tree);
      });
}

Tree sink(const Tree& tree, const std::string& loop, const std::string& into,
          const Affine& iteration) {
  requireDefinedAround(tree, into, iteration);
  return rewriteAround(
      tree, into, [&](const Body& body, std::size_t index, const Constraints& context) {
        const Loop& host = *body[index]->loop();
        const std::optional<std::size_t> guest = findPartner(body, 0, loop, into);
        if (!guest || loop == into)
          refuse("no plain loop " + loop + " stands beside " + into, host.line);
        Loop once = host;
        once.bounds = boundsBetween(into, iteration, iteration);
        once.body = {body[*guest]};
        return *guest < index
                   ? replacePair(body, *guest, index, oneLoopOf(once, host, context), tree)
                   : replacePair(body, index, *guest, oneLoopOf(host, once, context), tree);
      });
}

} // namespace loopswap
