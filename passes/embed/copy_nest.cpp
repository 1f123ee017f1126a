#include "passes/embed/copy_nest.h"

#include "passes/embed/find_nests.h"
#include "passes/embed/host_memory.h"
#include "passes/embed/host_variation.h"
#include "passes/embed/loop_values.h"
#include "passes/embed/representable.h"
#include "passes/embed/runs.h"
#include "passes/embed/side_exits.h"
#include "passes/embed/source_names.h"
#include "passes/embed/temporaries.h"
#include "protocol/side_exits.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/ValueSymbolTable.h>
#include <llvm/Support/Path.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

/// How far back the arithmetic before the nest is followed towards the user's variables.
constexpr unsigned deepestImport = 8;

Function* createCopy(const Function& host, Module& module) {
  module.setDataLayout(host.getDataLayout());
  module.setTargetTriple(host.getParent()->getTargetTriple());
  IRBuilder<> types(host.getContext());
  Function* copy = Function::Create(FunctionType::get(types.getInt32Ty(), types.getPtrTy(), false),
                                    GlobalValue::ExternalLinkage, "unfinished", module);
  copy->setDoesNotThrow();
  if (host.mustProgress()) copy->setMustProgress();
  for (const char* name : {"target-cpu", "target-features", "tune-cpu", "prefer-vector-width",
                           "denormal-fp-math", "denormal-fp-math-f32", "no-trapping-math"})
    if (host.hasFnAttribute(name)) copy->addFnAttr(host.getFnAttribute(name));
  return copy;
}

void describeSource(const RegionCopy& region) {
  Function& copy = *region.copy;
  const unsigned line = region.line;
  Module& module = *copy.getParent();
  module.addModuleFlag(Module::Warning, "Debug Info Version", DEBUG_METADATA_VERSION);
  DIBuilder builder(module);
  DIFile* file = builder.createFile(sys::path::filename(fileOf(*region.kernel->function)), "");
  builder.createCompileUnit(dwarf::DW_LANG_C, file, "loopswap", true, "", 0, "",
                            DICompileUnit::LineTablesOnly);
  copy.setSubprogram(
      builder.createFunction(file, region.kernelName, "", file, line,
                             builder.createSubroutineType(builder.getOrCreateTypeArray({})), line,
                             DINode::FlagZero, DISubprogram::SPFlagDefinition));
  builder.finalize();
}

/// LLVM would call a second "j" "j1", which could be another of the user's variables.
void nameVariable(Instruction& value, const std::string& name) {
  const ValueSymbolTable& taken = *value.getFunction()->getValueSymbolTable();
  std::string unused = name;
  for (unsigned number = 2; taken.lookup(unused) != nullptr; ++number)
    unused = name + "." + std::to_string(number);
  value.setName(unused);
}

/// LLVM's own name for the result of a call would tell the user nothing.
std::string nameOfTemporary(Instruction& allocation) {
  const std::string name = sourceNameOf(allocation);
  return name.empty() || name.starts_with("call") ? "temporary" : name;
}

unsigned depthOf(const Loop& loop) {
  unsigned deepest = 0;
  for (const Loop* inner : loop) deepest = std::max(deepest, depthOf(*inner));
  return deepest + (isRun(loop) ? 0 : 1);
}

class Copier {
public:
  Copier(RegionCopy& region, HostMemory& memory)
      : region_(region), nest_(*region.nest), memory_(memory), copy_(*region.copy),
        entry_(BasicBlock::Create(copy_.getContext(), "entry", &copy_)) {}

  void copy() {
    // Until their operands are imported the clones use the host's values, and would mislead these.
    cells_ = memory_.findCells();
    classifyLocals();

    cloneBlocks();
    cloneExits();
    connectOperands();
    removeDeadCode(copy_);
    importOperands();
    describeLoops();
    DominatorTree dominators(copy_);
    PromoteMemToReg(cellStorage_, dominators);
    markDistinctPointers();
    normalizeTemporaries(copy_);
  }

private:
  void classifyLocals() {
    for (const Instruction& instruction : instructionsOf(nest_))
      for (Value* operand : instruction.operands())
        if (auto* local = dyn_cast<AllocaInst>(getUnderlyingObject(operand, 0));
            local != nullptr && !locals_.contains(local))
          locals_[local] = memory_.useOf(*local);
    // A variant would leave such a local dead for the code after the nest.
    for (const auto& [local, use] : locals_)
      if (use != LocalUse::Private && memory_.startsLifetimeInside(*local))
        for (User* user : make_early_inc_range(local->users()))
          if (auto* marker = dyn_cast<LifetimeIntrinsic>(user)) marker->eraseFromParent();
  }

