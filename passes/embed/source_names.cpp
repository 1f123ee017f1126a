#include "passes/embed/source_names.h"

#include "passes/embed/component_names.h"
#include "passes/embed/symbol_names.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>
#include <llvm/IR/ValueSymbolTable.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

constexpr StringLiteral firstFieldPrefix = "field.";
constexpr StringLiteral variablePrefix = "variable.";

std::string demangleCxx(StringRef symbol) {
  std::string text = symbol.str();
  ItaniumPartialDemangler demangler;
  if (demangler.partialDemangle(text.c_str())) return text;
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      demangler.isFunction() ? demangler.getFunctionName(nullptr, nullptr)
                             : demangler.finishDemangle(nullptr, nullptr),
      std::free);
  std::string name = demangled ? demangled.get() : text;
  for (std::size_t tag = 0; (tag = name.find("[abi:")) != std::string::npos;)
    name.erase(tag, name.find(']', tag) - tag + 1);
  return name;
}

std::string asIdentifier(StringRef text) {
  std::string name;
  copy_if(text, std::back_inserter(name), [](char c) { return isAlnum(c) || c == '_'; });
  return name.empty() || isDigit(name.front()) ? std::string() : name;
}

std::string nameOfGlobal(const GlobalValue& global) {
  const StringRef symbol = global.getName();
  const std::string name = symbol.starts_with("_Q")   ? demangleFortran(symbol)
                           : symbol.starts_with("_Z") ? demangleCxx(symbol)
                                                      : symbol.str();
  // A C function's static is "function.variable".
  return asIdentifier(StringRef(name).substr(name.find_last_of(":.") + 1));
}

bool isFieldAddress(const Value& value) {
  const auto* address = dyn_cast<GetElementPtrInst>(&value);
  return address != nullptr && address->getSourceElementType()->isStructTy() &&
         address->getNumIndices() > 1;
}

/// LLVM calls a variable's values "i.0", "n.addr.1" or "p.sroa.2". Other values are called after
/// their operation, as "sub" or "cmp.i", and so have no name in the source.
std::string nameOfInstruction(const Instruction& instruction) {
  StringRef name = instruction.getName();
  if (name.starts_with(".omp.")) return "omp_" + asIdentifier(name.drop_front(5).split('.').first);
  if (name.consume_front("p.") && name.contains("bound")) return "omp_" + asIdentifier(name);
  name = instruction.getName();
  const bool isAssigned = name.consume_front(variablePrefix);
  const auto [stem, rest] = name.split('.');
  const bool isVersion = !rest.empty() && (isDigit(rest.front()) || rest.starts_with("addr") ||
                                           rest.starts_with("sroa"));
  const bool isNamed =
      isAssigned || isVersion || isa<AllocaInst>(instruction) || isFieldAddress(instruction);
  return isNamed && stem != "retval" ? asIdentifier(stem) : "";
}

std::string joinNames(const std::string& object, const std::string& field) {
  if (object.empty() || object == "this") return field;
  return field.empty() ? object : object + "." + field;
}

std::string fieldNameOf(GEPOperator& address) {
  const auto* instruction = dyn_cast<Instruction>(&address);
  if (instruction == nullptr || !address.getSourceElementType()->isStructTy()) return "";
  const std::string field = nameOfInstruction(*instruction);
  if (field.starts_with("_M_finish")) return "end";
  return field.starts_with("_M_") || field.starts_with("arrayidx") ? "" : field;
}

/// What `nameLoadsOfFirstFields` left, if the address no longer says it.
std::string firstFieldNameOf(const LoadInst& load) {
  StringRef name = load.getName();
  const auto* address = dyn_cast<GEPOperator>(load.getPointerOperand());
  if (!name.consume_front(firstFieldPrefix) || (address && address->hasAllZeroIndices())) return "";
  return name.split('.').first.str();
}

StringRef numberAtEndOf(StringRef name) { return name.substr(name.rtrim("0123456789").size()); }

/// Clang calls a function's second "b" something like "b46", which becomes "b.46" here. It uses
/// each number once in a function, so the user's own "x2" is told by another value that ends in 2.
void separateNumbers(Function& function) {
  const ValueSymbolTable& names = *function.getValueSymbolTable();
  const auto isFromSource = [](const Value& value) {
    return isa<AllocaInst, Argument>(value) || isFieldAddress(value);
  };
  StringSet<> taken;
  for (const auto& entry : names)
    if (!isFromSource(*entry.getValue())) taken.insert(numberAtEndOf(entry.getKey()));
  StringMap<unsigned> claims;
  std::vector<std::tuple<Instruction*, std::string, std::string>> parts;
  for (Instruction& value : instructions(function)) {
    if (!isFromSource(value) || !value.hasName()) continue;
    const StringRef name = value.getName();
    StringRef number = numberAtEndOf(name);
    while (!number.empty() && (number.front() == '0' || taken.contains(number) ||
                               names.lookup(name.drop_back(number.size())) == nullptr))
      number = number.drop_front();
    ++claims[number];
    parts.emplace_back(&value, name.drop_back(number.size()), number);
  }
  for (const auto& [value, stem, number] : parts)
    if (!number.empty() && claims[number] == 1)
      value->setName(stem + "." + number);
    else if (isFieldAddress(*value)) // A later copy of it gets its number after the dot.
      value->setName(value->getName() + ".");
}

