#include "tools/ipo/summarize_unit.h"

#include "passes/embed/language_of.h"
#include "passes/embed/saved_ir.h"
#include "tools/ipo/check.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/GlobalStatus.h>

namespace loopswap::ipo {
namespace {

using namespace llvm;

/// What one function or variable refers to.
struct Uses {
  SmallSetVector<GlobalValue*, 8> callees;
  SmallSetVector<GlobalValue*, 8> addresses;
  SmallPtrSet<GlobalValue*, 8> calleesInLoops;
  std::vector<GlobalValue*> callsOutsideLoops;
  unsigned size = 0;
  unsigned loops = 0;
  /// Assembly and the addresses of labels may mean something only in their own object.
  bool isMovable = true;

  void addOperand(Value& operand) {
    isMovable &= !isa<InlineAsm, BlockAddress>(operand);
    if (auto* global = dyn_cast<GlobalValue>(&operand))
      addresses.insert(global);
    else if (isa<ConstantExpr, ConstantAggregate, DSOLocalEquivalent, NoCFIValue>(operand))
      for (Value* part : cast<Constant>(operand).operands()) addOperand(*part);
  }
};

Uses findUses(GlobalValue& global) {
  Uses uses;
  for (Value* operand : global.operands())
    if (operand != nullptr) uses.addOperand(*operand);
  auto* function = dyn_cast<Function>(&global);
  if (function == nullptr) return uses;
  const LoopInfo loops{DominatorTree(*function)};
  uses.loops = loops.getTopLevelLoops().size();
  for (Instruction& instruction : instructions(*function)) {
    ++uses.size;
    const auto* call = dyn_cast<CallBase>(&instruction);
    for (Use& operand : instruction.operands()) {
      auto* callee = call && call->isCallee(&operand) ? dyn_cast<Function>(operand) : nullptr;
      if (callee == nullptr) {
        uses.addOperand(*operand);
        continue;
      }
      uses.callees.insert(callee);
      if (loops.getLoopFor(instruction.getParent()) != nullptr)
        uses.calleesInLoops.insert(callee);
      else
        uses.callsOutsideLoops.push_back(callee);
    }
  }
  return uses;
}

bool holdsReals(const Type* type) {
  return type->isFloatingPointTy() || any_of(type->subtypes(), holdsReals);
}

/// Code that sees it may be folded, and then round otherwise than code that does not.
bool isRealConstant(const GlobalValue& global) {
  const auto* variable = dyn_cast<GlobalVariable>(&global);
  return variable != nullptr && variable->isConstant() && variable->hasDefinitiveInitializer() &&
         holdsReals(variable->getValueType());
}

/// Whether a copy of the code that uses it can go by its symbol, and be compiled as before. An
/// inline function may have no symbol anywhere.
bool goesBySymbol(const GlobalValue& global) {
  const bool isSureToExist = global.isDeclaration() || !global.isDiscardableIfUnused() ||
                             (global.hasAvailableExternallyLinkage() && !isa<Function>(global));
  return isSureToExist && !isRealConstant(global);
}

/// No code can tell a second copy of it from the first.
bool isCopyableData(const GlobalValue& global) {
  const auto* variable = dyn_cast<GlobalVariable>(&global);
  if (variable == nullptr || variable->hasSection() || variable->isExternallyInitialized() ||
      (!variable->hasLocalLinkage() && !variable->isConstant()))
    return false;
  if (variable->hasLinkOnceLinkage()) {
    // The linker merges the copies, which is safe unless a group of symbols goes with this one.
    const Comdat* group = variable->getComdat();
    return group == nullptr || group->getUsers().size() == 1;
  }
  GlobalStatus status;
  return (variable->isConstant() && variable->hasGlobalUnnamedAddr()) ||
         (!GlobalStatus::analyzeGlobal(variable, status) && !status.IsCompared &&
          status.StoredType == GlobalStatus::NotStored);
}

/// A tool such as objcopy has been at work if the object needs a symbol that neither the IR nor the
/// compiler would ask for.
bool needsForeignSymbol(const ObjectContents& object, const Module& module,
                        const TargetLibraryInfoImpl& library) {
  return any_of(object.neededSymbols, [&](StringRef name) {
    LibFunc ignored{};
    const bool isCompilers =
        any_of(ArrayRef<StringRef>{"__", "_GLOBAL_", "_Unwind_", "_ZGV", "loopswap"},
               [&](StringRef prefix) { return name.starts_with(prefix); });
    return !isCompilers && !library.getLibFunc(name, ignored) &&
           module.getNamedValue(name) == nullptr &&
           module.getNamedValue(("\1" + name).str()) == nullptr;
  });
}

std::vector<std::string> stringsOf(const Module& module, StringRef name) {
  std::vector<std::string> strings;
  if (const NamedMDNode* lists = module.getNamedMetadata(name))
    for (const MDNode* list : lists->operands())
      for (const MDOperand& item : list->operands())
        if (const auto* text = dyn_cast_or_null<MDString>(item))
          strings.emplace_back(text->getString());
  return strings;
}

class Summarizer {
public:
  explicit Summarizer(Module& module) {
    for (const auto [place, global] : enumerate(module.global_values())) places_[&global] = place;
  }