  [[nodiscard]] LocalUse useOf(Value* pointer) const {
    const auto found = locals_.find(dyn_cast<AllocaInst>(getUnderlyingObject(pointer, 0)));
    return found != locals_.end() ? found->second : LocalUse::ByAddress;
  }

  [[nodiscard]] DILocation* locationAt(unsigned line) const {
    return DILocation::get(copy_.getContext(), line, 0, copy_.getSubprogram());
  }

  Instruction* cloneBare(const Instruction& original) {
    Instruction* clone = original.clone();
    clone->dropUnknownNonDebugMetadata(
        {LLVMContext::MD_tbaa, LLVMContext::MD_alias_scope, LLVMContext::MD_noalias});
    clone->setMetadata(LLVMContext::MD_DIAssignID, nullptr);
    clone->setDebugLoc(locationAt(lineOf(original.getDebugLoc().get())));
    // Scopes that the nest declares hold for one iteration only.
    if (declaresScopes_)
      for (const unsigned kind : {LLVMContext::MD_alias_scope, LLVMContext::MD_noalias})
        clone->setMetadata(kind, nullptr);
    if (auto* call = dyn_cast<CallInst>(clone)) {
      const Function& callee = *call->getCalledFunction();
      const AttributeList attributes = callee.getAttributes();
      call->setCalledFunction(region_.module->getOrInsertFunction(
          callee.getName(), callee.getFunctionType(), attributes));
    }
    return clone;
  }

  void cloneBlocks() {
    declaresScopes_ = any_of(instructionsOf(nest_), [](const Instruction& instruction) {
      return isa<NoAliasScopeDeclInst>(instruction);
    });
    clones_[nest_.getLoopPreheader()] = entry_;
    for (BasicBlock* block : nest_.blocks()) {
      BasicBlock* clone = BasicBlock::Create(copy_.getContext(), "", &copy_);
      clones_[block] = clone;
      for (Instruction& instruction : *block) {
        if (isHint(instruction) || (instruction.isLifetimeStartOrEnd() &&
                                    useOf(instruction.getOperand(0)) != LocalUse::Private))
          continue;
        Instruction* copied = cloneBare(instruction);
        copied->insertInto(clone, clone->end());
        clones_[&instruction] = copied;
        if (isa<PHINode>(instruction)) nameVariable(*copied, sourceNameOf(instruction));
        if (isAllocation(instruction)) nameVariable(*copied, nameOfTemporary(instruction));
        if (auto* load = dyn_cast<LoadInst>(&instruction)) region_.hostLoads[copied] = load;
        if (isa<StoreInst, MemIntrinsic>(instruction)) region_.copiedWrites[&instruction] = copied;
      }
    }
    IRBuilder<>(entry_).CreateBr(cast<BasicBlock>(clones_[nest_.getHeader()]));
    for (const ScalarCell& cell : cells_) passByValue(cell);
  }

  void passByValue(const ScalarCell& cell) {
    Value& address = *getLoadStorePointerOperand(cell.accesses.front());
    const unsigned index = region_.addInput({.source = Source::Cell,
                                             .type = cell.type,
                                             .name = sourceNameOf(address),
                                             .host = cell.variable,
                                             .offset = cell.offset,
                                             .written = cell.written,
                                             .cellOutput = cell.written ? region_.outputCount++ : 0,
                                             .varies = contentsVaryInHost(*cell.variable, nest_)});
    IRBuilder<> builder(entry_->getTerminator());
    AllocaInst* storage = builder.CreateAlloca(cell.type, nullptr, region_.inputs[index].name);
    builder.CreateStore(region_.inputs[index].placeholder, storage);
    cellStorage_.push_back(storage);
    for (Instruction* access : cell.accesses) {
      auto* clone = cast<Instruction>(clones_[access]);
      clone->setOperand(clone->getNumOperands() - 1, storage);
    }
  }

