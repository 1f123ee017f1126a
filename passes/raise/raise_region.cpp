#include "passes/raise/raise_region.h"

#include "passes/raise/draft_region.h"
#include "passes/raise/operations.h"
#include "passes/raise/simplifier.h"
#include "passes/tree/error.h"
#include "passes/tree/print.h"
#include "passes/tree/verify.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>

namespace loopswap {
namespace {

using protocol::InputRole;

[[noreturn]] void reject(const std::string& reason) {
  throw Error(Error::Kind::BadInput, "the embedded region " + reason);
}

std::unique_ptr<llvm::Module> readModule(std::span<const std::uint8_t> bitcode,
                                         llvm::LLVMContext& context) {
  const llvm::StringRef bytes(reinterpret_cast<const char*>(bitcode.data()), bitcode.size());
  auto module = llvm::parseBitcodeFile(llvm::MemoryBufferRef(bytes, "region"), context);
  if (!module) reject("cannot be read: " + llvm::toString(module.takeError()));
  return std::move(*module);
}

llvm::Function& regionOf(llvm::Module& module, std::size_t inputCount) {
  llvm::Function* function = module.getFunction(protocol::regionFunctionName);
  if (function == nullptr || function->isDeclaration() || llvm::verifyFunction(*function))
    reject(std::string("has no valid function ") + protocol::regionFunctionName);
  if (function->arg_size() != inputCount + 1 || !function->getReturnType()->isIntegerTy(32))
    reject("does not take " + std::to_string(inputCount) + " inputs and return an exit number");
  for (const llvm::BasicBlock& block : *function)
    if (llvm::isa<llvm::IndirectBrInst, llvm::CallBrInst, llvm::InvokeInst>(block.getTerminator()))
      raising::refuse(*block.getTerminator(),
                      "the loop holds a computed jump or a call that may throw");
  return *function;
}

void bindInput(llvm::Argument& input, InputRole role, protocol::Word word, raising::Draft& draft) {
  if (!input.getType()->isIntegerTy()) return;
  const llvm::APInt value = llvm::APInt(64, word).trunc(bitsOf(raising::typeOf(input)));
  if (role == InputRole::Size)
    input.replaceAllUsesWith(llvm::ConstantInt::get(input.getType(), value));
  if (role == InputRole::Bound)
    draft.tree.parameters.push_back(
        {draft.names.unique(input.getName(), "n"), input.getArgNo(), value.getSExtValue()});
}

std::vector<WatchedCell> watchedCellsOf(const llvm::Module& module) {
  std::vector<WatchedCell> cells;
  const llvm::NamedMDNode* list = module.getNamedMetadata(protocol::watchedCellsMetadataName);
  if (list == nullptr) return cells;
  for (const llvm::MDNode* cell : list->operands()) {
    const auto field = [&](unsigned i) {
      const auto* number =
          i < cell->getNumOperands()
              ? llvm::mdconst::dyn_extract_or_null<llvm::ConstantInt>(cell->getOperand(i))
              : nullptr;
      if (number == nullptr) reject("has a malformed list of watched cells");
      return static_cast<std::uint32_t>(number->getLimitedValue());
    };
    cells.push_back({field(0), field(1), field(2) != 0});
  }
  return cells;
}

} // namespace

struct RegionRaiser::Impl {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module;
  llvm::Function* function = nullptr;
  std::optional<raising::IrSimplifier> simplifier;
  /// Set once the IR is simplified. They belong to `simplifier`.
  std::optional<raising::Analyses> analyses;
  raising::Draft draft;
  bool drafted = false;
  bool marksFailures = false;

  void requireIr() const {
    if (drafted) throw Error(Error::Kind::BadInput, "the IR has already become a draft");
  }

  raising::Draft& requireDraft() {
    if (!drafted) throw Error(Error::Kind::BadInput, "there is no draft of the tree yet");
    return draft;
  }
};

RegionRaiser::RegionRaiser(std::span<const std::uint8_t> bitcode, std::span<const InputRole> roles,
                           std::span<const protocol::Word> inputs, Failures failures)
    : impl_(std::make_unique<Impl>()) {
  if (inputs.size() < roles.size()) reject("was given fewer inputs than roles");
  impl_->module = readModule(bitcode, impl_->context);
  impl_->function = &regionOf(*impl_->module, roles.size());
  raising::Draft& draft = impl_->draft;
  draft.tree.inputCount = static_cast<std::uint32_t>(roles.size());
  draft.tree.watched = watchedCellsOf(*impl_->module);
  for (unsigned i = 0; i < roles.size(); ++i)
    bindInput(*impl_->function->getArg(i), roles[i], inputs[i], draft);
  impl_->marksFailures = raising::markSideExits(*impl_->function, failures);
}

RegionRaiser::~RegionRaiser() = default;

bool RegionRaiser::treatsFailuresAsSideExits() const { return impl_->marksFailures; }

bool RegionRaiser::isRun() const {
  return impl_->module->getNamedMetadata(protocol::runMetadataName) != nullptr;
}

void RegionRaiser::simplifyIr() {
  impl_->requireIr();
  impl_->analyses.emplace(impl_->simplifier.emplace(*impl_->function).simplify());
}

void RegionRaiser::draftTree() {
  impl_->requireIr();
  if (!impl_->analyses) throw Error(Error::Kind::BadInput, "the IR is not simplified yet");
  raising::draftRegion(*impl_->analyses, impl_->draft);
  impl_->drafted = true;
}

void RegionRaiser::removeDeadCode() { raising::removeDeadCode(impl_->requireDraft()); }

void RegionRaiser::inlineVariables() {
  raising::inlineVariables(impl_->requireDraft());
  // This drops the assignments whose values have moved into their uses.
  removeDeadCode();
}

Tree RegionRaiser::finishTree() && {
  Tree tree = raising::finishDraft(std::move(impl_->requireDraft()));
  verifyTree(tree);
  return tree;
}

std::string RegionRaiser::print() const {
  if (impl_->drafted) return printTree(raising::finishDraft(impl_->draft));
  std::string text;
  llvm::raw_string_ostream stream(text);
  impl_->function->print(stream);
  return text;
}

void RegionRaiser::verify() const {
  if (impl_->drafted) {
    verifyTree(raising::finishDraft(impl_->draft));
    return;
  }
  std::string problems;
  if (llvm::raw_string_ostream stream(problems); llvm::verifyFunction(*impl_->function, &stream))
    throw Error(Error::Kind::Bug, "raising made invalid IR: " + problems);
}

} // namespace loopswap
