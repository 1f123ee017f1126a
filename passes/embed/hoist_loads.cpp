#include "passes/embed/hoist_loads.h"

#include "passes/embed/host_memory.h"
#include "passes/embed/reachability.h"
#include "passes/embed/source_names.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

constexpr std::uint64_t smallestPage = 4096;
constexpr std::size_t mostInputs = 400;

bool isConstant(Value* flag, bool value) {
  const auto* constant = dyn_cast<ConstantInt>(flag);
  return constant != nullptr && constant->isOne() == value;
}

/// The integers and pointers that reach an address, a bound or a branch.
SmallPtrSet<const Value*, 32> controllingValuesOf(const Function& copy) {
  SmallVector<const Value*> pending;
  for (const Instruction& instruction : instructions(copy)) {
    if (const Value* address = getLoadStorePointerOperand(&instruction)) pending.push_back(address);
    if (const Value* size = allocatedSizeOf(instruction)) pending.push_back(size);
    if (isa<BranchInst, SwitchInst, MemIntrinsic>(instruction))
      append_range(pending, instruction.operand_values());
    if (isa<SelectInst>(instruction)) pending.push_back(instruction.getOperand(0));
  }
  SmallPtrSet<const Value*, 32> controlling;
  while (!pending.empty())
    if (const auto* source = dyn_cast<Instruction>(pending.pop_back_val());
        source != nullptr && source->getType()->isIntOrPtrTy() && controlling.insert(source).second)
      append_range(pending, source->operand_values());
  return controlling;
}

class LoadHoister {
public:
  LoadHoister(RegionCopy& region, HostMemory& memory, CopyAnalyses& analyses,
              FrameEvaluator& evaluator)
      : region_(region), memory_(memory), analyses_(analyses), evaluator_(evaluator),
        builder_(evaluator.builder()), layout_(region.copy->getDataLayout()),
        controlling_(controllingValuesOf(*region.copy)) {}

  Value* hoist() {
    // A load that could not be proved safe may find, on the next sweep, a neighbour that was.
    for (std::size_t before = -1; before != places_.size();) {
      before = places_.size();
      if (!sweep()) break;
    }
    if (any_of(sites_, [](const LoadSite& site) { return !site.decided; }))
      retryInMiddleIteration();
    evaluator_.trustAll();
    for (const Place& place : places_) publish(place);
    markStoresThatSpareCells();
    Value* unsure = builder_.getFalse();
    for (const LoadSite& site : sites_)
      unsure = builder_.CreateOr(
          unsure,
          builder_.CreateAnd(site.possible, builder_.CreateNot(places_[site.place].loaded)));
    return builder_.CreateNot(unsure);
  }

private:
  /// One scalar in memory, however often the region loads it.
  struct Place {
    Value* base; ///< In the copy.
    std::int64_t offset;
    Type* type;
    LoadFacts facts;
    unsigned input = 0;
    // In the evaluator's function:
    Value* loaded = nullptr;
    Value* address = nullptr; ///< Null unless `loaded`.
    Value* value = nullptr;
  };

  struct LoadSite {
    std::size_t place;
    BasicBlock* block;
    Value* possible;
    /// The load is made whenever the region could make it here.
    bool decided;
  };

  /// Returns whether a load was left behind for want of a proof.
  bool sweep() {
    evaluator_.chooseIteration(Iteration::First);
    Reachability reachability(evaluator_, analyses_);
    unproven_ = false;
    const ReversePostOrderTraversal<Function*> order(region_.copy);
    for (BasicBlock* block : drop_begin(order))
      for (Instruction& instruction : make_early_inc_range(*block)) {
        if (auto* phi = dyn_cast<PHINode>(&instruction)) {
          if (Value* only = phi->hasConstantValue(); only && region_.isInvariant(only))
            replace(*phi, only);
        } else if (all_of(instruction.operands(),
                          [&](const Value* operand) { return region_.isInvariant(operand); })) {
          if (auto* load = dyn_cast<LoadInst>(&instruction))
            considerLoad(*load, reachability);
          else if (isIndexArithmetic(instruction))
            moveToEntry(instruction);
        }
      }
    return unproven_;
  }

