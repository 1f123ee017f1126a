#include "passes/embed/select_kernels.h"

#include "passes/embed/imported_functions.h"
#include "passes/embed/saved_ir.h"
#include "passes/embed/source_names.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/TargetSelect.h>

#include <set>

namespace loopswap::embed {
namespace {

using namespace llvm;

SmallPtrSet<const Value*, 8> annotatedWith(const Module& module, StringRef annotation) {
  SmallPtrSet<const Value*, 8> functions;
  const GlobalVariable* table = module.getNamedGlobal("llvm.global.annotations");
  if (table == nullptr || !table->hasInitializer()) return functions;
  for (const Use& row : table->getInitializer()->operands()) {
    const auto* entry = cast<Constant>(row);
    const auto* text = dyn_cast<GlobalVariable>(entry->getOperand(1)->stripPointerCasts());
    const auto* letters = text ? dyn_cast<ConstantDataArray>(text->getInitializer()) : nullptr;
    if (letters != nullptr && letters->isCString() && letters->getAsCString() == annotation)
      functions.insert(entry->getOperand(0)->stripPointerCasts());
  }
  return functions;
}

bool isOpenMpBody(const Function& function) { return function.getName().contains(".omp"); }

bool belongsToToolchain(const Function& function) {
  StringRef name = function.getName();
  if (name.starts_with("__cxx_global") || name.starts_with("_GLOBAL__") ||
      name.starts_with("__clang_"))
    return true;
  if (!name.consume_front("_Z")) return false;
  name = name.ltrim("ZNKRO");
  return name.starts_with("S") || name.starts_with("9__gnu_cxx");
}

/// A lambda goes by the name of the function that it is written in.
std::string kernelNameOf(const Function& function, Language language) {
  std::string name = functionNameOf(function, language);
  if (!function.getName().starts_with("_ZZ")) return name;
  const std::string plain = withoutTemplateArguments(name);
  StringRef outer = plain;
  const StringRef unnamed = "(anonymous namespace)::";
  while (outer.substr(outer.find('(')).starts_with(unnamed)) outer = outer.split(unnamed).second;
  outer = outer.split('(').first.split("::$").first.split("::'").first;
  // A template's name comes with its return type.
  return outer.substr(outer.rfind(' ') + 1).str();
}

/// Whether `candidate` is, or is a template instantiated with, something defined inside `owner`.
bool isNestedIn(const Function& candidate, const Function& owner, Language language) {
  const StringRef symbol = candidate.getName();
  if (language == Language::Fortran) {
    const std::string scope = functionNameOf(owner, language) + "::";
    return functionNameOf(candidate, language).starts_with(scope) ||
           (owner.getName() == "_QQmain" && symbol.starts_with("_QFP"));
  }
  if (!symbol.contains("Ul") && !symbol.contains("$_")) return false;
  const std::string name = functionNameOf(owner, language);
  const std::string whole = demangle(symbol);
  return StringRef(whole).contains(name + "(") || StringRef(whole).contains(name + "::");
}

/// The function itself, then its OpenMP bodies and what is nested in it.
std::vector<Function*> partsOf(Function& owner, Language language) {
  std::vector<Function*> parts = {&owner};
  SmallPtrSet<Function*, 16> seen = {&owner};
  for (std::size_t next = 0; next < parts.size(); ++next)
    for (Instruction& instruction : instructions(*parts[next]))
      for (Value* operand : instruction.operands())
        if (auto* other = dyn_cast<Function>(operand);
            other != nullptr && !other->isDeclarationForLinker() && !isImported(*other) &&
            seen.insert(other).second &&
            (isOpenMpBody(*other) || isNestedIn(*other, owner, language)))
          parts.push_back(other);
  return parts;
}

void addParts(const std::vector<Kernel>& owners, KernelSelection& selection) {
  SmallPtrSet<Function*, 32> taken;
  // A function that was asked for by its own name keeps that name.
  for (const Kernel& owner : owners)
    if (owner.named && taken.insert(owner.function).second) selection.kernels.push_back(owner);
  for (const bool named : {true, false})
    for (const Kernel& owner : owners)
      if (owner.named == named)
        for (Function* part : partsOf(*owner.function, selection.language))
          if (!belongsToToolchain(*part) && taken.insert(part).second)
            selection.kernels.push_back({part, owner.name, owner.fast, owner.named});
}

} // namespace

KernelSelection selectKernels(Module& module) {
  KernelSelection selection{.language = languageOf(module),
                            .patterns = linesOfVariable(kernelsVariable)};
  const std::vector<std::string> fastPatterns = linesOfVariable(fastKernelsVariable);
  append_range(selection.patterns, fastPatterns);
  const bool automatic = !linesOfVariable(autoVariable).empty();
  const auto marked = annotatedWith(module, kernelAnnotation);
  const auto markedFast = annotatedWith(module, fastKernelAnnotation);

  std::vector<Kernel> owners;
  for (Function& function : module) {
    if (function.isDeclarationForLinker() || isImported(function) || isOpenMpBody(function) ||
        belongsToToolchain(function))
      continue;
    const std::string name = kernelNameOf(function, selection.language);
    const auto matches = [&](const std::string& pattern) {
      return pattern == function.getName() || matchesKernel(pattern, name, selection.language);
    };
    const bool fast = markedFast.contains(&function) || any_of(fastPatterns, matches);
    const bool named = fast || marked.contains(&function) || any_of(selection.patterns, matches);
    if (named || automatic) owners.push_back({&function, name, fast, named});
    (named || automatic ? selection.selectedNames : selection.otherNames).push_back(name);
    if (name != function.getName() && is_contained(selection.patterns, function.getName()))
      selection.selectedNames.push_back(function.getName().str());
  }
  addParts(owners, selection);
  for (Function& function : module)
    if (isImported(function) && function.hasFnAttribute(wasKernelAttribute))
      selection.importedKernels.push_back({.function = &function,
                                           .name = kernelNameOf(function, selection.language),
                                           .named = function.hasFnAttribute(wasNamedAttribute)});
  return selection;
}

void recordSelection(Module& module, const KernelSelection& selection) {
  std::string assembly;
  raw_string_ostream out(assembly);
  const auto record = [&](RecordKind kind, const std::vector<std::string>& names) {
    for (const std::string& name : std::set(names.begin(), names.end())) {
      out << ".asciz \"" << static_cast<char>(kind) << static_cast<char>(selection.language);
      out.write_escaped(name) << "\"\n";
    }
  };
  out << ".pushsection " << recordSection << ",\"\",%progbits\n";
  record(RecordKind::Pattern, selection.patterns);
  record(RecordKind::Kernel, selection.selectedNames);
  record(RecordKind::OtherFunction, selection.otherNames);
  out << ".popsection\n";
  // Flang does not set up the assembler by itself.
  if (selection.language == Language::Fortran) InitializeAllAsmParsers();
  module.appendModuleInlineAsm(assembly);
}

} // namespace loopswap::embed
