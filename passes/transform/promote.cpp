#include "passes/analysis/integer_sets.h"
#include "passes/transform/loop_editing.h"
#include "passes/transform/staging.h"
#include "passes/transform/storage.h"
#include "passes/tree/lanes.h"
#include "passes/tree/predicates.h"
#include "passes/tree/reduction.h"

#include <algorithm>

namespace loopswap {
namespace {

const Loop* vectorLoopAround(const Reference& reference, const References& references) {
  const std::vector<const Loop*>& loops = references.scopeOf(reference).cursor.loops;
  return !loops.empty() && loops.back()->kind == LoopKind::Vector ? loops.back() : nullptr;
}

/// Whether no two values of the stage's counters name the same byte.
bool hasDistinctCells(const StagedCells& stage, const Array& array) {
  const Scope scope{.cursor = {stage.loops, stage.domain}};
  const Constraints pairs =
      joined(iterationPairs(scope, scope), overlapOf(stage.cells, stage.cells, scope, array));
  return std::ranges::none_of(stage.loops, [&](const Loop* loop) {
    return hasIntegerPoint(joined(pairs, {advanceOf(*loop) - 1}));
  });
}

/// Whether the members surely write every cell of the stage. Storing any other cell, even with the
/// value that it had, faults if its page is read-only, and may undo another thread's store.
bool writesEveryCell(const StagedCells& stage, const References& references) {
  return std::ranges::any_of(stage.members, [&](const Reference& member) {
    if (!member.writes || member.statement->predicate) return false;
    if (member.scope == stage.members.front().scope) return true;
    const std::optional<StagedCells> own =
        stageFor(member, indexLoopsOf(member, references), references);
    return own && std::ranges::all_of(own->domain, [&](const Affine& bound) {
             return provablyImplies(stage.domain, bound);
           });
  });
}

/// Whether two values have different bits.
Expr differ(const Expr& a, const Expr& b) {
  const auto bits = [](const Expr& value) {
    if (!isFloat(value->type)) return value;
    return makeOperation(Op::Bitcast, value->type == Type::F32 ? Type::I32 : Type::I64, {value});
  };
  return makeOperation(Op::Ne, Type::I1, {bits(a), bits(b)});
}

/// Under a predicate, a subscript may lie outside its array.
bool staysInside(const Access& access, const Array& array, const Constraints& domain) {
  if (array.storage == Storage::Outputs) return true;
  if (belongsToApplication(array)) return false;
  for (std::size_t d = 0; d < array.strides.size(); ++d) {
    const std::int64_t room = (d == 0 ? array.bytes : array.strides[d - 1]) - 1;
    const Affine offset = access.subscripts[d] * array.strides[d];
    if (!provablyImplies(domain, offset) || !provablyImplies(domain, room - offset)) return false;
  }
  return true;
}

/// Decides what to keep in registers while one loop runs.
class LoopPromotion {
public:
  LoopPromotion(const NodePtr& node, const Constraints& context, Tree& tree, NameSupply& names)
      : node_(node), context_(context), tree_(tree), names_(names),
        references_(collectReferences({node}, context)) {}

  struct Result {
    Body before;
    NodePtr loop;
    Body after;
  };

  Result run() && {
    for (const Reference& reference : references_.all)
      if (reference.writes) writtenArrays_.insert(reference.access->array);
    std::set<std::tuple<std::string, Type, std::vector<Affine>>> tried;
    for (const Reference& reference : references_.all) {
      const Access& access = *reference.access;
      if (isCandidate(reference) &&
          tried.emplace(access.array, access.type, access.subscripts).second)
        consider(reference);
    }
    result_.loop = redirect({node_}, stages_).front();
    return std::move(result_);
  }

private:
  [[nodiscard]] const Loop& loop() const { return *node_->loop(); }

  [[nodiscard]] bool isCandidate(const Reference& reference) const {
    const Access& access = *reference.access;
    const Array& array = tree_.array(access.array);
    if (reference.statement == nullptr || access.indirect) return false;
    if (!isAlwaysRead(access, *reference.statement) &&
        !staysInside(access, array, references_.scopeOf(reference).cursor.domain))
      return false;
    const std::vector<const Loop*> indexLoops = indexLoopsOf(reference, references_);
    if (!std::ranges::all_of(indexLoops, [](const Loop* l) { return isLaneLoop(*l); }))
      return false;
    if (loop().kind == LoopKind::Unrolled) return isTransposedBlock(reference, array);
    // LLVM hoists the loads from arrays that the loop does not write.
    return writtenArrays_.contains(access.array) &&
           (array.storage != Storage::Register || reductionAcrossLanes(reference));
  }

  /// Contiguous along this unrolled loop, but not along the vector lanes.
  [[nodiscard]] bool isTransposedBlock(const Reference& reference, const Array& array) const {
    const Loop* vector = vectorLoopAround(reference, references_);
    return vector != nullptr && reference.statement->id >= 0 &&
           transposedSideOf(*reference.access, array, loop(), *vector) ==
               iterationsOf(*vector, {}).count();
  }

  [[nodiscard]] std::optional<ReductionKind> reductionAcrossLanes(const Reference& use) const {
    const Loop* vector = vectorLoopAround(use, references_);
    if (vector == nullptr || usesVariable(*use.access, vector->counter) ||
        !sameAccess(*use.access, use.statement->target))
      return std::nullopt;
    return matchReduction(*use.statement);
  }

