#include "passes/lower/transposed_copy.h"

#include "passes/tree/lanes.h"
#include "passes/tree/predicates.h"

#include <llvm/Analysis/VectorUtils.h>

namespace loopswap {
namespace {

using llvm::Value;

/// Transposes each square of the rows, which may hold several side by side. It is a butterfly: each
/// round swaps blocks of twice the size between pairs of rows.
void transposeSquares(llvm::IRBuilder<>& builder, std::vector<Value*>& rows, unsigned width) {
  for (std::size_t block = 1; block < rows.size(); block *= 2) {
    std::vector<int> low(width);
    std::vector<int> high(width);
    for (std::size_t i = 0; i < width; ++i) {
      low[i] = static_cast<int>((i & block) != 0 ? width + i - block : i);
      high[i] = low[i] + static_cast<int>(block);
    }
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if ((row & block) != 0) continue;
      Value* upper = rows[row];
      rows[row] = builder.CreateShuffleVector(upper, rows[row + block], low);
      rows[row + block] = builder.CreateShuffleVector(upper, rows[row + block], high);
    }
  }
}

/// `unrolled u { vector v { if (conditions) copy } }`
struct CopyNest {
  const Loop& unrolled;
  const Loop& vector;
  Constraints conditions;
  const Statement& copy;
};

std::optional<CopyNest> matchCopy(const Loop& unrolled, const Tree& tree) {
  const Loop* vector = unrolled.body.size() == 1 ? unrolled.body[0]->loop() : nullptr;
  if (vector == nullptr || vector->kind != LoopKind::Vector || vector->body.size() != 1)
    return std::nullopt;
  const Guarded* guard = vector->body[0]->guarded();
  const Body& body = guard != nullptr ? guard->body : vector->body;
  const Constraints conditions = guard != nullptr ? guard->conditions : Constraints{};
  const Statement* copy = body.size() == 1 ? body[0]->statement() : nullptr;
  if (copy == nullptr || copy->id >= 0 || copy->value->op != Op::Load ||
      !readsOnlyRegisters(copy->predicate, tree) ||
      usesVariable(copy->predicate, unrolled.counter) ||
      std::ranges::any_of(conditions, [&](const Affine& c) { return c.uses(unrolled.counter); }))
    return std::nullopt;
  return CopyNest{unrolled, *vector, conditions, *copy};
}

/// A *row* is a vector across the lanes, for one step of the unrolled loop. A *piece* is a vector
/// of `side` steps, for one lane.
class CopyEmitter {
public:
  CopyEmitter(const CopyNest& nest, unsigned side, FunctionBuilder& function, BoundsEmitter& bounds,
              MemoryEmitter& memory, StatementEmitter& statements)
      : nest_(nest), side_(side), lanes_(iterationsOf(nest.vector, {})),
        width_(static_cast<unsigned>(lanes_.count())), function_(function),
        builder_(function.builder()), memory_(memory) {
    if (!nest.conditions.empty())
      inRow(0, [&] { mask_ = function_.spread(bounds.conditionOf(nest.conditions)); });
    if (!nest.copy.predicate) return;
    inRow(0, [&] {
      Value* holds =
          function_.spread(builder_.CreateFreeze(statements.emitExpr(nest.copy.predicate)));
      mask_ = mask_ != nullptr ? builder_.CreateAnd(mask_, holds) : holds;
    });
  }

  /// A mask costs each piece more than its load does, and most often every lane is active.
  void copy(bool loadsPieces) {
    const auto copyAll = [&] {
      const Span steps = iterationsOf(nest_.unrolled, {});
      for (std::int64_t step = steps.first; step <= steps.last; step += side_)
        loadsPieces ? copyPiecesToRows(step) : copyRowsToPieces(step);
    };
    if (!nest_.copy.predicate) {
      copyAll();
      return;
    }
    Value* mask = std::exchange(mask_, nullptr);
    Value* allActive = builder_.CreateAndReduce(mask);
    llvm::BasicBlock* unmasked = function_.newBlock("all");
    llvm::BasicBlock* masked = function_.newBlock("some");
    llvm::BasicBlock* after = function_.newBlock("copied");
    builder_.CreateCondBr(allActive, unmasked, masked);
    for (llvm::BasicBlock* block : {unmasked, masked}) {
      builder_.SetInsertPoint(block);
      copyAll();
      builder_.CreateBr(after);
      mask_ = mask;
    }
    builder_.SetInsertPoint(after);
  }

private:
  void copyPiecesToRows(std::int64_t step) {
    std::vector<Value*> rows(side_);
    for (unsigned row = 0; row < side_; ++row) {
      std::vector<Value*> pieces;
      for (unsigned lane = row; lane < width_; lane += side_)
        inPiece(step, lane, [&] { pieces.push_back(load()); });
      rows[row] = pieces.size() > 1 ? llvm::concatenateVectors(builder_, pieces) : pieces.front();
    }
    transposeSquares(builder_, rows, width_);
    for (unsigned row = 0; row < side_; ++row) inRow(step + row, [&] { store(rows[row]); });
  }

