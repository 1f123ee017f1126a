#include "passes/raise/operations.h"
#include "passes/raise/prepare.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/KnownBits.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace loopswap::raising {
namespace {

using Builder = llvm::IRBuilder<>;

constexpr std::uint64_t mostElementsWithoutLoop = 8;

std::vector<llvm::Instruction*> instructionsOf(llvm::Function& function) {
  std::vector<llvm::Instruction*> all;
  for (llvm::Instruction& instruction : llvm::instructions(function)) all.push_back(&instruction);
  return all;
}

/// A memset, memcpy or memmove, in the widest elements that its alignment and length allow.
class BlockOperation {
public:
  explicit BlockOperation(llvm::MemIntrinsic& call)
      : call_(call), copy_(llvm::dyn_cast<llvm::MemTransferInst>(&call)), builder_(&call) {
    const llvm::KnownBits length = llvm::computeKnownBits(call.getLength(), call.getDataLayout());
    shift_ = std::min(
        {3U, length.countMinTrailingZeros(), llvm::Log2(call.getDestAlign().valueOrOne())});
    if (copy_ != nullptr)
      shift_ = std::min(shift_, llvm::Log2(copy_->getSourceAlign().valueOrOne()));
    element_ = builder_.getIntNTy(8U << shift_);
  }

  void expand() {
    llvm::Value* count = builder_.CreateLShr(
        builder_.CreateZExt(call_.getLength(), builder_.getInt64Ty()), shift_, "count", true);
    const auto* known = llvm::dyn_cast<llvm::ConstantInt>(count);
    if (known == nullptr || known->getZExtValue() > mostElementsWithoutLoop) {
      expandAsLoop(count);
      return;
    }
    std::vector<llvm::Value*> values(known->getZExtValue());
    const bool readsFirst = llvm::isa<llvm::MemMoveInst>(call_);
    for (std::size_t i = 0; readsFirst && i < values.size(); ++i)
      values[i] = read(builder_.getInt64(i));
    for (std::size_t i = 0; i < values.size(); ++i)
      write(builder_.getInt64(i), readsFirst ? values[i] : read(builder_.getInt64(i)));
  }

private:
  llvm::Value* read(llvm::Value* index) {
    if (copy_ != nullptr)
      return builder_.CreateLoad(element_, builder_.CreateGEP(element_, copy_->getSource(), index));
    const llvm::APInt ones = llvm::APInt::getSplat(element_->getBitWidth(), llvm::APInt(8, 1));
    llvm::Value* byte = llvm::cast<llvm::MemSetInst>(call_).getValue();
    return builder_.CreateMul(builder_.CreateZExt(byte, element_), builder_.getInt(ones));
  }

  void write(llvm::Value* index, llvm::Value* value) {
    builder_.CreateStore(value, builder_.CreateGEP(element_, call_.getRawDest(), index));
  }

  /// A move runs backwards when its target is above its source.
  llvm::Value* elementAt(llvm::Value* step, llvm::Value* count) {
    if (!llvm::isa<llvm::MemMoveInst>(call_)) return step;
    llvm::Value* last = builder_.CreateNSWSub(count, builder_.getInt64(1));
    return builder_.CreateSelect(builder_.CreateICmpUGT(call_.getRawDest(), copy_->getRawSource()),
                                 builder_.CreateNSWSub(last, step), step);
  }

  void expandAsLoop(llvm::Value* count) {
    llvm::BasicBlock* before = call_.getParent();
    llvm::BasicBlock* after = before->splitBasicBlock(&call_);
    auto* head = llvm::BasicBlock::Create(call_.getContext(), "", call_.getFunction(), after);
    auto* body = llvm::BasicBlock::Create(call_.getContext(), "", call_.getFunction(), after);
    before->getTerminator()->setSuccessor(0, head);
    builder_.SetInsertPoint(head);
    llvm::PHINode* step = builder_.CreatePHI(count->getType(), 2, "element");
    builder_.CreateCondBr(builder_.CreateICmpSLT(step, count), body, after);
    builder_.SetInsertPoint(body);
    llvm::Value* index = elementAt(step, count);
    write(index, read(index));
    step->addIncoming(builder_.getInt64(0), before);
    step->addIncoming(builder_.CreateNSWAdd(step, builder_.getInt64(1)), body);
    builder_.CreateBr(head);
  }