  void cloneExits() {
    SmallVector<BasicBlock*> exits;
    nest_.getUniqueExitBlocks(exits);
    const BlockSet failures = failuresOf(nest_);
    for (BasicBlock* exit : exits) {
      IRBuilder<> builder(BasicBlock::Create(copy_.getContext(), "exit", &copy_));
      clones_[exit] = builder.GetInsertBlock();
      if (leadsToSideCall(*exit)) {
        builder.CreateRet(builder.getInt32(protocol::declinedExit))
            ->setDebugLoc(locationAt(lineOfSideExit(*exit)));
        continue;
      }
      region_.exits.push_back({exit, region_.outputCount});
      SmallVector<std::pair<Value*, unsigned>> outputs;
      for (const PHINode& result : exit->phis())
        outputs.emplace_back(builder.Insert(cloneBare(result)), region_.outputCount++);
      // The cells are the first inputs.
      for (const auto& [storage, input] : zip(cellStorage_, region_.inputs))
        if (input.written)
          outputs.emplace_back(builder.CreateLoad(input.type, storage), input.cellOutput);
      for (auto [value, word] : outputs) {
        if (value->getType()->isIntegerTy(1))
          value = builder.CreateZExt(value, builder.getInt8Ty());
        builder.CreateStore(value, addressOfWord(builder, copy_.getArg(0), word));
      }
      ReturnInst* leave = builder.CreateRet(builder.getInt32(region_.exits.size()));
      if (!failures.contains(exit)) continue;
      leave->setDebugLoc(locationAt(lineOfSideExit(*exit)));
      leave->setMetadata(protocol::failureMetadataName, MDNode::get(copy_.getContext(), {}));
    }
  }

  void connectOperands() {
    for (Instruction& instruction : instructions(copy_)) {
      for (Use& operand : instruction.operands())
        if (Value* clone = clones_.lookup(operand)) operand = clone;
      if (auto* phi = dyn_cast<PHINode>(&instruction))
        for (const unsigned edge : seq(phi->getNumIncomingValues()))
          phi->setIncomingBlock(edge, cast<BasicBlock>(clones_[phi->getIncomingBlock(edge)]));
    }
  }

  [[nodiscard]] bool isForeign(const Value* value) const {
    if (const auto* instruction = dyn_cast<Instruction>(value))
      return instruction->getFunction() != &copy_;
    if (const auto* argument = dyn_cast<Argument>(value)) return argument->getParent() != &copy_;
    if (const auto* global = dyn_cast<GlobalValue>(value))
      return global->getParent() != copy_.getParent();
    return !isa<ConstantData, BasicBlock>(value);
  }

  void importOperands() {
    for (BasicBlock& block : drop_begin(copy_))
      for (Instruction& instruction : block) importOperandsOf(instruction, deepestImport);
  }

  void importOperandsOf(Instruction& instruction, unsigned depth) {
    for (Use& operand : instruction.operands())
      if (isForeign(operand)) operand = import(*operand, depth);
  }

  /// Redoing index arithmetic in the copy leaves few inputs, which are the user's own variables.
  /// Whatever loses information stays outside, where it may make calls look alike.
  [[nodiscard]] bool isWorthRecomputing(const Instruction& instruction) const {
    if (!instruction.getType()->isIntegerTy() || !whyNotRepresentable(instruction).empty() ||
        !isSafeToSpeculativelyExecute(&instruction) ||
        any_of(instruction.operands(), IsaPred<PtrToIntOperator>))
      return false;
    switch (instruction.getOpcode()) {
    case Instruction::Add:
    case Instruction::Sub:
    case Instruction::Mul:
    case Instruction::Shl:
    case Instruction::SExt:
    case Instruction::ZExt:
    case Instruction::Trunc: return true;
    case Instruction::SDiv:
    case Instruction::UDiv:
    case Instruction::Select: return !variesInHost(instruction, nest_);
    case Instruction::ICmp:
      return instruction.getOperand(0)->getType()->isIntegerTy() &&
             any_of(instruction.users(),
                    [&](const User* user) { return isClamp(*user, instruction); });
    default: return false;
    }
  }

  static bool isClamp(const User& select, const Instruction& comparison) {
    return isa<SelectInst>(select) && (is_contained(select.operands(), comparison.getOperand(0)) ||
                                       is_contained(select.operands(), comparison.getOperand(1)));
  }