  std::optional<Export> exportOf(Function& function) {
    Export result{.isKernel = function.hasFnAttribute(embed::wasKernelAttribute),
                  .isVisible = function.hasDefaultVisibility()};
    SmallSetVector<GlobalValue*, 16> parts;
    parts.insert(&function);
    for (std::size_t next = 0; next < parts.size(); ++next) {
      const Uses& uses = usesOf(*parts[next]);
      result.parts.push_back(places_.at(parts[next]));
      result.size += uses.size;
      result.hasLoops |= uses.loops > 0;
      if (!uses.isMovable || result.size > largestImport) return std::nullopt;
      for (GlobalValue* callee : uses.callees)
        if (goesBySymbol(*callee))
          result.callees.emplace(callee->getName());
        else
          parts.insert(callee);
      for (GlobalValue* address : uses.addresses)
        if (goesBySymbol(*address))
          result.references.emplace(address->getName());
        else if (isCopyable(*address))
          parts.insert(address);
        else
          return std::nullopt;
    }
    result.references.insert(result.callees.begin(), result.callees.end());
    return result;
  }

  KernelCalls callsOf(Function& kernel) {
    KernelCalls calls;
    // Each function is paired with whether a loop lies on the way to it.
    SetVector<std::pair<GlobalValue*, int>> reached;
    reached.insert({&kernel, 0});
    for (std::size_t next = 0; next < reached.size(); ++next) {
      const auto [function, isRepeated] = reached[next];
      const Uses& uses = usesOf(*function);
      if (isRepeated == 0) calls.loops += uses.loops;
      for (GlobalValue* callee : uses.callees) {
        const bool inLoop = isRepeated != 0 || uses.calleesInLoops.contains(callee);
        if (!callee->isDeclaration())
          reached.insert({callee, static_cast<int>(inLoop)});
        else if (inLoop)
          calls.inLoops.emplace(callee->getName());
      }
      for (const GlobalValue* callee : uses.callsOutsideLoops)
        if (isRepeated == 0 && callee->isDeclaration())
          calls.outsideLoops.emplace_back(callee->getName());
    }
    return calls;
  }

private:
  const Uses& usesOf(GlobalValue& global) {
    const auto known = uses_.find(&global);
    return known != uses_.end() ? known->second : uses_[&global] = findUses(global);
  }

  bool isCopyable(const GlobalValue& global) {
    const auto [known, isNew] = copyable_.try_emplace(&global);
    if (isNew) known->second = isCopyableData(global);
    return known->second;
  }

  DenseMap<const GlobalValue*, unsigned> places_;
  std::map<const GlobalValue*, Uses> uses_;
  DenseMap<const GlobalValue*, bool> copyable_;
};

} // namespace

void summarize(Unit& unit) {
  const std::string bitcode = bitcodeOf(unit.contents.savedIr);
  LLVMContext context;
  const std::unique_ptr<Module> module = checked(parseBitcodeFile({bitcode, ""}, context));
  const TargetLibraryInfoImpl library(module->getTargetTriple());
  if (needsForeignSymbol(unit.contents, *module, library)) return;
  unit.digest = embed::digestOfSavedIr(unit.contents.savedIr);
  unit.isFortran = embed::languageOf(*module) == embed::Language::Fortran;
  unit.dialect = module->getTargetTriple().str() + (unit.isFortran ? " f " : " c ") +
                 std::to_string(module->getCodeModel().value_or(CodeModel::Small));
  unit.options = stringsOf(*module, embed::savedOptionsName);
  unit.variables = stringsOf(*module, embed::savedVariablesName);
  for (const GlobalValue& global : module->global_values())
    if (global.hasLocalLinkage() || isRealConstant(global))
      unit.privateNames.emplace(global.getName());

  Summarizer summarizer(*module);
  for (Function& function : *module) {
    if (function.hasFnAttribute(embed::wasKernelAttribute))
      unit.kernels.push_back(summarizer.callsOf(function));
    const std::string name = function.getName().str();
    // The compiler may take a call of a name from the C library for that, whatever the program
    // defines.
    LibFunc ignored{};
    if (function.isDeclaration() || !function.hasExternalLinkage() ||
        function.hasFnAttribute(Attribute::NoInline) ||
        !unit.contents.strongSymbols.contains(name) || library.getLibFunc(name, ignored))
      continue;
    if (std::optional<Export> offer = summarizer.exportOf(function))
      unit.exports[name] = std::move(*offer);
  }
}

} // namespace loopswap::ipo
