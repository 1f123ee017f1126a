#include "tools/ipo/import_callees.h"

#include "passes/embed/saved_ir.h"
#include "tools/ipo/check.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Linker/IRMover.h>

namespace loopswap::ipo {
namespace {

using namespace llvm;

/// Returns the parts of the named functions, with the linkage that their copies must have.
SetVector<GlobalValue*> prepareParts(Module& source, const Unit& home, const Symbols& names) {
  const auto globals = to_vector(make_pointer_range(source.global_values()));
  SetVector<GlobalValue*> parts;
  for (const std::string& name : names)
    for (const unsigned place : home.exports.at(name).parts) parts.insert(globals[place]);
  for (GlobalValue* part : parts) {
    check(part->materialize());
    auto* function = dyn_cast<Function>(part);
    if (function == nullptr) {
      // Only the imported code may see what a constant holds.
      if (!part->hasLinkOnceLinkage()) {
        cast<GlobalObject>(part)->setComdat(nullptr);
        part->setLinkage(GlobalValue::InternalLinkage);
      }
      continue;
    }
    function->addFnAttr(embed::importedAttribute);
    function->setComdat(nullptr);
    // A copy of an inline function has no regions, so it must not be the one that the linker keeps.
    function->setLinkage(function->hasExternalLinkage() ? GlobalValue::AvailableExternallyLinkage
                                                        : GlobalValue::InternalLinkage);
  }
  // What was at a known distance in its own object may have to be reached through a table now.
  for (GlobalValue* global : globals)
    if (!global->isImplicitDSOLocal()) global->setDSOLocal(false);
  return parts;
}

void import(Module& target, const Unit& home, const Symbols& names) {
  const std::string bitcode = bitcodeOf(home.contents.savedIr);
  std::unique_ptr<Module> source =
      checked(getLazyBitcodeModule({bitcode, home.digest}, target.getContext()));
  const SetVector<GlobalValue*> parts = prepareParts(*source, home, names);
  // The flags of the other module would change how this one is compiled.
  for (NamedMDNode& list : make_early_inc_range(source->named_metadata()))
    if (list.getName() != "llvm.dbg.cu") list.eraseFromParent();
  check(IRMover(target).move(std::move(source), parts.getArrayRef(), nullptr,
                             /*IsPerformingImport=*/true));

  embed::recordDigest(target, embed::RecordKind::Import, home.digest);
  // The linker takes a member of an archive only for a reference, and every call may get inlined.
  if (home.input->isArchive())
    for (const std::string& name : names) target.appendModuleInlineAsm(".globl \"" + name + "\"");
}

} // namespace

void writeWithImports(const Unit& unit, const Imports& imports, const std::string& path) {
  const std::string bitcode = bitcodeOf(unit.contents.savedIr);
  LLVMContext context;
  const std::unique_ptr<Module> module = checked(parseBitcodeFile({bitcode, ""}, context));
  embed::recordDigest(*module, embed::RecordKind::SavedIr, unit.digest);
  for (const auto& [home, names] : imports) import(*module, *home, names);
  std::string complaint;
  if (raw_string_ostream out(complaint); verifyModule(*module, &out))
    throw std::runtime_error(StringRef(complaint).split('\n').first.str());
  check(writeToOutput(path, [&](raw_ostream& out) {
    WriteBitcodeToFile(*module, out);
    return Error::success();
  }));
}

} // namespace loopswap::ipo