  void copyRowsToPieces(std::int64_t step) {
    std::vector<Value*> rows(side_);
    for (unsigned row = 0; row < side_; ++row) inRow(step + row, [&] { rows[row] = load(); });
    transposeSquares(builder_, rows, width_);
    for (unsigned lane = 0; lane < width_; ++lane)
      inPiece(step, lane, [&] {
        store(builder_.CreateShuffleVector(
            rows[lane % side_], llvm::createSequentialMask(lane / side_ * side_, side_, 0)));
      });
  }

  Value* load() { return function_.spread(memory_.emitLoad(nest_.copy.value->access)); }
  void store(Value* value) { memory_.emitStore(nest_.copy.target, value, nest_.copy.nonTemporal); }

  void inRow(std::int64_t step, const std::function<void()>& emit) {
    at(step, 0, {nest_.vector.counter, width_, mask_}, emit);
  }

  void inPiece(std::int64_t step, unsigned lane, const std::function<void()>& emit) {
    Value* active =
        mask_ != nullptr ? builder_.CreateExtractElement(mask_, lane) : builder_.getTrue();
    Value* mask =
        active == builder_.getTrue() ? nullptr : builder_.CreateVectorSplat(side_, active);
    at(step, lane, {nest_.unrolled.counter, side_, mask}, emit);
  }

  void at(std::int64_t step, unsigned lane, FunctionBuilder::Lanes lanes,
          const std::function<void()>& emit) {
    function_.bindings.emplace_back(nest_.unrolled.counter, builder_.getInt64(step));
    function_.bindings.emplace_back(nest_.vector.counter, builder_.getInt64(lanes_.first + lane));
    function_.lanes = std::move(lanes);
    emit();
    function_.lanes = {};
    function_.bindings.resize(function_.bindings.size() - 2);
  }

  const CopyNest& nest_;
  unsigned side_;
  Span lanes_;
  unsigned width_;
  FunctionBuilder& function_;
  llvm::IRBuilder<>& builder_;
  MemoryEmitter& memory_;
  Value* mask_ = nullptr; ///< Null if all lanes are active.
};

} // namespace

bool emitTransposedCopy(const Loop& unrolled, FunctionBuilder& function, BoundsEmitter& bounds,
                        MemoryEmitter& memory, StatementEmitter& statements) {
  const Tree& tree = function.layout().tree;
  const std::optional<CopyNest> nest = matchCopy(unrolled, tree);
  if (!nest) return false;
  const auto sideOf = [&](const Access& access) {
    return transposedSideOf(access, tree.array(access.array), unrolled, nest->vector);
  };
  const Access& source = nest->copy.value->access;
  const bool loadsPieces = sideOf(source) != 0;
  const Access& inRows = loadsPieces ? nest->copy.target : source;
  const std::int64_t side = sideOf(loadsPieces ? source : nest->copy.target);
  // These touch memory whatever the mask says.
  const auto needsAnActiveLane = [&](const Access& access) {
    const Array& array = tree.array(access.array);
    return array.storage == Storage::Rows || access.indirect ||
           patternOf(access, array, nest->vector.counter) == LanePattern::Uniform;
  };
  if (side == 0 || sideOf(inRows) != 0) return false;
  if ((!nest->conditions.empty() || nest->copy.predicate) &&
      (needsAnActiveLane(source) || needsAnActiveLane(nest->copy.target)))
    return false;

  CopyEmitter(*nest, static_cast<unsigned>(side), function, bounds, memory, statements)
      .copy(loadsPieces);
  return true;
}

} // namespace loopswap