  /// The instruction stays, unused, so that nothing that remembers it is left dangling.
  static void replace(Instruction& instruction, Value* value) {
    instruction.replaceAllUsesWith(value);
  }

  void moveToEntry(Instruction& instruction) {
    if (instruction.use_empty()) return;
    BasicBlock& entry = region_.copy->getEntryBlock();
    for (Instruction& earlier : entry)
      if (earlier.isIdenticalToWhenDefined(&instruction)) {
        earlier.andIRFlags(&instruction);
        return replace(instruction, &earlier);
      }
    instruction.moveBefore(entry.getTerminator()->getIterator());
  }

  void considerLoad(LoadInst& load, Reachability& reachability) {
    LoadInst* host = region_.hostLoads[&load];
    if (host == nullptr || load.use_empty()) return;
    std::int64_t offset = 0;
    Value* base = GetPointerBaseWithConstantOffset(load.getPointerOperand(), offset, layout_);
    const std::size_t index = find_if(places_,
                                      [&](const Place& place) {
                                        return place.base == base && place.offset == offset &&
                                               place.type == load.getType();
                                      }) -
                              places_.begin();
    BasicBlock& block = *load.getParent();
    if (any_of(sites_, [&](const LoadSite& site) {
          return site.place == index && analyses_.dominators.dominates(site.block, &block);
        }))
      return replaceLoad(load, *host, places_[index], reachability);

    const ReachCondition reach = reachability.of(block);
    if (index == places_.size() && !addPlace({base, offset, load.getType()}, load, *host, reach))
      return;
    Place& place = places_[index];
    tryToLoad(place, reach);
    sites_.push_back({index, &block, reach.possible,
                      reach.decided || place.facts.readable != Readable::Unknown});
    replaceLoad(load, *host, place, reachability);
  }

  /// The guard finds out that a value is stale only after the frame is complete, so one that may be
  /// must not make another load safe, as its address or as the condition on the way to it.
  void replaceLoad(LoadInst& load, const LoadInst& host, const Place& place,
                   Reachability& reachability) {
    if (!all_of(memory_.writersBefore(host), [&](const Instruction* writer) {
          return trustIfMissed(place, load, *writer, reachability);
        }))
      evaluator_.distrust(place.input);
    replace(load, region_.inputs[place.input].placeholder);
  }

  /// A memset or memcpy has no type that could keep it from a size or a pointer. But if it runs at
  /// most once before the load, the evaluator can compare its bytes with the place. Returns whether
  /// that is so.
  bool trustIfMissed(const Place& place, const LoadInst& load, const Instruction& writer,
                     Reachability& reachability) {
    auto* fill = dyn_cast_or_null<MemIntrinsic>(region_.copiedWrites.lookup(&writer));
    if (fill == nullptr || !analyses_.loops.getLoopFor(fill->getParent())->contains(&load))
      return false;
    if (compared_.contains({place.input, fill})) return true;
    const std::optional<Evaluated> base = evaluator_.evaluate(place.base);
    const std::optional<Evaluated> start = evaluator_.evaluate(fill->getRawDest());
    const std::optional<Evaluated> length = evaluator_.evaluate(fill->getLength());
    if (!base || !start || !length) return false;
    Type* word = builder_.getInt64Ty();
    Value* address = builder_.CreatePtrAdd(base->value, builder_.getInt64(place.offset));
    Value* ahead = builder_.CreateSub(builder_.CreatePtrToInt(address, word),
                                      builder_.CreatePtrToInt(start->value, word));
    Value* apart = builder_.CreateAnd(
        {base->valid, start->valid, length->valid,
         builder_.CreateICmpUGE(ahead, builder_.CreateZExt(length->value, word)),
         builder_.CreateICmpUGE(builder_.CreateNeg(ahead), builder_.getInt64(bytesOf(place)))});
    Value* isSkipped = builder_.CreateNot(reachability.of(*fill->getParent()).possible);
    evaluator_.trustIf(place.input, builder_.CreateOr(apart, isSkipped));
    compared_.insert({place.input, fill});
    return true;
  }

