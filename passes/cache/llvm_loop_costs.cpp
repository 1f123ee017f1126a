#include "passes/cache/llvm_loop_costs.h"

#include "passes/tree/error.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/DependenceAnalysis.h>
#include <llvm/Analysis/LoopCacheAnalysis.h>
#include <llvm/Analysis/TargetTransformInfoImpl.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Scalar/LoopPassManager.h>

namespace loopswap {
namespace {

/// x86's own cost model gives a line size of 0, with which the analysis ranks loops backwards.
class WithLineSize final : public llvm::TargetTransformInfoImplCRTPBase<WithLineSize> {
public:
  WithLineSize(const llvm::DataLayout& layout, unsigned lineBytes)
      : TargetTransformInfoImplCRTPBase(layout), lineBytes_(lineBytes) {}
  [[nodiscard]] unsigned getCacheLineSize() const override { return lineBytes_; }

private:
  unsigned lineBytes_;
};

struct CollectCosts : llvm::PassInfoMixin<CollectCosts> {
  std::vector<LlvmLoopCost>* costs = nullptr;

  llvm::PreservedAnalyses run(llvm::Loop& loop, llvm::LoopAnalysisManager& /*loops*/,
                              llvm::LoopStandardAnalysisResults& results,
                              llvm::LPMUpdater& /*updater*/) const {
    if (!loop.isOutermost()) return llvm::PreservedAnalyses::all();
    llvm::DependenceInfo dependences(loop.getHeader()->getParent(), &results.AA, &results.SE,
                                     &results.LI);
    if (const auto analysis = llvm::CacheCost::getCacheCost(loop, results, dependences)) {
      for (const auto& [each, cost] : analysis->getLoopCosts()) {
        const llvm::DebugLoc start = each->getStartLoc();
        if (cost.isValid())
          costs->push_back({each->getLoopDepth() - 1, start ? start.getLine() : 0,
                            static_cast<double>(cost.getValue())});
      }
    }
    return llvm::PreservedAnalyses::all();
  }
};

void foldSizes(llvm::Function& region, const protocol::ShapeRequest& request) {
  for (llvm::Argument& input : region.args()) {
    const unsigned index = input.getArgNo();
    if (index >= request.roles.size() || index >= request.inputs.size()) break;
    const bool isSize = request.roles[index] == protocol::InputRole::Size ||
                        request.roles[index] == protocol::InputRole::Bound;
    if (isSize && input.getType()->isIntegerTy())
      input.replaceAllUsesWith(llvm::ConstantInt::get(
          input.getType(), llvm::APInt(64, request.inputs[index])
                               .sextOrTrunc(input.getType()->getIntegerBitWidth())));
  }
}

} // namespace

std::vector<LlvmLoopCost> llvmLoopCosts(const protocol::ShapeRequest& request,
                                        std::int64_t lineBytes) {
  llvm::LLVMContext context;
  auto module = llvm::parseBitcodeFile({llvm::toStringRef(request.bitcode), "region"}, context);
  if (!module) throw Error(Error::Kind::BadInput, llvm::toString(module.takeError()));
  llvm::Function* region = (*module)->getFunction(protocol::regionFunctionName);
  if (region == nullptr) throw Error(Error::Kind::BadInput, "the bitcode holds no region");
  foldSizes(*region, request);

  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  functions.registerPass([lineBytes] {
    return llvm::TargetIRAnalysis([lineBytes](const llvm::Function& function) {
      return llvm::TargetTransformInfo(std::make_unique<WithLineSize>(
          function.getDataLayout(), static_cast<unsigned>(lineBytes)));
    });
  });
  llvm::PassBuilder builder;
  builder.registerModuleAnalyses(modules);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);

  std::vector<LlvmLoopCost> costs;
  llvm::FunctionPassManager passes;
  llvm::cantFail(builder.parsePassPipeline(
      passes, "instcombine<no-verify-fixpoint>,simplifycfg,loop(loop-rotate,indvars),simplifycfg"));
  passes.addPass(llvm::createFunctionToLoopPassAdaptor(CollectCosts{.costs = &costs}));
  passes.run(*region, functions);
  return costs;
}

} // namespace loopswap