  /// A reduction gets a partial result for each lane of each of its vectors.
  [[nodiscard]] std::vector<const Loop*> bufferLoops(const Reference& reference,
                                                     bool reduction) const {
    std::vector<const Loop*> loops = indexLoopsOf(reference, references_);
    if (reduction) {
      const std::vector<const Loop*>& around = references_.scopeOf(reference).cursor.loops;
      const Loop* vectors = around[around.size() - 2];
      if (isLaneLoop(*vectors) && (loops.empty() || loops.back() != vectors))
        loops.push_back(vectors);
      loops.push_back(around.back());
    } else if (loop().kind == LoopKind::Unrolled) {
      std::rotate(loops.begin(), loops.begin() + 1, loops.end() - 1);
    }
    return loops;
  }

  void consider(const Reference& first) {
    const std::optional<ReductionKind> reduction = reductionAcrossLanes(first);
    std::optional<StagedCells> stage =
        stageFor(first, bufferLoops(first, !!reduction), references_);
    if (!stage) return;
    if (byArray_.empty()) byArray_ = references_.byArray();
    const std::vector<Reference>& sameArray = byArray_.at(first.access->array);
    const auto isFirst = [&](const Reference& other) {
      return other.position == first.position && other.access == first.access;
    };
    for (const Reference& other : sameArray)
      if (!isFirst(other) && other.statement != nullptr &&
          (!reduction || reductionAcrossLanes(other) == reduction))
        join(*stage, other, references_);
    const auto writes = [](const Reference& member) { return member.writes; };
    const bool written = std::ranges::any_of(stage->members, writes);
    const bool isApart = tree_.isApartFromAll(first.access->array);
    if (isDisturbed(*stage, written, isApart ? sameArray : references_.all, references_, tree_))
      return;
    const bool storesOnlyChanges = written &&
                                   belongsToApplication(tree_.array(stage->cells.array)) &&
                                   !writesEveryCell(*stage, references_);
    if (storesOnlyChanges && (reduction || first.writes)) return;
    if (written && !reduction && !hasDistinctCells(*stage, tree_.array(stage->cells.array))) return;
    const std::optional<Buffer> buffer =
        bufferFor(*stage, Storage::Register, names_.fresh(stage->cells.array + ".r"));
    if (!buffer || buffer->array.bytes > maxRegisterBytes) return;
    tree_.arrays[buffer->cell.array] = buffer->array;
    const Expr original = makeLoad(stage->cells);
    const Expr held = makeLoad(buffer->cell);
    const bool overwritten =
        std::ranges::all_of(stage->members, writes) && !first.statement->predicate;
    if (!overwritten)
      append(result_.before,
             forEachCell(*stage, buffer->cell,
                         reduction ? identityOf(*reduction, held->type) : original, context_));
    const Expr changed = storesOnlyChanges ? differ(held, valueAtEntry(*stage, *buffer)) : nullptr;
    if (written)
      append(result_.after, forEachCell(*stage, stage->cells,
                                        reduction ? accumulate(*reduction, original, held) : held,
                                        context_, changed));
    stages_.emplace_back(std::move(*stage), *buffer);
  }

  /// What a cell of the filled buffer held before the loop, for use after it. Memory still has that
  /// value only if no other thread can write the cell; otherwise this keeps a second copy.
  Expr valueAtEntry(const StagedCells& stage, const Buffer& buffer) {
    if (isTestedBySource(stage.cells, *stage.members.front().statement))
      return makeLoad(stage.cells);
    Access saved = buffer.cell;
    saved.array = names_.fresh(stage.cells.array + ".old");
    tree_.arrays[saved.array] = buffer.array;
    append(result_.before, forEachCell(stage, saved, makeLoad(buffer.cell), context_));
    return makeLoad(saved);
  }

  NodePtr node_;
  const Constraints& context_;
  Tree& tree_;
  NameSupply& names_;
  References references_;
  std::map<std::string, std::vector<Reference>> byArray_; ///< Empty until it is needed.
  std::set<std::string> writtenArrays_;
  std::vector<std::pair<StagedCells, Buffer>> stages_;
  Result result_;
};

/// Holds wherever the loop has an iteration.
Constraints conditionToRun(const Loop& loop) {
  return projectOut(loop.bounds, {loop.counter}).constraints;
}

/// Outer loops first, so that a value stays in its register for as long as it can.
Body promoteIn(const Body& body, const Cursor& cursor, Tree& tree, NameSupply& names) {
  Body result;
  for (const NodePtr& node : body) {
    const Loop* loop = node->loop();
    if (bodyOf(*node).empty() || (loop != nullptr && loop->kind == LoopKind::Vector)) {
      result.push_back(node);
      continue;
    }
    const bool promotes =
        loop != nullptr && !hasParallelLoop(loop->body) &&
        (loop->kind == LoopKind::Sequential || (isLaneLoop(*loop) && isStraightLine(*node)));
    LoopPromotion::Result promoted{.loop = node};
    // Under separate conditions, stale values would seem to be live around the outer loops, and
    // push the ones that are out of the registers.
    const Constraints runs = promotes ? conditionToRun(*loop) : Constraints{};
    if (promotes) promoted = LoopPromotion(node, joined(cursor.domain, runs), tree, names).run();
    const Cursor inner = loop != nullptr ? cursor.inside(*loop) : cursor.inside(*node->guarded());
    const bool holdsAny = promoted.loop != node;
    Body whole = std::move(promoted.before);
    whole.push_back(withBody(promoted.loop, promoteIn(bodyOf(*promoted.loop), inner, tree, names)));
    append(whole, promoted.after);
    if (holdsAny && !runs.empty()) whole = {makeNode(Guarded{runs, std::move(whole)})};
    append(result, whole);
  }
  return result;
}

} // namespace

Tree promote(const Tree& tree) {
  Tree result = tree;
  NameSupply names(tree);
  result.body = promoteIn(tree.body, {.domain = tree.assumptions}, result, names);
  return result;
}

} // namespace loopswap