  llvm::MemIntrinsic& call_;
  llvm::MemTransferInst* copy_;
  Builder builder_;
  unsigned shift_ = 0;
  llvm::IntegerType* element_ = nullptr;
};

/// By squaring, in the order that both the code generator and the run-time library use.
llvm::Value* integerPower(llvm::CallInst& call, std::int64_t exponent) {
  Builder builder(&call);
  builder.setFastMathFlags(call.getFastMathFlags());
  llvm::Value* one = llvm::ConstantFP::get(call.getType(), 1);
  llvm::Value* product = one;
  llvm::Value* square = call.getArgOperand(0);
  for (std::int64_t rest = std::abs(exponent); rest != 0; rest /= 2) {
    if (rest % 2 != 0) product = product == one ? square : builder.CreateFMul(product, square);
    square = builder.CreateFMul(square, square);
  }
  return exponent < 0 ? builder.CreateFDiv(one, product) : product;
}

/// Each class of number is a range of magnitudes, for one sign or for both.
llvm::Value* classTest(llvm::CallInst& call) {
  Builder builder(&call);
  llvm::Type* type = call.getArgOperand(0)->getType();
  llvm::Value* bits =
      builder.CreateBitCast(call.getArgOperand(0), builder.getIntNTy(type->getScalarSizeInBits()));
  const llvm::fltSemantics& format = type->getFltSemantics();
  const llvm::APInt sign = llvm::APFloat::getZero(format, true).bitcastToAPInt();
  const llvm::APInt zero = llvm::APInt::getZero(sign.getBitWidth());
  const llvm::APInt infinity = llvm::APFloat::getInf(format).bitcastToAPInt();
  const std::array starts{
      zero,     zero + 1,     llvm::APFloat::getSmallestNormalized(format).bitcastToAPInt(),
      infinity, infinity + 1, llvm::APFloat::getQNaN(format).bitcastToAPInt(),
      sign};
  const std::array classes{llvm::fcZero, llvm::fcSubnormal, llvm::fcNormal,
                           llvm::fcInf,  llvm::fcSNan,      llvm::fcQNan};
  const std::uint64_t wanted = llvm::cast<llvm::ConstantInt>(call.getArgOperand(1))->getZExtValue();
  llvm::Value* found = builder.getFalse();
  for (std::size_t i = 0; i < classes.size(); ++i)
    for (const bool negative : {false, true}) {
      if ((wanted & classes[i] & ~(negative ? llvm::fcPositive : llvm::fcNegative)) == 0) continue;
      llvm::Value* past =
          builder.CreateSub(bits, builder.getInt(starts[i] | (negative ? sign : zero)));
      found = builder.CreateOr(
          builder.CreateICmpULT(past, builder.getInt(starts[i + 1] - starts[i])), found);
    }
  return found;
}

/// C widens floats for `fmax` and `fabs`, which changes no result but hides a running extreme.
/// Null for any other truncation.
llvm::Value* narrowedExtreme(llvm::Instruction& truncation) {
  using namespace llvm::PatternMatch;
  auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(truncation.getOperand(0));
  if (call == nullptr || !llvm::is_contained({llvm::Intrinsic::minnum, llvm::Intrinsic::maxnum},
                                             call->getIntrinsicID()))
    return nullptr;
  const auto wasNarrow = [&](llvm::Value* operand) {
    llvm::Value* narrow = nullptr;
    return match(operand,
                 m_CombineOr(m_FPExt(m_Value(narrow)), m_FAbs(m_FPExt(m_Value(narrow))))) &&
           narrow->getType() == truncation.getType();
  };
  if (!llvm::all_of(call->args(), wasNarrow)) return nullptr;
  Builder builder(&truncation);
  const auto narrowed = [&](unsigned index) -> llvm::Value* {
    auto* operand = llvm::cast<llvm::User>(call->getArgOperand(index));
    if (llvm::isa<llvm::FPExtInst>(operand)) return operand->getOperand(0);
    return builder.CreateUnaryIntrinsic(
        llvm::Intrinsic::fabs, llvm::cast<llvm::User>(operand->getOperand(0))->getOperand(0));
  };
  return builder.CreateBinaryIntrinsic(call->getIntrinsicID(), narrowed(0), narrowed(1), call);
}

llvm::Value* loadByFields(Builder& builder, llvm::Type* type, llvm::Value* address) {
  if (!type->isStructTy()) return builder.CreateAlignedLoad(type, address, llvm::Align(1));
  llvm::Value* whole = llvm::PoisonValue::get(type);
  for (unsigned i = 0; i < type->getStructNumElements(); ++i) {
    llvm::Value* field = builder.CreateStructGEP(type, address, i);
    whole = builder.CreateInsertValue(
        whole, loadByFields(builder, type->getStructElementType(i), field), i);
  }
  return whole;
}

void storeByFields(Builder& builder, llvm::Value* value, llvm::Value* address) {
  llvm::Type* type = value->getType();
  if (!type->isStructTy()) {
    builder.CreateAlignedStore(value, address, llvm::Align(1));
    return;
  }
  for (unsigned i = 0; i < type->getStructNumElements(); ++i)
    storeByFields(builder, builder.CreateExtractValue(value, i),
                  builder.CreateStructGEP(type, address, i));
}

bool expand(llvm::Instruction& instruction) {
  if (instruction.isVolatile() || instruction.isAtomic()) return false;
  Builder builder(&instruction);
  auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
  auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
  auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  if (auto* block = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction)) {
    BlockOperation(*block).expand();
  } else if (load != nullptr && load->getType()->isStructTy()) {
    load->replaceAllUsesWith(loadByFields(builder, load->getType(), load->getPointerOperand()));
  } else if (store != nullptr && store->getValueOperand()->getType()->isStructTy()) {
    storeByFields(builder, store->getValueOperand(), store->getPointerOperand());
  } else if (call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::powi &&
             llvm::isa<llvm::ConstantInt>(call->getArgOperand(1))) {
    const auto* exponent = llvm::cast<llvm::ConstantInt>(call->getArgOperand(1));
    call->replaceAllUsesWith(integerPower(*call, exponent->getSExtValue()));
  } else if (call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::is_fpclass &&
             !call->getType()->isVectorTy()) {
    call->replaceAllUsesWith(classTest(*call));
  } else if (llvm::Value* narrow = llvm::isa<llvm::FPTruncInst>(instruction)
                                       ? narrowedExtreme(instruction)
                                       : nullptr) {
    instruction.replaceAllUsesWith(narrow);
  } else {
    return false;
  }
  instruction.eraseFromParent();
  return true;
}