  Value* import(Value& value, unsigned depth) {
    if (Value* known = clones_.lookup(&value)) return known;
    auto* instruction = dyn_cast<Instruction>(&value);
    auto* address = dyn_cast<GEPOperator>(&value);
    Value* imported = nullptr;
    if (address != nullptr
            ? address->hasAllConstantIndices() || useOf(&value) != LocalUse::ByAddress
            : instruction && depth > 0 && isWorthRecomputing(*instruction)) {
      Instruction* clone =
          instruction ? cloneBare(*instruction) : cast<ConstantExpr>(value).getAsInstruction();
      importOperandsOf(*clone, depth > 0 ? depth - 1 : 0);
      clone->insertBefore(entry_->getTerminator()->getIterator());
      imported = clone;
    } else if (useOf(&value) == LocalUse::Private) {
      Instruction* clone = cloneBare(*instruction);
      importOperandsOf(*clone, deepestImport);
      clone->insertInto(entry_, isa<Constant>(clone->getOperand(0))
                                    ? entry_->begin()
                                    : entry_->getTerminator()->getIterator());
      clone->setName(sourceNameOf(value));
      imported = clone;
    } else {
      imported = passAsInput(value);
    }
    return clones_[&value] = imported;
  }

  Value* passAsInput(Value& value) {
    const bool shadowed = useOf(&value) == LocalUse::Shadowed;
    const unsigned index = region_.addInput({.source = shadowed ? Source::Shadow : Source::Value,
                                             .type = value.getType(),
                                             .name = sourceNameOf(value),
                                             .host = &value,
                                             .written = shadowed && memory_.writes(value),
                                             .varies = variesInHost(value, nest_)});
    return region_.inputs[index].placeholder;
  }

  void describeLoops() {
    LLVMContext& context = copy_.getContext();
    for (const Loop* loop : nest_.getLoopsInPreorder()) {
      SmallVector<Metadata*> properties = {nullptr, locationAt(lineOf(*loop))};
      if (hasMustProgress(loop))
        properties.push_back(
            MDNode::get(context, MDString::get(context, "llvm.loop.mustprogress")));
      MDNode* identity = MDNode::getDistinct(context, properties);
      identity->replaceOperandWith(0, identity);
      cast<Instruction>(clones_[loop->getLoopLatch()->getTerminator()])
          ->setMetadata(LLVMContext::MD_loop, identity);
    }
  }

  void markDistinctPointers() {
    const auto isArray = [](const Input& input) {
      return input.type->isPointerTy() && input.source != Source::Cell;
    };
    for (Input& input : make_filter_range(region_.inputs, isArray)) {
      SmallVector<const Value*> others;
      for (const Input& other : make_filter_range(region_.inputs, isArray))
        if (&other != &input) others.push_back(other.host);
      input.distinct = isIdentifiedObject(getUnderlyingObject(input.host)) &&
                       memory_.isDistinct(*input.host, others);
    }
  }

  RegionCopy& region_;
  Loop& nest_;
  HostMemory& memory_;
  Function& copy_;
  BasicBlock* entry_;
  DenseMap<const Value*, Value*> clones_;
  DenseMap<AllocaInst*, LocalUse> locals_;
  std::vector<ScalarCell> cells_;
  SmallVector<AllocaInst*> cellStorage_;
  bool declaresScopes_ = false;
};

} // namespace

RegionCopy copyNest(const Kernel& kernel, Loop& nest, HostMemory& memory) {
  RegionCopy region{.kernel = &kernel,
                    .nest = &nest,
                    .header = nest.getHeader(),
                    .entrance = nest.getLoopPreheader()->getTerminator(),
                    .kernelName = kernelNameFor(kernel, nest),
                    .line = lineOf(nest),
                    .isRun = isRun(nest),
                    .loopDepth = depthOf(nest),
                    .instructionCount = static_cast<unsigned>(instructionsOf(nest).size()),
                    .module = std::make_unique<Module>("region", kernel.function->getContext())};
  region.copy = createCopy(*kernel.function, *region.module);
  describeSource(region);
  if (region.isRun) region.module->getOrInsertNamedMetadata(protocol::runMetadataName);
  Copier(region, memory).copy();
  return region;
}

} // namespace loopswap::embed