  /// One store that may reach a cell, as any memset may, must not cast doubt on all the others.
  void markStoresThatSpareCells() {
    SmallPtrSet<const Instruction*, 16> writers;
    for (const Place& place : places_) writers.insert_range(place.facts.writers);
    if (writers.empty()) return;
    MDBuilder metadata(builder_.getContext());
    MDNode* cells =
        MDNode::get(builder_.getContext(),
                    metadata.createAliasScope(protocol::watchedCellsScopeName,
                                              metadata.createAliasScopeDomain("loopswap")));
    for (const auto& [host, copy] : region_.copiedWrites)
      if (auto* store = dyn_cast_or_null<StoreInst>(copy); store && !writers.contains(host))
        store->setMetadata(LLVMContext::MD_noalias,
                           MDNode::concatenate(store->getMetadata(LLVMContext::MD_noalias), cells));
  }

  bool addPlace(Place place, LoadInst& load, LoadInst& host, const ReachCondition& reach) {
    const bool worthGuarding = controlling_.contains(&load) || memory_.isSharedScalar(host);
    // A large body has thousands of loads and stores, and most loads are ruled out by the first.
    if (!worthGuarding && memory_.mayBeWritten(host)) return false;
    place.facts = memory_.factsOf(host);
    const bool neverUnsure = reach.decided || place.facts.readable != Readable::Unknown;
    const bool wanted = (place.facts.provenUnwritten() && neverUnsure) ||
                        (worthGuarding && !place.facts.likelyWritten);
    if (!wanted || region_.inputs.size() >= mostInputs || !evaluator_.evaluate(place.base))
      return false;
    if (!neverUnsure && isConstant(reach.certain, false) && neighboursOf(place).empty()) {
      unproven_ = true;
      return false;
    }
    const std::string name = sourceNameOf(host);
    // The source's name goes to what is stored, not to its address.
    if (const auto base = region_.inputOf(place.base); base && region_.inputs[*base].name == name)
      region_.inputs[*base].name = region_.unusedName(name + ".address");
    place.input = region_.addInput({.source = Source::Derived,
                                    .type = place.type,
                                    .name = name,
                                    .host = &host,
                                    .varies = region_.varies(place.base)});
    place.loaded = builder_.getFalse();
    place.address = Constant::getNullValue(builder_.getPtrTy());
    places_.push_back(place);
    return true;
  }

  /// The nearest fields of the same object, below and above.
  [[nodiscard]] SmallVector<const Place*, 2> neighboursOf(const Place& place) const {
    const Place* below = nullptr;
    const Place* above = nullptr;
    const auto distance = [&](const Place* other) {
      return other != nullptr ? std::abs(other->offset - place.offset) : smallestPage / 16;
    };
    for (const Place& other : places_) {
      const Place*& nearest = other.offset < place.offset ? below : above;
      if (&other != &place && other.base == place.base && distance(&other) < distance(nearest))
        nearest = &other;
    }
    return to_vector(make_filter_range(std::array{below, above},
                                       [](const Place* other) { return other != nullptr; }));
  }

  Value* sharesPage(Value* address, std::uint64_t bytes, const Place& neighbour) {
    const auto asInteger = [&](Value* pointer) {
      return builder_.CreatePtrToInt(pointer, builder_.getInt64Ty());
    };
    Value* first = asInteger(address);
    Value* last = builder_.CreateAdd(first, builder_.getInt64(bytes - 1));
    Value* known = asInteger(neighbour.address);
    Value* differing =
        builder_.CreateOr(builder_.CreateXor(first, known), builder_.CreateXor(last, known));
    return builder_.CreateAnd(neighbour.loaded,
                              builder_.CreateICmpULT(differing, builder_.getInt64(smallestPage)));
  }

