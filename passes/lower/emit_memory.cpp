// Loads and stores in each lane pattern.
#include "passes/lower/ir_emitter.h"
#include "passes/tree/error.h"
#include "passes/tree/lanes.h"
#include "passes/tree/predicates.h"
#include "protocol/variant_entry.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

namespace loopswap {
namespace {

// Nothing is known of the application's alignment.
constexpr llvm::Align unaligned;
constexpr unsigned streamingBytes = 16;
constexpr std::int64_t smallestPageBytes = 4096;

/// A butterfly: each round swaps blocks of twice the size between pairs of rows.
void transpose(llvm::IRBuilder<>& builder, std::vector<llvm::Value*>& rows) {
  const std::size_t width = rows.size();
  for (std::size_t block = 1; block < width; block *= 2) {
    std::vector<int> low(width);
    std::vector<int> high(width);
    for (std::size_t i = 0; i < width; ++i) {
      low[i] = static_cast<int>((i & block) != 0 ? width + i - block : i);
      high[i] = low[i] + static_cast<int>(block);
    }
    for (std::size_t row = 0; row < width; ++row) {
      if ((row & block) != 0) continue;
      llvm::Value* upper = rows[row];
      rows[row] = builder.CreateShuffleVector(upper, rows[row + block], low);
      rows[row + block] = builder.CreateShuffleVector(upper, rows[row + block], high);
    }
  }
}

} // namespace

VariantLayout::VariantLayout(const Tree& lowered, const Target& cpu, llvm::Module& into)
    : tree(lowered), target(cpu), module(into) {
  llvm::MDBuilder metadata(module.getContext());
  llvm::MDNode* domain = metadata.createAliasScopeDomain("arrays");
  std::map<std::string, llvm::Metadata*> scopes;
  for (const auto& [name, array] : tree.arrays) {
    if (array.storage == Storage::Local)
      throw Error(Error::Kind::Bug, name + " has no storage assigned");
    if (array.storage != Storage::Register) scopes[name] = metadata.createAliasScope(name, domain);
    if (array.storage != Storage::Scratch) continue;
    std::uint64_t& used = array.perThread ? threadScratchBytes : scratchBytes;
    scratchOffsets[name] = used;
    used += llvm::alignTo(static_cast<std::uint64_t>(array.bytes), protocol::scratchAlignment);
  }
  for (const auto& [name, scope] : scopes) {
    std::vector<llvm::Metadata*> others;
    for (const auto& [otherName, other] : scopes)
      if (!tree.mayOverlap(name, otherName)) others.push_back(other);
    aliasScopes[name] = {llvm::MDNode::get(module.getContext(), scope),
                         llvm::MDNode::get(module.getContext(), others)};
  }
}

llvm::Instruction* IrEmitter::tagged(llvm::Instruction* instruction, const Access& access) {
  const auto scopes = layout_.aliasScopes.find(access.array);
  if (scopes == layout_.aliasScopes.end()) return instruction;
  instruction->setMetadata(llvm::LLVMContext::MD_alias_scope, scopes->second.first);
  instruction->setMetadata(llvm::LLVMContext::MD_noalias, scopes->second.second);
  return instruction;
}

llvm::Value* IrEmitter::baseOf(const std::string& name) {
  Value*& base = bases_[name];
  if (base != nullptr) return base;
  const Array& array = tree_.array(name);
  llvm::IRBuilder<> entry = atEntry();
  const auto frameWord = [&](std::uint32_t word) {
    return entry.CreateConstGEP1_64(entry.getInt64Ty(), frame_, word);
  };
  if (array.storage == Storage::Register)
    base = entry.CreateAlloca(
        llvm::ArrayType::get(entry.getInt8Ty(), static_cast<std::uint64_t>(array.bytes)), nullptr,
        name);
  else if (array.storage == Storage::Scratch)
    base = entry.CreatePtrAdd(array.perThread ? threadScratch_ : scratch_,
                              entry.getInt64(layout_.scratchOffsets.at(name)), name);
  else if (array.storage == Storage::Outputs)
    base = frameWord(tree_.inputCount);
  else
    base = entry.CreateLoad(entry.getPtrTy(), frameWord(array.input), name);
  return base;
}

/// In lane 0, for an access that is not gathered.
llvm::Value* IrEmitter::addressOf(const Access& access) {
  const Array& array = tree_.array(access.array);
  Value* address = nullptr;
  if (array.storage == Storage::Anywhere) {
    address = builder_.CreateIntToPtr(
        access.indirect ? emitExpr(access.indirect) : builder_.getInt64(0), builder_.getPtrTy());
  } else {
    address = baseOf(access.array);
    if (array.storage == Storage::Rows) {
      llvm::LoadInst* row = builder_.CreateLoad(
          builder_.getPtrTy(),
          builder_.CreatePtrAdd(address, emitAffine(access.subscripts[0] * array.strides[0])));
      row->setMetadata(llvm::LLVMContext::MD_invariant_load,
                       llvm::MDNode::get(builder_.getContext(), {}));
      address = row;
    }
    if (access.indirect) address = builder_.CreatePtrAdd(address, emitExpr(access.indirect));
  }
  // One step for each counter and the constant last, so that neighbours share all but that.
  Affine offset = byteOffsetOf(access, array);
  for (const auto& [name, value] : bindings_) {
    if (!offset.uses(name) || llvm::isa<llvm::ConstantInt>(value)) continue;
    address = builder_.CreatePtrAdd(address, emitAffine(Affine::of(name, offset.factorOf(name))));
    offset = offset.without(name);
  }
  return builder_.CreatePtrAdd(address, emitAffine(offset));
}

llvm::Value* IrEmitter::laneAddresses(const Access& access) {
  const Array& array = tree_.array(access.array);
  llvm::Type* word = builder_.getInt64Ty();
  llvm::Type* pointers = llvm::FixedVectorType::get(builder_.getPtrTy(), lanes_.width);
  Value* offsets = spread(emitAcrossLanes(byteOffsetOf(access, array), word));
  if (access.indirect) offsets = builder_.CreateAdd(spread(emitExpr(access.indirect)), offsets);
  if (array.storage == Storage::Anywhere) return builder_.CreateIntToPtr(offsets, pointers);
  Value* base = baseOf(access.array);
  if (array.storage == Storage::Rows) {
    Value* entries = spread(emitAcrossLanes(access.subscripts[0] * array.strides[0], word));
    base = builder_.CreateMaskedGather(pointers, builder_.CreatePtrAdd(base, entries), unaligned,
                                       lanes_.mask);
  }
  return builder_.CreatePtrAdd(base, offsets);
}

std::int64_t IrEmitter::laneStrideOf(const Access& access) const {
  return byteOffsetOf(access, tree_.array(access.array)).factorOf(lanes_.counter);
}

llvm::Value* IrEmitter::emitLoad(const Access& access) {
  const bool isBool = access.type == Type::I1;
  llvm::Type* element = typeOf(isBool ? Type::I8 : access.type);
  Value* value =
      patternOf(access, tree_.array(access.array), lanes_.counter) == LanePattern::Uniform
          ? tagged(builder_.CreateAlignedLoad(element, addressOf(access), unaligned), access)
          : loadLanes(access, element);
  return isBool ? builder_.CreateTrunc(value, value->getType()->getWithNewBitWidth(1)) : value;
}

llvm::Value* IrEmitter::loadLanes(const Access& access, llvm::Type* element) {
  const Array& array = tree_.array(access.array);
  const LanePattern pattern = patternOf(access, array, lanes_.counter);
  llvm::Type* type = llvm::FixedVectorType::get(element, lanes_.width);
  const bool everyLaneExists = array.storage == Storage::Register && !access.indirect;
  Value* mask = everyLaneExists ? nullptr : lanes_.mask;
  Value* zeros = llvm::Constant::getNullValue(type);
  const bool consecutive = pattern == LanePattern::Contiguous || pattern == LanePattern::Reversed;
  if (pattern == LanePattern::Gathered || (mask != nullptr && !consecutive))
    return tagged(builder_.CreateMaskedGather(type, laneAddresses(access), unaligned, mask, zeros),
                  access);
  Value* address = addressOf(access);
  const auto ofLane = [&](unsigned lane) {
    return builder_.CreatePtrAdd(address, builder_.getInt64(lane * laneStrideOf(access)));
  };
  if (consecutive) {
    const bool reversed = pattern == LanePattern::Reversed;
    const auto inOrder = [&](Value* v) { return reversed ? builder_.CreateVectorReverse(v) : v; };
    Value* lowest = reversed ? ofLane(lanes_.width - 1) : address;
    if (mask == nullptr)
      return inOrder(tagged(builder_.CreateAlignedLoad(type, lowest, unaligned), access));
    return inOrder(
        tagged(builder_.CreateMaskedLoad(type, lowest, unaligned, inOrder(mask), zeros), access));
  }
  if (pattern == LanePattern::Interleaved && lanes_.width > 2 && !everyLaneExists)
    return loadInterleaved(access, element, address);
  Value* vector = llvm::PoisonValue::get(type);
  for (unsigned lane = 0; lane < lanes_.width; ++lane)
    vector = builder_.CreateInsertElement(
        vector, tagged(builder_.CreateAlignedLoad(element, ofLane(lane), unaligned), access), lane);
  return vector;
}

/// The last load ends at the last lane's element, so nothing beyond it is touched.
llvm::Value* IrEmitter::loadInterleaved(const Access& access, llvm::Type* element, Value* address) {
  const auto width = static_cast<int>(lanes_.width);
  const auto step = static_cast<int>(laneStrideOf(access) / bytesOf(access.type));
  llvm::Type* type = llvm::FixedVectorType::get(element, lanes_.width);
  Value* result = llvm::PoisonValue::get(type);
  for (int lane = 0; lane < width;) {
    const int start = std::min(lane * step, ((width - 1) * step) + 1 - width);
    Value* part = tagged(builder_.CreateAlignedLoad(
                             type, builder_.CreateConstGEP1_64(element, address, start), unaligned),
                         access);
    llvm::SmallVector<int, 16> picks = llvm::createSequentialMask(0, lanes_.width, 0);
    for (; lane < width && lane * step < start + width; ++lane)
      picks[lane] = width + (lane * step) - start;
    result = builder_.CreateShuffleVector(result, part, picks);
  }
  return result;
}

void IrEmitter::emitAssignment(const Statement& statement) {
  const Access& target = statement.target;
  const bool oneCell =
      patternOf(target, tree_.array(target.array), lanes_.counter) == LanePattern::Uniform;
  const std::optional<ReductionKind> reduction =
      lanes_.width > 1 && oneCell ? matchReduction(statement) : std::nullopt;
  if (!reduction) {
    Value* value = emitExpr(statement.value);
    if (!emitBlendedStore(statement, value)) emitStore(target, value, statement.nonTemporal);
    return;
  }
  // `values_` is keyed by address, so these live until the store is emitted.
  const Expr contribution = contributionOf(statement, *reduction);
  const Expr identity = identityOf(*reduction, target.type);
  const Expr total = makeInput(target.type, 0);
  const Expr updated = accumulate(*reduction, makeLoad(target), total);
  Value* parts = spread(emitExpr(contribution));
  if (lanes_.mask != nullptr)
    parts = builder_.CreateSelect(lanes_.mask, parts, spread(emitExpr(identity)));
  values_[total.get()] = reduceLanes(*reduction, parts);
  emitStore(target, emitExpr(updated), false);
}

/// Where masked stores are slow, a statement whose source tests its target in every lane may store
/// the old values back. Another thread's store to them would race with that test, and another
/// thread's load sees the same bits. Some lane is active, so a vector within one page cannot fault.
/// False if that does not apply.
bool IrEmitter::emitBlendedStore(const Statement& statement, Value* value) {
  const Access& target = statement.target;
  const Array& array = tree_.array(target.array);
  const LanePattern pattern = patternOf(target, array, lanes_.counter);
  if (layout_.target.cheapMasks || lanes_.mask == nullptr || lanes_.mask != lanes_.ownMask ||
      array.storage == Storage::Register || target.type == Type::I1 ||
      (pattern != LanePattern::Contiguous && pattern != LanePattern::Reversed) ||
      !isTestedBySource(target, statement))
    return false;
  const std::int64_t bytes = lanes_.width * bytesOf(target.type);
  const std::int64_t below = pattern == LanePattern::Reversed ? bytes - bytesOf(target.type) : 0;
  Value* lowest = builder_.CreateSub(
      builder_.CreatePtrToInt(addressOf(target), builder_.getInt64Ty()), builder_.getInt64(below));
  Value* inOnePage = builder_.CreateICmpSLE(builder_.CreateAnd(lowest, smallestPageBytes - 1),
                                            builder_.getInt64(smallestPageBytes - bytes));
  emitWhere(inOnePage, true, [&] {
    Value* mask = std::exchange(lanes_.mask, nullptr);
    emitStore(target, builder_.CreateSelect(mask, spread(value), emitLoad(target)), false);
  });
  emitWhere(builder_.CreateNot(inOnePage), true, [&] { emitStore(target, value, false); });
  return true;
}

llvm::Value* IrEmitter::lastActiveLane(Value* vector) {
  if (lanes_.mask == nullptr) return builder_.CreateExtractElement(vector, lanes_.width - 1);
  llvm::IntegerType* bits = builder_.getIntNTy(lanes_.width);
  Value* inactiveAbove = builder_.CreateBinaryIntrinsic(
      llvm::Intrinsic::ctlz, builder_.CreateBitCast(lanes_.mask, bits), builder_.getFalse());
  return builder_.CreateExtractElement(
      vector, builder_.CreateSub(llvm::ConstantInt::get(bits, lanes_.width - 1), inactiveAbove));
}

void IrEmitter::emitStore(const Access& access, Value* value, bool nonTemporal) {
  const Array& array = tree_.array(access.array);
  const LanePattern pattern = patternOf(access, array, lanes_.counter);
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
  value = spread(value);
  Value* mask = lanes_.mask;
  if (mask != nullptr && array.storage == Storage::Register && !access.indirect)
    value = builder_.CreateSelect(std::exchange(mask, nullptr), value, emitLoad(access));
  value = inBytes(value);
  const bool consecutive = pattern == LanePattern::Contiguous || pattern == LanePattern::Reversed;
  if (pattern == LanePattern::Gathered || (mask != nullptr && !consecutive)) {
    tagged(builder_.CreateMaskedScatter(value, laneAddresses(access), unaligned, mask), access);
    return;
  }
  Value* address = addressOf(access);
  const auto ofLane = [&](unsigned lane) {
    return builder_.CreatePtrAdd(address, builder_.getInt64(lane * laneStrideOf(access)));
  };
  if (!consecutive) {
    for (unsigned lane = 0; lane < lanes_.width; ++lane)
      store(builder_.CreateExtractElement(value, lane), ofLane(lane));
    return;
  }
  if (pattern == LanePattern::Reversed) {
    address = ofLane(lanes_.width - 1);
    value = builder_.CreateVectorReverse(value);
    if (mask != nullptr) mask = builder_.CreateVectorReverse(mask);
  }
  if (mask != nullptr)
    tagged(builder_.CreateMaskedStore(value, address, unaligned, mask), access);
  else if (nonTemporal && lanes_.width * bytesOf(access.type) >= streamingBytes)
    emitStreamingStore(access, address, value);
  else
    store(value, address);
}

/// These stores must be aligned, and allocators promise only 16 bytes, so they go in such pieces.
void IrEmitter::emitStreamingStore(const Access& access, Value* address, Value* vector) {
  streamed_ = true;
  Value* aligned = builder_.CreateIsNull(builder_.CreateAnd(
      builder_.CreatePtrToInt(address, builder_.getInt64Ty()), streamingBytes - 1));
  emitWhere(aligned, true, [&] {
    const auto bytes = static_cast<unsigned>(bytesOf(access.type));
    llvm::MDNode* one = llvm::MDNode::get(builder_.getContext(),
                                          llvm::ConstantAsMetadata::get(builder_.getInt32(1)));
    for (unsigned lane = 0; lane < lanes_.width; lane += streamingBytes / bytes) {
      Value* piece = builder_.CreateShuffleVector(
          vector, llvm::createSequentialMask(lane, streamingBytes / bytes, 0));
      Value* at = builder_.CreatePtrAdd(address, builder_.getInt64(std::uint64_t{lane} * bytes));
      tagged(builder_.CreateAlignedStore(piece, at, llvm::Align(streamingBytes)), access)
          ->setMetadata(llvm::LLVMContext::MD_nontemporal, one);
    }
  });
  emitWhere(builder_.CreateNot(aligned), true,
            [&] { tagged(builder_.CreateAlignedStore(vector, address, unaligned), access); });
}

/// A copy between two arrays whose contiguous directions cross moves in squares. False for any
/// other loop.
bool IrEmitter::emitTransposedCopy(const Loop& unrolled) {
  const Loop* vector = unrolled.body.size() == 1 ? unrolled.body[0]->loop() : nullptr;
  if (vector == nullptr || vector->kind != LoopKind::Vector || vector->body.size() != 1)
    return false;
  const Statement* copy = vector->body[0]->statement();
  if (copy == nullptr || copy->id >= 0 || copy->predicate || copy->value->op != Op::Load)
    return false;
  const Access& source = copy->value->access;
  const auto crosses = [&](const Access& access) {
    return formsTransposedBlock(access, tree_.array(access.array), unrolled, *vector);
  };
  if (crosses(source) == crosses(copy->target)) return false;
  const Span steps = iterationsOf(unrolled, {});
  const Span lanes = iterationsOf(*vector, {});
  const auto width = static_cast<unsigned>(lanes.count());
  const auto inRow = [&](const Access& access, std::int64_t step, unsigned row, auto emit) {
    const bool crossed = crosses(access);
    bindings_.emplace_back(unrolled.counter, builder_.getInt64(step + (crossed ? 0 : row)));
    bindings_.emplace_back(vector->counter, builder_.getInt64(lanes.first + (crossed ? row : 0)));
    lanes_ = {crossed ? unrolled.counter : vector->counter, width};
    emit();
    lanes_ = {};
    bindings_.resize(bindings_.size() - 2);
  };
  for (std::int64_t step = steps.first; step <= steps.last; step += width) {
    std::vector<Value*> rows(width);
    for (unsigned row = 0; row < width; ++row)
      inRow(source, step, row, [&] { rows[row] = spread(emitLoad(source)); });
    transpose(builder_, rows);
    for (unsigned row = 0; row < width; ++row)
      inRow(copy->target, step, row,
            [&] { emitStore(copy->target, rows[row], copy->nonTemporal); });
  }
  return true;
}

void IrEmitter::emitPrefetch(const Access& access) {
  constexpr int forReading = 0;
  constexpr int keepInAllLevels = 3;
  constexpr int dataCache = 1;
  builder_.CreateIntrinsic(builder_.getVoidTy(), llvm::Intrinsic::prefetch,
                           {addressOf(access), builder_.getInt32(forReading),
                            builder_.getInt32(keepInAllLevels), builder_.getInt32(dataCache)});
}

} // namespace loopswap