/// Once a variable is in a register, the value that it was given keeps its own name, such as
/// "call".
void nameAssignedValues(Function& function) {
  for (Instruction& instruction : instructions(function)) {
    auto* store = dyn_cast<StoreInst>(&instruction);
    auto* value = store ? dyn_cast<Instruction>(store->getValueOperand()) : nullptr;
    const auto* variable = store ? dyn_cast<AllocaInst>(store->getPointerOperand()) : nullptr;
    if (value == nullptr || variable == nullptr || isa<AllocaInst, GetElementPtrInst>(value) ||
        value->getName().starts_with(variablePrefix))
      continue;
    const auto [stem, rest] = variable->getName().split('.');
    const bool isUsers = !stem.empty() && !stem.starts_with("__") && stem != "retval" &&
                         stem != "saved_stack" &&
                         (rest.empty() || isDigit(rest.front()) || rest == "addr");
    if (isUsers) value->setName(variablePrefix + stem + ".");
  }
}

/// The address of a struct's first field is soon folded away, and the field's name with it.
void nameLoadsOfFirstFields(Function& function) {
  for (Instruction& instruction : instructions(function))
    if (auto* address = dyn_cast<GetElementPtrInst>(&instruction);
        address != nullptr && address->hasName() && address->hasAllZeroIndices())
      for (User* user : address->users())
        if (isa<LoadInst>(user))
          if (const std::string field = fieldNameOf(*cast<GEPOperator>(address)); !field.empty())
            user->setName(firstFieldPrefix + field + ".");
}

} // namespace

std::string functionNameOf(const Function& function, Language language) {
  const StringRef symbol = function.getName();
  if (language == Language::C) return symbol.starts_with("_Z") ? demangleCxx(symbol) : symbol.str();
  if (symbol.starts_with("_Q") && symbol != "_QQmain") return demangleFortran(symbol);
  if (const DISubprogram* source = function.getSubprogram()) return source->getName().lower();
  return symbol.rtrim('_').str();
}

const DILocalVariable* variableOf(Value& value) {
  if (isa<Constant>(value)) return nullptr;
  SmallVector<DbgVariableRecord*> records;
  findDbgUsers(&value, records);
  for (const DbgVariableRecord* record : reverse(records))
    if (!record->getVariable()->isArtificial() &&
        !record->getVariable()->getName().starts_with("__") &&
        !record->getExpression()->isFragment())
      return record->getVariable();
  return nullptr;
}

std::string sourceNameOf(Value& value) {
  if (const auto* global = dyn_cast<GlobalValue>(&value)) return nameOfGlobal(*global);
  if (isa<Argument>(value) && value.hasName())
    return asIdentifier(value.getName().split('.').first);
  if (const DILocalVariable* variable = variableOf(value)) return asIdentifier(variable->getName());
  auto* load = dyn_cast<LoadInst>(&value);
  if (load != nullptr || isa<GEPOperator>(value))
    if (const auto [object, path] = componentAt(load ? *load->getPointerOperand() : value);
        object != nullptr && object != &value)
      return joinNames(sourceNameOf(*object), path);
  if (load != nullptr) {
    const std::string name =
        joinNames(sourceNameOf(*load->getPointerOperand()), firstFieldNameOf(*load));
    return name.empty() ? nameOfInstruction(*load) : name;
  }
  if (auto* address = dyn_cast<GEPOperator>(&value))
    return joinNames(sourceNameOf(*address->getPointerOperand()), fieldNameOf(*address));
  const auto* call = dyn_cast<CallInst>(&value);
  if (isa<CastInst>(value) || (call && call->getIntrinsicID() == Intrinsic::threadlocal_address))
    if (std::string name = sourceNameOf(*cast<Instruction>(value).getOperand(0)); !name.empty())
      return name;
  // Flang's loop counters have no name but that of the variable they are stored in.
  if (isa<PHINode>(value) && !value.hasName())
    for (User* user : value.users())
      if (auto* store = dyn_cast<StoreInst>(user);
          store != nullptr && isa<AllocaInst, GlobalVariable, Argument>(store->getPointerOperand()))
        return sourceNameOf(*store->getPointerOperand());
  const auto* instruction = dyn_cast<Instruction>(&value);
  return instruction != nullptr ? nameOfInstruction(*instruction) : "";
}

std::string derivedNameOf(Value& size) {
  constexpr std::size_t mostSources = 32;
  SmallSetVector<Value*, mostSources> sources;
  sources.insert(&size);
  for (std::size_t next = 0; next < std::min(sources.size(), mostSources); ++next) {
    auto* source = sources[next];
    if (isa<Function>(source)) continue;
    if (const std::string name = sourceNameOf(*source); !name.empty() && !name.starts_with("__"))
      return name + (size.getType()->isIntegerTy(1) ? ".test" : ".expr");
    if (auto* instruction = dyn_cast<Instruction>(source))
      sources.insert_range(instruction->operand_values());
    if (isa<AllocaInst>(source))
      for (User* user : source->users())
        if (auto* store = dyn_cast<StoreInst>(user)) sources.insert(store->getValueOperand());
  }
  return "unnamed";
}

void keepSourceNames(Function& function) {
  if (function.getValueSymbolTable() == nullptr) return;
  separateNumbers(function);
  nameAssignedValues(function);
  nameLoadsOfFirstFields(function);
}

const DILocation* placeInOwnFile(const DILocation* location) {
  if (location == nullptr) return nullptr;
  const StringRef file = location->getInlinedAtScope()->getFilename();
  while (location->getInlinedAt() != nullptr &&
         (location->getFilename() != file || location->getLine() == 0))
    location = location->getInlinedAt();
  return location;
}

unsigned lineOf(const DILocation* location) {
  return location != nullptr ? placeInOwnFile(location)->getLine() : 0;
}

} // namespace loopswap::embed