  /// Where the load is not safe, it reads a zero instead.
  void tryToLoad(Place& place, const ReachCondition& reach) {
    if (isConstant(place.loaded, true)) return;
    const std::optional<Evaluated> trusted = evaluator_.evaluate(place.base);
    if (!trusted) return;
    const Evaluated& base = *trusted;
    Value* address = builder_.CreatePtrAdd(base.value, builder_.getInt64(place.offset));
    Value* safe = reach.certain;
    if (place.facts.readable == Readable::Always)
      safe = builder_.getTrue();
    else if (place.facts.readable == Readable::IfBaseIsNotNull)
      safe = builder_.CreateIsNotNull(base.value);
    else if (!reach.decided)
      for (const Place* neighbour : neighboursOf(place))
        safe = builder_.CreateOr(safe, sharesPage(address, bytesOf(place), *neighbour));
    safe = builder_.CreateAnd(safe, base.valid);

    place.loaded = builder_.CreateOr(place.loaded, safe);
    place.address = builder_.CreateSelect(safe, address, place.address);
    Value* source = builder_.CreateSelect(place.loaded, place.address, zero());
    place.value = builder_.CreateAlignedLoad(place.type, source, Align(1));
    evaluator_.define(place.input, {place.value, place.loaded});
  }

  /// The first iteration of a triangular nest does nothing.
  void retryInMiddleIteration() {
    for (const Place& place : places_)
      if (!place.facts.provenUnwritten()) evaluator_.distrust(place.input);
    evaluator_.chooseIteration(Iteration::Middle);
    Reachability reachability(evaluator_, analyses_);
    for (const LoadSite& site : sites_) {
      ReachCondition reach = reachability.of(*site.block);
      reach.decided = site.decided;
      tryToLoad(places_[site.place], reach);
    }
  }

  void publish(const Place& place) {
    const auto fill = [&](unsigned input, Value* value) {
      builder_.CreateStore(toWord(builder_, value),
                           addressOfWord(builder_, evaluator_.frame(), input));
    };
    fill(place.input, place.value);
    if (!place.facts.needsWatching) return;
    std::optional<unsigned> address = region_.inputOf(place.base);
    if (!address || place.offset != 0 ||
        (place.facts.readable == Readable::Unknown && !isConstant(place.loaded, true))) {
      address = region_.addInput({.source = Source::Derived,
                                  .type = builder_.getPtrTy(),
                                  .name = region_.inputs[place.input].name + ".address"});
      fill(*address, place.address);
    }
    region_.watched.push_back({*address, bytesOf(place), place.facts.provenUnwritten()});
  }

  [[nodiscard]] unsigned bytesOf(const Place& place) const {
    return layout_.getTypeStoreSize(place.type);
  }

  Constant* zero() {
    Module& host = *region_.kernel->function->getParent();
    const char* name = "loopswap.zero";
    if (GlobalVariable* existing = host.getNamedGlobal(name)) return existing;
    return new GlobalVariable(host, builder_.getInt64Ty(), true, GlobalValue::PrivateLinkage,
                              builder_.getInt64(0), name);
  }

  RegionCopy& region_;
  HostMemory& memory_;
  CopyAnalyses& analyses_;
  FrameEvaluator& evaluator_;
  IRBuilderBase& builder_;
  const DataLayout& layout_;
  SmallPtrSet<const Value*, 32> controlling_;
  std::vector<Place> places_;
  std::vector<LoadSite> sites_;
  /// The inputs and the block operations that `trustIfMissed` has compared.
  DenseSet<std::pair<unsigned, const MemIntrinsic*>> compared_;
  bool unproven_ = false;
};

} // namespace

Value* hoistLoads(RegionCopy& region, HostMemory& memory, CopyAnalyses& analyses,
                  FrameEvaluator& evaluator) {
  return LoadHoister(region, memory, analyses, evaluator).hoist();
}

} // namespace loopswap::embed
