#include "passes/raise/library_call_kinds.h"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/Instructions.h>

namespace loopswap {
namespace {

std::optional<LibraryCallKind> kindNamed(llvm::StringRef stem) {
  using enum LibraryCallKind;
  return llvm::StringSwitch<std::optional<LibraryCallKind>>(stem)
      .Cases({"__muldc3", "__mulsc3"}, ComplexProduct)
      .Cases({"__divdc3", "__divsc3"}, ComplexQuotient)
      .Case("cabs", ComplexMagnitude)
      .Case("sincos", Sincos)
      .Case("modf", Modf)
      .Case("frexp", Frexp)
      .Cases({"ldexp", "scalbn"}, Ldexp)
      .Cases({"lround", "llround"}, Lround)
      .Cases({"lrint", "llrint"}, Lrint)
      .Default(std::nullopt);
}

llvm::FunctionType* signatureOf(LibraryCallKind kind, llvm::Type* real) {
  llvm::Type* int32 = llvm::Type::getInt32Ty(real->getContext());
  llvm::Type* pair = llvm::StructType::get(real, real);
  llvm::Type* complex = real->isFloatTy() ? llvm::FixedVectorType::get(real, 2) : pair;
  const auto gives = [](llvm::Type* result, llvm::ArrayRef<llvm::Type*> parameters) {
    return llvm::FunctionType::get(result, parameters, false);
  };
  using enum LibraryCallKind;
  switch (kind) {
  case ComplexProduct:
  case ComplexQuotient: return gives(complex, {real, real, real, real});
  case ComplexMagnitude:
    return real->isFloatTy() ? gives(real, complex) : gives(real, {real, real});
  case Sincos:
  case Modf: return gives(pair, real);
  case Frexp: return gives(llvm::StructType::get(real, int32), real);
  case Ldexp: return gives(real, {real, int32});
  case Lround:
  case Lrint: break;
  }
  return gives(llvm::Type::getInt64Ty(real->getContext()), real);
}

} // namespace

std::optional<LibraryCall> libraryCallOf(const llvm::CallBase& call) {
  const llvm::Function* callee = call.getCalledFunction();
  if (callee == nullptr || !callee->isDeclaration() || !llvm::isa<llvm::CallInst>(call) ||
      call.arg_empty())
    return std::nullopt;
  llvm::Type* real = call.getArgOperand(0)->getType()->getScalarType();
  if (!real->isFloatTy() && !real->isDoubleTy()) return std::nullopt;

  llvm::StringRef stem = callee->getName();
  const bool isHelper = stem.starts_with("__");
  const llvm::StringRef suffix = real->isFloatTy() && !isHelper ? "f" : "";
  if (callee->isIntrinsic())
    stem = llvm::Intrinsic::getBaseName(callee->getIntrinsicID()).split('.').second;
  else if (isHelper ? stem.ends_with("sc3") != real->isFloatTy() : !stem.consume_back(suffix))
    return std::nullopt;
  const std::optional<LibraryCallKind> kind = kindNamed(stem);
  if (!kind) return std::nullopt;
  // For Fortran's `nint`, the code generator calls `lround` and keeps the low half.
  const bool isNarrowed =
      callee->getIntrinsicID() == llvm::Intrinsic::lround && call.getType()->isIntegerTy(32);
  if (!isNarrowed && call.getFunctionType() != signatureOf(*kind, real)) return std::nullopt;
  return LibraryCall{*kind, (stem + suffix).str()};
}

} // namespace loopswap
