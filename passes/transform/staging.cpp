#include "passes/transform/staging.h"

#include "passes/analysis/integer_sets.h"
#include "passes/transform/loop_editing.h"
#include "passes/transform/simplify.h"
#include "passes/tree/lanes.h"

#include <algorithm>
#include <ranges>

namespace loopswap {

Array denseArray(Storage storage, const std::vector<std::int64_t>& extents, std::int64_t unit) {
  Array array{.storage = storage, .strides = extents, .bytes = unit};
  for (std::size_t d = extents.size(); d-- > 0;) {
    array.strides[d] = array.bytes;
    array.bytes = checkedMultiply(array.bytes, extents[d]);
  }
  return array;
}

std::vector<const Loop*> indexLoopsOf(const Reference& reference, const References& references) {
  std::vector<const Loop*> loops = references.scopeOf(reference).cursor.loops;
  std::erase_if(loops,
                [&](const Loop* loop) { return !usesVariable(*reference.access, loop->counter); });
  return loops;
}

std::optional<StagedCells> stageFor(const Reference& reference, std::vector<const Loop*> loops,
                                    const References& references) {
  const Cursor& cursor = references.scopeOf(reference).cursor;
  std::vector<std::string> others;
  for (const Loop* loop : cursor.loops) {
    if (!isCounted(*loop)) return std::nullopt;
    if (std::ranges::find(loops, loop) == loops.end()) others.push_back(loop->counter);
  }
  Projection touched = projectOut(cursor.domain, others);
  if (!touched.exact || reference.access->indirect) return std::nullopt;
  return StagedCells{
      *reference.access, std::move(loops), std::move(touched.constraints), {reference}};
}

bool join(StagedCells& stage, const Reference& reference, const References& references) {
  if (!sameAccess(*reference.access, stage.cells)) return false;
  const Cursor& cursor = references.scopeOf(reference).cursor;
  const auto surrounds = [&](const Loop* staged) {
    return std::ranges::any_of(cursor.loops, [&](const Loop* loop) {
      return loop->counter == staged->counter && loop->kind == staged->kind &&
             (!isLaneLoop(*loop) || loop->bounds == staged->bounds);
    });
  };
  const auto holds = [&](const Affine& bound) { return provablyImplies(cursor.domain, bound); };
  const bool fits =
      reference.scope == stage.members.front().scope ||
      (std::ranges::all_of(stage.loops, surrounds) && std::ranges::all_of(stage.domain, holds));
  if (fits) stage.members.push_back(reference);
  return fits;
}

bool isDisturbed(const StagedCells& stage, bool written, std::span<const Reference> others,
                 const References& references, const Tree& tree) {
  const std::string& array = stage.cells.array;
  const Scope cells{.cursor = {.domain = stage.domain}};
  const Array& declared = tree.array(array);
  const bool isApart = tree.isApartFromAll(array);
  return std::ranges::any_of(others, [&](const Reference& other) {
    if (!written && !other.writes) return false;
    if (!isApart && tree.mayAlias.contains(std::minmax(array, other.access->array))) return true;
    // A statement's read can be a member while its write to the same cells is not.
    const auto isOther = [&](const Reference& member) {
      return member.position == other.position && member.access == other.access;
    };
    if (other.access->array != array || areApartByGcdTest(stage.cells, *other.access, declared) ||
        std::ranges::any_of(stage.members, isOther))
      return false;
    const Scope& scope = references.scopeOf(other);
    return hasIntegerPoint(joined(iterationPairs(cells, scope),
                                  overlapOf(stage.cells, *other.access, scope, declared)));
  });
}

std::optional<Buffer> bufferFor(const StagedCells& stage, Storage storage,
                                const std::string& name) {
  Access cell{.array = name, .type = stage.cells.type};
  std::vector<std::int64_t> extents;
  for (const Loop* loop : stage.loops) {
    const Affine counter = Affine::of(loop->counter);
    // A lane loop gets all its lanes, so that masked ones lie within the buffer too.
    const Range range = rangeOf(counter, isLaneLoop(*loop) ? loop->bounds : stage.domain);
    if (!range.min || !range.max || *range.min > *range.max) return std::nullopt;
    cell.subscripts.push_back(counter - *range.min);
    extents.push_back(Span{*range.min, *range.max}.count());
  }
  return Buffer{denseArray(storage, extents, bytesOf(cell.type)), cell};
}

Body forEachCell(const StagedCells& stage, const Access& target, const Expr& value,
                 const Constraints& context, const Expr& predicate) {
  const Statement copy{.target = target,
                       .value = value,
                       .predicate = predicate,
                       .line = stage.members[0].statement->line};
  NodePtr nest = makeNode(Guarded{stage.domain, {makeNode(copy)}});
  Constraints remaining = stage.domain;
  for (const Loop* inner : std::views::reverse(stage.loops)) {
    Loop loop = *inner;
    if (!isLaneLoop(loop)) loop.kind = LoopKind::Sequential;
    nest = loopLike(loop, isLaneLoop(loop) ? loop.bounds : remaining, {nest});
    remaining = projectOut(remaining, {loop.counter}).constraints;
  }
  return simplify({makeNode(Guarded{remaining, {nest}})}, context);
}

Body redirect(const Body& body, const std::vector<std::pair<StagedCells, Buffer>>& stages) {
  if (stages.empty()) return body;
  std::multimap<std::size_t, const std::pair<StagedCells, Buffer>*> byPosition;
  for (const auto& staged : stages)
    for (const Reference& member : staged.first.members)
      byPosition.emplace(member.position, &staged);
  return rewriteReferences(body, [&](std::size_t position, const Access& access) {
    for (auto [at, end] = byPosition.equal_range(position); at != end; ++at)
      if (sameAccess(access, at->second->first.cells)) return at->second->second.cell;
    return access;
  });
}

} // namespace loopswap
