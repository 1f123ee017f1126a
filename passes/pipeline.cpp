#include "passes/pipeline.h"

#include "passes/analysis/assume_rows_fit.h"
#include "passes/analysis/check_legality.h"
#include "passes/analysis/delinearize.h"
#include "passes/analysis/resolve_aliases.h"
#include "passes/transform/align_sweeps.h"
#include "passes/transform/apply_schedule.h"
#include "passes/transform/forward_recurrences.h"
#include "passes/transform/hoist_side_exits.h"
#include "passes/transform/normalize.h"
#include "passes/transform/normalize_extremes.h"
#include "passes/transform/separate_live_outs.h"
#include "passes/transform/spread_selections.h"
#include "passes/transform/while_loops.h"
#include "passes/tree/error.h"
#include "passes/tree/print.h"
#include "passes/tree/verify.h"

#include <array>
#include <chrono>

namespace loopswap {
namespace {

// Only a list of passes that a developer chose can fail these tests.
template <typename Value> Value& required(std::optional<Value>& value, const char* otherwise) {
  if (!value) throw Error(Error::Kind::BadInput, otherwise);
  return *value;
}

RegionRaiser& raiserOf(PassState& state) {
  return required(state.raiser, "it needs a region between fold-sizes and finish-tree");
}

Tree& treeOf(PassState& state) {
  if (state.module || state.code) throw Error(Error::Kind::BadInput, "the tree is already lowered");
  return required(state.tree, "it needs a tree: raise the region first");
}

VariantModule& moduleOf(PassState& state) {
  return required(state.module, "it needs a variant between emit-ir and generate-code");
}

// These make passes of functions that take nothing else from the state.
template <void (RegionRaiser::*step)()> void onRegion(PassState& state) {
  (raiserOf(state).*step)();
}

template <Tree (*rewrite)(const Tree&)> void onTree(PassState& state) {
  state.tree = rewrite(treeOf(state));
}

template <void (VariantModule::*step)()> void onModule(PassState& state) {
  (moduleOf(state).*step)();
}

void runFoldSizes(PassState& state) {
  if (state.tree) throw Error(Error::Kind::BadInput, "it needs LLVM IR, not a tree");
  state.raiser.emplace(state.bitcode, state.roles, state.inputs, state.failures);
  state.treatsFailuresAsSideExits = state.raiser->treatsFailuresAsSideExits();
  state.isRun = state.raiser->isRun();
}

void runFinishTree(PassState& state) {
  state.tree = std::move(raiserOf(state)).finishTree();
  state.raiser.reset();
}

void runResolveAliases(PassState& state) {
  ResolvedAliases resolved = resolveAliases(treeOf(state), state.inputs);
  state.tree = std::move(resolved.tree);
  state.guard = std::move(resolved.guard);
  state.refusal = std::move(resolved.refusal);
  state.whyNotCopyable = std::move(resolved.whyNotCopyable);
}

// The loops of other regions keep their form, since stored schedules refer to them.
void runAlignSweeps(PassState& state) {
  if (state.isRun) onTree<alignSweeps>(state);
}

// As a refusal, and not an error, it applies only to the calls whose arrays overlap as these do.
void runHoistSideExits(PassState& state) {
  try {
    onTree<hoistSideExits>(state);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::Refused) throw;
    state.refusal = error.what();
  }
}

void runRelaxArithmetic(PassState& state) {
  if (state.fastMath) onTree<relaxArithmetic>(state);
}

void runExposeSteps(PassState& state) {
  Stepped stepped = exposeSteps(treeOf(state));
  state.tree = std::move(stepped.tree);
  state.stepCount = stepped.stepCount;
}

void runComputeDependences(PassState& state) {
  state.dependences = computeDependences(treeOf(state));
  state.unscheduled = state.tree;
}

void runReorderLoops(PassState& state) { state.tree = reorderLoops(treeOf(state), state.schedule); }

void runCheckLegality(PassState& state) {
  const Dependences& original = required(state.dependences, "it needs compute-dependences first");
  const std::optional<Dependences> changed = changedDependences(*state.unscheduled, state.schedule);
  checkLegality(treeOf(state), changed ? *changed : original);
}

void runArrangeStorage(PassState& state) {
  state.tree = arrangeStorage(treeOf(state), state.schedule);
}

void runVerifyTree(PassState& state) { verifyTree(treeOf(state)); }

void runEmitIr(PassState& state) {
  state.module.emplace(treeOf(state), *state.target, state.codeOptions);
}

void runGenerateCode(PassState& state) {
  state.code = std::move(moduleOf(state)).generateCode();
  state.module.reset();
}

constexpr std::array passes = std::to_array<Pass>({
    {PassGroup::Raise, "fold-sizes", runFoldSizes},
    {PassGroup::Raise, "simplify-ir", onRegion<&RegionRaiser::simplifyIr>},
    {PassGroup::Raise, "draft-tree", onRegion<&RegionRaiser::draftTree>},
    {PassGroup::Raise, "remove-dead-code", onRegion<&RegionRaiser::removeDeadCode>},
    {PassGroup::Raise, "inline-variables", onRegion<&RegionRaiser::inlineVariables>},
    {PassGroup::Raise, "finish-tree", runFinishTree},

    {PassGroup::Prepare, "assume-rows-fit", onTree<assumeRowsFit>},
    {PassGroup::Prepare, "resolve-aliases", runResolveAliases},
    {PassGroup::Prepare, "align-sweeps", runAlignSweeps},
    {PassGroup::Prepare, "delinearize", onTree<delinearize>},
    {PassGroup::Prepare, "hoist-side-exits", runHoistSideExits},
    {PassGroup::Prepare, "relax-arithmetic", runRelaxArithmetic},
    {PassGroup::Prepare, "separate-live-outs", onTree<separateLiveOuts>},
    {PassGroup::Prepare, "predicate-self-assignments", onTree<predicateSelfAssignments>},
    {PassGroup::Prepare, "normalize-extremes", onTree<normalizeExtremes>},
    {PassGroup::Prepare, "forward-recurrences", onTree<forwardRecurrences>},
    {PassGroup::Prepare, "spread-selections", onTree<spreadSelections>},
    {PassGroup::Prepare, "mask-while-loops", onTree<maskWhileLoops>},
    {PassGroup::Prepare, "expose-steps", runExposeSteps},
    {PassGroup::Prepare, "compute-dependences", runComputeDependences},

    // The legality check and lowering both rely on a well-formed tree, so it is always verified.
    {PassGroup::Schedule, "reorder-loops", runReorderLoops},
    {PassGroup::Schedule, "verify-reordered", runVerifyTree},
    {PassGroup::Schedule, "check-legality", runCheckLegality},
    {PassGroup::Schedule, "arrange-storage", runArrangeStorage},
    {PassGroup::Schedule, "verify-finished", runVerifyTree},

    {PassGroup::Lower, "emit-ir", runEmitIr},
    {PassGroup::Lower, "clean-up-ir", onModule<&VariantModule::cleanUp>},
    {PassGroup::Lower, "fence-masked-accesses", onModule<&VariantModule::fenceMaskedAccesses>},
    {PassGroup::Lower, "generate-code", runGenerateCode},
});

PreparedTree takePreparedTree(PassState& state) {
  return {.tree = std::move(*state.tree),
          .guard = std::move(*state.guard),
          .refusal = std::move(state.refusal),
          .whyNotCopyable = std::move(state.whyNotCopyable),
          .stepCount = state.stepCount,
          .isRun = state.isRun,
          .dependences = std::move(state.dependences).value_or(Dependences())};
}

} // namespace