bool unfold(llvm::LoadInst& load) {
  auto* choice = llvm::dyn_cast<llvm::SelectInst>(load.getPointerOperand());
  if (choice == nullptr || !load.isSimple()) return false;
  std::array<llvm::Instruction*, 2> ends{};
  llvm::SplitBlockAndInsertIfThenElse(choice->getCondition(), load.getIterator(), ends.data(),
                                      &ends[1]);
  llvm::PHINode* result = Builder(&load).CreatePHI(load.getType(), 2, load.getName());
  for (unsigned side = 0; side < 2; ++side) {
    auto* copy = llvm::cast<llvm::LoadInst>(load.clone());
    copy->setOperand(0, choice->getOperand(side + 1));
    copy->insertBefore(ends[side]->getIterator());
    result->addIncoming(copy, copy->getParent());
  }
  load.replaceAllUsesWith(result);
  load.eraseFromParent();
  return true;
}

} // namespace

void pinMathCalls(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    const std::string name = call != nullptr ? libmNameOf(*call) : "";
    if (name.empty()) continue;
    if (llvm::isa<llvm::IntrinsicInst>(call)) {
      call->setCalledFunction(
          function.getParent()->getOrInsertFunction(name, call->getFunctionType()));
      call->setDoesNotAccessMemory();
      call->setDoesNotThrow();
      call->addFnAttr(llvm::Attribute::WillReturn);
    }
    call->addFnAttr(llvm::Attribute::NoBuiltin);
  }
}

bool expandCompoundOperations(llvm::Function& function) {
  bool changed = false;
  for (llvm::Instruction* instruction : instructionsOf(function)) changed |= expand(*instruction);
  return changed;
}

bool unfoldPointerChoices(llvm::Function& function) {
  bool changed = false;
  for (llvm::Instruction* instruction : instructionsOf(function))
    if (auto* load = llvm::dyn_cast<llvm::LoadInst>(instruction)) changed |= unfold(*load);
  return changed;
}

} // namespace loopswap::raising
