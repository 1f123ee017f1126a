#include "passes/lower/memory_emitter.h"

#include "passes/tree/lanes.h"
#include "passes/tree/predicates.h"
#include "protocol/side_exits.h"

#include <llvm/Analysis/VectorUtils.h>

namespace loopswap {
namespace {

// Nothing is known of the application's alignment.
constexpr llvm::Align unaligned;
constexpr unsigned streamingBytes = 16;
constexpr std::int64_t smallestPageBytes = 4096;

/// Whether it is known which lanes are active, so that the others need no code.
bool hasKnownLanes(const llvm::Value* mask) {
  return mask == nullptr || llvm::isa<llvm::Constant>(mask);
}

/// For a mask with known lanes.
bool isActive(const llvm::Value* mask, unsigned lane) {
  return mask == nullptr ||
         llvm::cast<llvm::Constant>(mask)->getAggregateElement(lane)->isOneValue();
}

} // namespace

llvm::Instruction* MemoryEmitter::tagged(llvm::Instruction* instruction, const Access& access) {
  const auto scopes = function_.layout().aliasScopes.find(access.array);
  if (scopes == function_.layout().aliasScopes.end()) return instruction;
  instruction->setMetadata(llvm::LLVMContext::MD_alias_scope, scopes->second.first);
  instruction->setMetadata(llvm::LLVMContext::MD_noalias, scopes->second.second);
  return instruction;
}

llvm::Value* MemoryEmitter::baseOf(const std::string& name) {
  Value*& base = bases_[name];
  if (base != nullptr) return base;
  const Array& array = tree_.array(name);
  llvm::IRBuilder<> entry = function_.atEntry();
  const auto frameWord = [&](std::uint32_t word) {
    return entry.CreateConstGEP1_64(entry.getInt64Ty(), function_.frame, word);
  };
  if (array.storage == Storage::Register)
    base = entry.CreateAlloca(
        llvm::ArrayType::get(entry.getInt8Ty(), static_cast<std::uint64_t>(array.bytes)), nullptr,
        name);
  else if (array.storage == Storage::Scratch)
    base = entry.CreatePtrAdd(array.perThread ? function_.threadScratch : function_.scratch,
                              entry.getInt64(function_.layout().scratchOffsets.at(name)), name);
  else if (array.storage == Storage::Outputs)
    base = frameWord(tree_.inputCount);
  else
    base = entry.CreateLoad(entry.getPtrTy(), frameWord(array.input), name);
  return base;
}

/// In lane 0, for an access that is not gathered.
llvm::Value* MemoryEmitter::addressOf(const Access& access) {
  const Array& array = tree_.array(access.array);
  Value* address = nullptr;
  if (array.storage == Storage::Anywhere) {
    address = builder_.CreateIntToPtr(access.indirect ? emitIndirect_(access.indirect)
                                                      : builder_.getInt64(0),
                                      builder_.getPtrTy());
  } else {
    address = baseOf(access.array);
    if (array.storage == Storage::Rows) {
      llvm::LoadInst* row = builder_.CreateLoad(
          builder_.getPtrTy(),
          builder_.CreatePtrAdd(address,
                                function_.emitAffine(access.subscripts[0] * array.strides[0])));
      row->setMetadata(llvm::LLVMContext::MD_invariant_load,
                       llvm::MDNode::get(builder_.getContext(), {}));
      address = row;
    }
    if (access.indirect) address = builder_.CreatePtrAdd(address, emitIndirect_(access.indirect));
  }
  // One step for each counter and the constant last, so that neighbours share all but that.
  Affine offset = byteOffsetOf(access, array);
  for (const auto& [name, value] : function_.bindings) {
    if (!offset.uses(name) || llvm::isa<llvm::ConstantInt>(value)) continue;
    address = builder_.CreatePtrAdd(address,
                                    function_.emitAffine(Affine::of(name, offset.factorOf(name))));
    offset = offset.without(name);
  }
  return builder_.CreatePtrAdd(address, function_.emitAffine(offset));
}

llvm::Value* MemoryEmitter::laneAddresses(const Access& access) {
  const Array& array = tree_.array(access.array);
  llvm::Type* word = builder_.getInt64Ty();
  llvm::Type* pointers = llvm::FixedVectorType::get(builder_.getPtrTy(), function_.lanes.width);
  Value* offsets = function_.spread(function_.emitAcrossLanes(byteOffsetOf(access, array), word));
  if (access.indirect)
    offsets = builder_.CreateAdd(function_.spread(emitIndirect_(access.indirect)), offsets);
  if (array.storage == Storage::Anywhere) return builder_.CreateIntToPtr(offsets, pointers);
  Value* base = baseOf(access.array);
  if (array.storage == Storage::Rows) {
    Value* entries =
        function_.spread(function_.emitAcrossLanes(access.subscripts[0] * array.strides[0], word));
    base = builder_.CreateMaskedGather(pointers, builder_.CreatePtrAdd(base, entries), unaligned,
                                       function_.lanes.mask);
  }
  return builder_.CreatePtrAdd(base, offsets);
}

std::int64_t MemoryEmitter::laneStrideOf(const Access& access) const {
  return byteOffsetOf(access, tree_.array(access.array)).factorOf(function_.lanes.counter);
}

llvm::Value* MemoryEmitter::emitLoad(const Access& access) {
  const bool isBool = access.type == Type::I1;
  llvm::Type* element = function_.typeOf(isBool ? Type::I8 : access.type);
  Value* value =
      patternOf(access, tree_.array(access.array), function_.lanes.counter) == LanePattern::Uniform
          ? tagged(builder_.CreateAlignedLoad(element, addressOf(access), unaligned), access)
          : loadLanes(access, element);
  return isBool ? builder_.CreateTrunc(value, value->getType()->getWithNewBitWidth(1)) : value;
}

llvm::Value* MemoryEmitter::loadLanes(const Access& access, llvm::Type* element) {
  const Array& array = tree_.array(access.array);
  const LanePattern pattern = patternOf(access, array, function_.lanes.counter);
  llvm::Type* type = llvm::FixedVectorType::get(element, function_.lanes.width);
  const bool everyLaneExists = array.storage == Storage::Register && !access.indirect;
  Value* mask = everyLaneExists ? nullptr : function_.lanes.mask;
  Value* zeros = llvm::Constant::getNullValue(type);
  const bool consecutive = pattern == LanePattern::Contiguous || pattern == LanePattern::Reversed;
  if (pattern == LanePattern::Gathered || (!hasKnownLanes(mask) && !consecutive))
    return tagged(builder_.CreateMaskedGather(type, laneAddresses(access), unaligned, mask, zeros),
                  access);
  Value* address = addressOf(access);
  const auto ofLane = [&](unsigned lane) {
    return builder_.CreatePtrAdd(address, builder_.getInt64(lane * laneStrideOf(access)));
  };
  if (consecutive) {
    const bool reversed = pattern == LanePattern::Reversed;
    const auto inOrder = [&](Value* v) { return reversed ? builder_.CreateVectorReverse(v) : v; };
    Value* lowest = reversed ? ofLane(function_.lanes.width - 1) : address;
    if (mask == nullptr)
      return inOrder(tagged(builder_.CreateAlignedLoad(type, lowest, unaligned), access));
    return inOrder(
        tagged(builder_.CreateMaskedLoad(type, lowest, unaligned, inOrder(mask), zeros), access));
  }
  if (pattern == LanePattern::Interleaved && function_.lanes.width > 2 && !everyLaneExists &&
      mask == nullptr)
    return loadInterleaved(access, element, address);
  Value* vector = zeros;
  for (unsigned lane = 0; lane < function_.lanes.width; ++lane)
    if (isActive(mask, lane))
      vector = builder_.CreateInsertElement(
          vector, tagged(builder_.CreateAlignedLoad(element, ofLane(lane), unaligned), access),
          lane);
  return vector;
}

/// The last load ends at the last lane's element, so nothing beyond it is touched.
llvm::Value* MemoryEmitter::loadInterleaved(const Access& access, llvm::Type* element,
                                            Value* address) {
  const auto width = static_cast<int>(function_.lanes.width);
  const auto step = static_cast<int>(laneStrideOf(access) / bytesOf(access.type));
  llvm::Type* type = llvm::FixedVectorType::get(element, function_.lanes.width);
  Value* result = llvm::PoisonValue::get(type);
  for (int lane = 0; lane < width;) {
    const int start = std::min(lane * step, ((width - 1) * step) + 1 - width);
    Value* part = tagged(builder_.CreateAlignedLoad(
                             type, builder_.CreateConstGEP1_64(element, address, start), unaligned),
                         access);
    llvm::SmallVector<int, 16> picks = llvm::createSequentialMask(0, function_.lanes.width, 0);
    for (; lane < width && lane * step < start + width; ++lane)
      picks[lane] = width + (lane * step) - start;
    result = builder_.CreateShuffleVector(result, part, picks);
  }
  return result;
}

/// Where masked stores are slow, a statement whose source tests its target in every lane may store
/// the old values back. Another thread's store to them would race with that test, and another
/// thread's load sees the same bits. Some lane is active, so a vector within one page cannot fault.
bool MemoryEmitter::emitBlendedStore(const Statement& statement, Value* value) {
  const Access& target = statement.target;
  const Array& array = tree_.array(target.array);
  const LanePattern pattern = patternOf(target, array, function_.lanes.counter);
  if (function_.layout().target.cheapMasks || function_.lanes.mask == nullptr ||
      function_.lanes.mask != function_.lanes.ownMask || array.storage == Storage::Register ||
      target.type == Type::I1 ||
      (pattern != LanePattern::Contiguous && pattern != LanePattern::Reversed) ||
      !isTestedBySource(target, statement))
    return false;
  const std::int64_t bytes = function_.lanes.width * bytesOf(target.type);
  const std::int64_t below = pattern == LanePattern::Reversed ? bytes - bytesOf(target.type) : 0;
  Value* lowest = builder_.CreateSub(
      builder_.CreatePtrToInt(addressOf(target), builder_.getInt64Ty()), builder_.getInt64(below));
  Value* inOnePage = builder_.CreateICmpSLE(builder_.CreateAnd(lowest, smallestPageBytes - 1),
                                            builder_.getInt64(smallestPageBytes - bytes));
  function_.emitWhere(inOnePage, true, [&] {
    Value* mask = std::exchange(function_.lanes.mask, nullptr);
    emitStore(target, builder_.CreateSelect(mask, function_.spread(value), emitLoad(target)),
              false);
  });
  function_.emitWhere(builder_.CreateNot(inOnePage), true,
                      [&] { emitStore(target, value, false); });
  return true;
}

llvm::Value* MemoryEmitter::lastActiveLane(Value* vector) {
  if (function_.lanes.mask == nullptr)
    return builder_.CreateExtractElement(vector, function_.lanes.width - 1);
  llvm::IntegerType* bits = builder_.getIntNTy(function_.lanes.width);
  Value* inactiveAbove = builder_.CreateBinaryIntrinsic(
      llvm::Intrinsic::ctlz, builder_.CreateBitCast(function_.lanes.mask, bits),
      builder_.getFalse());
  return builder_.CreateExtractElement(
      vector,
      builder_.CreateSub(llvm::ConstantInt::get(bits, function_.lanes.width - 1), inactiveAbove));
}

void MemoryEmitter::emitStore(const Access& access, Value* value, bool nonTemporal) {
  const Array& array = tree_.array(access.array);
  if (array.storage == Storage::SideExit) {
    builder_.CreateRet(builder_.getInt32(protocol::declinedExit));
    builder_.SetInsertPoint(function_.newBlock("left"));
    return;
  }
  const LanePattern pattern = patternOf(access, array, function_.lanes.counter);
  const auto store = [&](Value* stored, Value* address) {
    tagged(builder_.CreateAlignedStore(stored, address, unaligned), access);
  };
  const auto inBytes = [&](Value* v) {
    return access.type == Type::I1 ? builder_.CreateZExt(v, v->getType()->getWithNewBitWidth(8))
                                   : v;
  };
  if (pattern == LanePattern::Uniform) {
    store(inBytes(value->getType()->isVectorTy() ? lastActiveLane(value) : value),
          addressOf(access));
    return;
  }
  value = function_.spread(value);
  Value* mask = function_.lanes.mask;
  if (mask != nullptr && array.storage == Storage::Register && !access.indirect)
    value = builder_.CreateSelect(std::exchange(mask, nullptr), value, emitLoad(access));
  value = inBytes(value);
  const bool consecutive = pattern == LanePattern::Contiguous || pattern == LanePattern::Reversed;
  if (pattern == LanePattern::Gathered || (!hasKnownLanes(mask) && !consecutive)) {
    tagged(builder_.CreateMaskedScatter(value, laneAddresses(access), unaligned, mask), access);
    return;
  }
  Value* address = addressOf(access);
  const auto ofLane = [&](unsigned lane) {
    return builder_.CreatePtrAdd(address, builder_.getInt64(lane * laneStrideOf(access)));
  };
  if (!consecutive) {
    for (unsigned lane = 0; lane < function_.lanes.width; ++lane)
      if (isActive(mask, lane)) store(builder_.CreateExtractElement(value, lane), ofLane(lane));
    return;
  }
  if (pattern == LanePattern::Reversed) {
    address = ofLane(function_.lanes.width - 1);
    value = builder_.CreateVectorReverse(value);
    if (mask != nullptr) mask = builder_.CreateVectorReverse(mask);
  }
  if (mask != nullptr)
    tagged(builder_.CreateMaskedStore(value, address, unaligned, mask), access);
  else if (nonTemporal && function_.lanes.width * bytesOf(access.type) >= streamingBytes)
    emitStreamingStore(access, address, value);
  else
    store(value, address);
}

/// These stores must be aligned, and allocators promise only 16 bytes, so they go in such pieces.
void MemoryEmitter::emitStreamingStore(const Access& access, Value* address, Value* vector) {
  streamed_ = true;
  Value* aligned = builder_.CreateIsNull(builder_.CreateAnd(
      builder_.CreatePtrToInt(address, builder_.getInt64Ty()), streamingBytes - 1));
  function_.emitWhere(aligned, true, [&] {
    const auto bytes = static_cast<unsigned>(bytesOf(access.type));
    llvm::MDNode* one = llvm::MDNode::get(builder_.getContext(),
                                          llvm::ConstantAsMetadata::get(builder_.getInt32(1)));
    for (unsigned lane = 0; lane < function_.lanes.width; lane += streamingBytes / bytes) {
      Value* piece = builder_.CreateShuffleVector(
          vector, llvm::createSequentialMask(lane, streamingBytes / bytes, 0));
      Value* at = builder_.CreatePtrAdd(address, builder_.getInt64(std::uint64_t{lane} * bytes));
      tagged(builder_.CreateAlignedStore(piece, at, llvm::Align(streamingBytes)), access)
          ->setMetadata(llvm::LLVMContext::MD_nontemporal, one);
    }
  });
  function_.emitWhere(builder_.CreateNot(aligned), true, [&] {
    tagged(builder_.CreateAlignedStore(vector, address, unaligned), access);
  });
}

// Non-temporal stores are weakly ordered, so others might not see them in time.
void MemoryEmitter::finishStreams() {
  if (streamed_) builder_.CreateFence(llvm::AtomicOrdering::SequentiallyConsistent);
}

void MemoryEmitter::emitPrefetch(const Access& access) {
  constexpr int forReading = 0;
  constexpr int keepInAllLevels = 3;
  constexpr int dataCache = 1;
  builder_.CreateIntrinsic(builder_.getVoidTy(), llvm::Intrinsic::prefetch,
                           {addressOf(access), builder_.getInt32(forReading),
                            builder_.getInt32(keepInAllLevels), builder_.getInt32(dataCache)});
}

} // namespace loopswap