std::string PassState::print() const {
  if (code) return code->bytes;
  if (module) return module->print();
  if (tree) return printTree(*tree);
  if (raiser) return raiser->print();
  throw Error(Error::Kind::BadInput, "no pass has read the region yet");
}

void PassState::verify() const {
  if (module)
    module->verify();
  else if (tree)
    verifyTree(*tree);
  else if (raiser)
    raiser->verify();
}

std::string_view nameOf(PassGroup group) {
  switch (group) {
  case PassGroup::Raise: return "raise";
  case PassGroup::Prepare: return "prepare";
  case PassGroup::Schedule: return "schedule";
  case PassGroup::Lower: break;
  }
  return "lower";
}

std::span<const Pass> allPasses() { return passes; }

void runPass(const Pass& pass, PassState& state, const PassInstrumentation& instrumentation) {
  if (state.refusal) return;
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = instrumentation.time ? Clock::now() : Clock::time_point();
  pass.run(state);
  if (instrumentation.time)
    instrumentation.time(pass, std::chrono::duration<double>(Clock::now() - start).count());
  if (instrumentation.dump) instrumentation.dump(pass, state);
  if (instrumentation.verify) state.verify();
}

void runPasses(PassGroup group, PassState& state, const PassInstrumentation& instrumentation) {
  for (const Pass& pass : passes)
    if (pass.group == group) runPass(pass, state, instrumentation);
}

Tree raiseRegion(std::span<const std::uint8_t> bitcode, std::span<const protocol::InputRole> roles,
                 std::span<const protocol::Word> inputs) {
  PassState state{.bitcode = bitcode, .roles = roles, .inputs = inputs};
  runPasses(PassGroup::Raise, state);
  return std::move(*state.tree);
}

PreparedTree prepare(const Tree& raised, std::span<const std::uint64_t> inputs, bool fastMath) {
  PassState state{.inputs = inputs, .fastMath = fastMath, .tree = raised};
  runPasses(PassGroup::Prepare, state);
  return takePreparedTree(state);
}

PreparedTree prepareRegion(std::span<const std::uint8_t> bitcode,
                           std::span<const protocol::InputRole> roles,
                           std::span<const protocol::Word> inputs, bool fastMath) {
  std::optional<std::string> whyNoCheck;
  for (Failures failures = Failures::AreSideExits;; failures = Failures::AreExits) {
    PassState state{.bitcode = bitcode,
                    .roles = roles,
                    .inputs = inputs,
                    .fastMath = fastMath,
                    .failures = failures};
    const std::optional<Error> error = refusalOf([&] {
      runPasses(PassGroup::Raise, state);
      runPasses(PassGroup::Prepare, state);
    });
    if ((error || state.refusal) && state.treatsFailuresAsSideExits) {
      whyNoCheck = state.refusal;
      continue;
    }
    if (error) throw Error(*error);
    PreparedTree prepared = takePreparedTree(state);
    prepared.whyNoCheck = std::move(whyNoCheck);
    return prepared;
  }
}

Tree applySchedule(const PreparedTree& prepared, const Schedule& schedule) {
  if (prepared.refusal) throw Error(Error::Kind::Unsupported, *prepared.refusal);
  PassState state{.schedule = schedule,
                  .tree = prepared.tree,
                  .dependences = prepared.dependences,
                  .unscheduled = prepared.tree};
  runPasses(PassGroup::Schedule, state);
  return std::move(*state.tree);
}

LoweredCode lower(const Tree& tree, const Target& target, CodeForm form, const std::string& kernel,
                  const std::string& sourceFile) {
  PassState state{.target = &target, .codeOptions = {form, kernel, sourceFile}, .tree = tree};
  runPasses(PassGroup::Lower, state);
  return std::move(*state.code);
}

} // namespace loopswap
