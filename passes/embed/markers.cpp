#include "passes/embed/markers.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/IPO/FunctionAttrs.h>

namespace loopswap::embed {
namespace {

using namespace llvm;

constexpr const char* markerAttribute = "loopswap-marker";
constexpr const char* regionAttribute = "loopswap-region";
constexpr const char* helperAttribute = "loopswap-helper";

Function* declareMarker(Module& module, Marker marker, Type* result) {
  const std::string kind = std::to_string(static_cast<int>(marker));
  std::string name = "loopswap.marker." + kind + ".";
  raw_string_ostream(name) << *result;
  if (Function* declared = module.getFunction(name)) return declared;
  Function* function = Function::Create(FunctionType::get(result, /*isVarArg=*/true),
                                        GlobalValue::ExternalLinkage, name, module);
  function->addFnAttr(markerAttribute, kind);
  // Without `nocallback` and `nosync`, LLVM forgets which static variables a function leaves alone.
  for (const auto attribute : {Attribute::NoCallback, Attribute::NoSync, Attribute::NoFree,
                               Attribute::NoUnwind, Attribute::WillReturn, Attribute::NoMerge})
    function->addFnAttr(attribute);
  return function;
}

std::optional<unsigned> numberIn(const Attribute& attribute) {
  unsigned number = 0;
  if (!attribute.isValid() || attribute.getValueAsString().getAsInteger(10, number))
    return std::nullopt;
  return number;
}

} // namespace

CallInst* createMarker(IRBuilderBase& builder, Marker marker, unsigned region, Type* result,
                       ArrayRef<Value*> arguments, MemoryEffects effects) {
  LLVMContext& context = builder.getContext();
  CallInst* call = builder.CreateCall(
      declareMarker(*builder.GetInsertBlock()->getModule(), marker, result), arguments);
  call->setMemoryEffects(effects | MemoryEffects::inaccessibleMemOnly());
  call->addFnAttr(Attribute::get(context, "call-inline-cost", "0"));
  for (const auto [index, argument] : enumerate(arguments))
    if (argument->getType()->isPointerTy())
      call->addParamAttr(index, Attribute::getWithCaptureInfo(context, CaptureInfo::none()));
  tagWithRegion(*call, region);
  return call;
}

std::optional<Marker> markerOf(const Value& value) {
  const auto* call = dyn_cast<CallInst>(&value);
  const Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  const auto kind = callee ? numberIn(callee->getFnAttribute(markerAttribute)) : std::nullopt;
  return kind ? std::optional(static_cast<Marker>(*kind)) : std::nullopt;
}

bool isMarkerDeclaration(const Function& function) {
  return function.hasFnAttribute(markerAttribute);
}

bool inferEffectsWithoutMarkers(Function& host, FunctionAnalysisManager& analyses) {
  if (!host.hasExactDefinition()) return false;
  SmallVector<std::pair<CallInst*, AttributeList>> markers;
  for (Instruction& instruction : instructions(host))
    if (auto* call = dyn_cast<CallInst>(&instruction); call != nullptr && markerOf(*call))
      markers.emplace_back(call, call->getAttributes());
  if (markers.empty()) return false;
  for (const auto& [call, attributes] : markers) call->setMemoryEffects(MemoryEffects::none());
  host.setMemoryEffects(computeFunctionBodyMemoryAccess(host, analyses.getResult<AAManager>(host)));
  for (const auto& [call, attributes] : markers) call->setAttributes(attributes);
  return true;
}

void tagWithRegion(CallBase& call, unsigned region) {
  call.addFnAttr(Attribute::get(call.getContext(), regionAttribute, std::to_string(region)));
}

std::optional<unsigned> regionTagOf(const Value& value) {
  const auto* call = dyn_cast<CallInst>(&value);
  return call ? numberIn(call->getAttributes().getFnAttr(regionAttribute)) : std::nullopt;
}

void markAsHelper(Function& function) { function.addFnAttr(helperAttribute); }

bool isHelper(const Function& function) { return function.hasFnAttribute(helperAttribute); }

bool callsHelper(const Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  const Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  return callee != nullptr && isHelper(*callee);
}

} // namespace loopswap::embed
