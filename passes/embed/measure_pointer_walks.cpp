#include "passes/embed/measure_pointer_walks.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

class WalkMeasurer {
public:
  WalkMeasurer(RegionCopy& region, FrameEvaluator& evaluator)
      : region_(region), evaluator_(evaluator) {}

  /// `end - begin`, as in std::vector::size.
  void measureDifference(Instruction& difference) {
    auto* end = dyn_cast<PtrToIntInst>(difference.getOperand(0));
    auto* begin = dyn_cast<PtrToIntInst>(difference.getOperand(1));
    if (end == nullptr || begin == nullptr || !difference.getType()->isIntegerTy(64)) return;
    const auto from = region_.inputOf(begin->getOperand(0));
    const auto to = region_.inputOf(end->getOperand(0));
    if (from && to && from != to) difference.replaceAllUsesWith(distanceBetween(*from, *to));
  }

  /// `p != end`, where p started from another input.
  void measureWalk(ICmpInst& test) {
    for (const unsigned side : {0U, 1U}) {
      Use& limit = test.getOperandUse(side);
      const auto from = originOf(test.getOperand(1 - side));
      const auto to = originOf(limit);
      if (!from || !to || from == to || !region_.isInvariant(limit) ||
          region_.isInvariant(test.getOperand(1 - side)))
        continue;
      limit = rebase(limit, *from, *to);
      return;
    }
  }

private:
  [[nodiscard]] std::optional<unsigned> originOf(const Value* pointer) const {
    SmallVector<const Value*> objects;
    getUnderlyingObjects(pointer, objects, nullptr, 0);
    return objects.size() == 1 ? region_.inputOf(objects.front()) : std::nullopt;
  }

  /// The same address as `pointer`, which counts from input `to`, but counted from input `from`.
  Value* rebase(Value* pointer, unsigned from, unsigned to) {
    IRBuilder<> builder(region_.copy->getEntryBlock().getTerminator());
    if (region_.inputOf(pointer)) {
      Value* distance = distanceBetween(from, to);
      return builder.CreatePtrAdd(region_.inputs[from].placeholder, distance);
    }
    auto* step = dyn_cast<GetElementPtrInst>(pointer);
    if (step == nullptr) return pointer;
    const SmallVector<Value*> indices(step->indices());
    return builder.CreateGEP(step->getSourceElementType(),
                             rebase(step->getPointerOperand(), from, to), indices);
  }

  Value* distanceBetween(unsigned from, unsigned to) {
    Value*& distance = distances_[{from, to}];
    if (distance != nullptr) return distance;
    IRBuilderBase& builder = evaluator_.builder();
    const auto addressIn = [&](unsigned input) {
      return loadWord(builder, builder.getInt64Ty(), evaluator_.frame(), input);
    };
    Value* end = addressIn(to);
    Value* begin = addressIn(from);
    // With one of the two loads skipped, the other's address must not pass for a size.
    Value* bytes = builder.CreateSub(end, begin);
    for (const unsigned input : {from, to})
      bytes = builder.CreateSelect(evaluator_.evaluate(region_.inputs[input].placeholder)->valid,
                                   bytes, builder.getInt64(0));
    const unsigned input =
        region_.addInput({.source = Source::Derived,
                          .type = builder.getInt64Ty(),
                          .name = region_.inputs[from].name + ".bytes",
                          .varies = region_.inputs[from].varies || region_.inputs[to].varies});
    builder.CreateStore(bytes, addressOfWord(builder, evaluator_.frame(), input));
    return distance = region_.inputs[input].placeholder;
  }

  RegionCopy& region_;
  FrameEvaluator& evaluator_;
  DenseMap<std::pair<unsigned, unsigned>, Value*> distances_;
};

bool decidesExit(const Instruction& test, const LoopInfo& loops) {
  return any_of(test.users(), [&](const User* user) {
    const auto* next = cast<Instruction>(user);
    const Loop* loop = loops.getLoopFor(next->getParent());
    if (isa<BranchInst>(next)) return loop != nullptr && loop->isLoopExiting(next->getParent());
    return isa<BinaryOperator, SelectInst>(next) && next->getType()->isIntegerTy(1) &&
           decidesExit(*next, loops);
  });
}

} // namespace

void measurePointerWalks(RegionCopy& region, CopyAnalyses& analyses, FrameEvaluator& evaluator) {
  WalkMeasurer measurer(region, evaluator);
  for (Instruction* instruction : to_vector(make_pointer_range(instructions(*region.copy)))) {
    if (instruction->use_empty()) continue;
    if (instruction->getOpcode() == Instruction::Sub) measurer.measureDifference(*instruction);
    if (auto* test = dyn_cast<ICmpInst>(instruction);
        test && test->getOperand(0)->getType()->isPointerTy() && decidesExit(*test, analyses.loops))
      measurer.measureWalk(*test);
  }
}

} // namespace loopswap::embed
