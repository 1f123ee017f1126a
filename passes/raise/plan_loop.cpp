#include "passes/raise/plan_loop.h"

#include "passes/raise/operations.h"
#include "passes/raise/side_exits.h"
#include "passes/tree/walk.h"

#include <llvm/IR/Dominators.h>

namespace loopswap::raising {
namespace {

bool reaches(const llvm::Value* source, const llvm::Value* value, int depth) {
  const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
  if (value == source) return true;
  if (instruction == nullptr || depth == 0 || llvm::isa<llvm::PHINode, llvm::LoadInst>(value))
    return false;
  return llvm::any_of(instruction->operands(), [&](const llvm::Value* operand) {
    return reaches(source, operand, depth - 1);
  });
}

class LoopPlanBuilder {
public:
  LoopPlanBuilder(const llvm::Loop& loop, const Analyses& analyses, const Recurrences& recurrences,
                  AffineForms& forms)
      : loop_(loop), recurrences_(recurrences), forms_(forms), facts_(forms.facts()) {
    const llvm::BasicBlock* exiting = loop.getExitingBlock();
    if (exiting != nullptr && analyses.loops.getLoopFor(exiting) == &loop &&
        analyses.dominators.dominates(exiting, loop.getLoopLatch()))
      test_ = llvm::dyn_cast<llvm::BranchInst>(exiting->getTerminator());
  }

  LoopPlan plan(NameTable& names) {
    const llvm::PHINode* primary = choosePrimary();
    const Counting fromZero{names.counter(nameHint(primary))};
    Counting natural = fromZero;
    if (primary != nullptr) {
      const Induction& induction = *recurrences_.inductionOf(primary);
      const Affine start = induction.neverWraps ? forms_.asSigned(induction.start)
                                                : forms_.of(induction.start).value;
      natural.first = start * stepOf(*primary);
      natural.primary = primary;
    }
    std::optional<LoopPlan> plan;
    if (test_ != nullptr) plan = fromTest(natural);
    if (test_ != nullptr && !plan) plan = fromCount(fromZero);
    if (!plan)
      plan = LoopPlan{.counting = fromZero, .levels = {{fromZero.counter, {fromZero.position}}}};
    forms_.count(loop_, plan->counting);
    return *plan;
  }

private:
  std::int64_t stepOf(const llvm::PHINode& phi) {
    const Induction* induction = recurrences_.inductionOf(&phi);
    if (induction == nullptr || !induction->fromSource || !phi.getType()->isIntegerTy()) return 0;
    const Affine step = forms_.of(induction->step).value;
    return step.isConstant() ? step.constant() : 0;
  }

  [[nodiscard]] bool isTested(const llvm::PHINode& phi) const {
    const auto* header = llvm::dyn_cast<llvm::BranchInst>(loop_.getHeader()->getTerminator());
    const llvm::BranchInst* branch = test_ != nullptr ? test_ : header;
    return branch != nullptr && branch->isConditional() && reaches(&phi, branch->getCondition(), 6);
  }

  /// Fortran tests a count of the remaining iterations, and its own variable goes up beside it.
  const llvm::PHINode* choosePrimary() {
    const llvm::PHINode* best = nullptr;
    int bestScore = 0;
    for (const llvm::PHINode& phi : loop_.getHeader()->phis()) {
      const std::int64_t step = stepOf(phi);
      if (std::abs(step) != 1) continue;
      const bool tested = isTested(phi);
      if (!tested && hasSymbols(forms_.of(recurrences_.inductionOf(&phi)->start).value)) continue;
      const bool onlyCounts = tested && phi.getNumUses() <= 2;
      const int score = (onlyCounts ? 0 : 4) + (tested ? 2 : 0) + (step > 0 ? 1 : 0);
      if (score <= bestScore) continue;
      best = &phi;
      bestScore = score;
    }
    return best;
  }

  std::string_view nameHint(const llvm::PHINode* primary) {
    if (primary != nullptr) return primary->getName();
    for (const llvm::PHINode& phi : loop_.getHeader()->phis())
      if (stepOf(phi) != 0) return phi.getName();
    return "";
  }

  [[nodiscard]] bool testsFirst() const {
    const auto onlyTests = [this](const llvm::Instruction& instruction) {
      if (llvm::isa<llvm::PHINode>(instruction) || isAnnotation(instruction)) return true;
      return !instruction.mayHaveSideEffects() &&
             llvm::all_of(instruction.users(), [this](const llvm::User* user) {
               return loop_.contains(llvm::cast<llvm::Instruction>(user));
             });
    };
    return test_->getParent() == loop_.getHeader() && llvm::all_of(*loop_.getHeader(), onlyTests);
  }

  [[nodiscard]] bool isInvariant(const Affine& affine) const {
    return llvm::all_of(affine.terms(), [this](const Affine::Term& term) {
      return !isSymbol(term) || loop_.isLoopInvariant(forms_.valueOf(term));
    });
  }

  /// What holds exactly in the iterations before the test first fails.
  std::optional<Constraints> passingConstraints(const Counting& counting) {
    const Facts::ScopedConstraints started(facts_, {counting.iteration()});
    forms_.count(loop_, counting);
    forms_.startProbing(counting);
    const ConditionDomain stays =
        domainOf(forms_, test_->getCondition(), loop_.contains(test_->getSuccessor(0)));
    const Constraints obligations = forms_.stopProbing();
    if (!stays.exact || stays.pieces.size() > 1) return std::nullopt;
    Constraints passing = stays.pieces.empty() ? Constraints{-1} : stays.pieces[0];
    for (Affine& constraint : passing) {
      if (!isInvariant(constraint)) return std::nullopt;
      if (constraint.factorOf(counting.counter) > 0)
        constraint = constraint.substituted(counting.counter, counting.first);
    }
    // By induction: the test means what it seemed to in each iteration after one that passed.
    Constraints later = substitute(passing, counting.counter, Affine::of(counting.counter) - 1);
    later.push_back(counting.iteration() - 1);
    if (facts_.excludes(later)) return passing;
    const Facts::ScopedConstraints afterFirst(facts_, later);
    const auto holds = [this](const Affine& obligation) { return forms_.ensure(obligation); };
    return llvm::all_of(obligations, holds) ? std::optional(passing) : std::nullopt;
  }

  std::optional<LoopPlan> fromTest(const Counting& counting) {
    std::optional<Constraints> running = passingConstraints(counting);
    if (!running) return std::nullopt;
    if (!testsFirst()) {
      const Affine counter = Affine::of(counting.counter);
      if (facts_.excludes(substitute(*running, counting.counter, counting.first)))
        return bounded(counting, {-counting.iteration()});
      running = substitute(*running, counting.counter, counter - 1);
      for (const Affine& atFirst : substitute(*running, counting.counter, counting.first))
        if (!forms_.ensure(atFirst)) return std::nullopt;
    }
    return bounded(counting, *running);
  }

  std::optional<LoopPlan> fromCount(const Counting& counting) {
    const llvm::Value* count = recurrences_.backedgeCounts.lookup(&loop_);
    if (count == nullptr) return std::nullopt;
    const Affine rounds = forms_.asSigned(count);
    // A count of 2^63 or more looks negative. Only a side exit can end such a loop.
    if (holdsSideExit(loop_) && !forms_.ensure(rounds)) return std::nullopt;
    const Affine last = rounds - (testsFirst() ? 1 : 0);
    return bounded(counting, {last - counting.iteration()});
  }

  std::optional<LoopPlan> bounded(const Counting& counting, const Constraints& running) {
    Constraints all = conjunctionOf(forms_, counting.iteration());
    for (const Affine& constraint : running)
      llvm::append_range(all, conjunctionOf(forms_, constraint));
    LoopPlan plan{.counting = counting, .kind = LoopKind::Sequential, .testsFirst = testsFirst()};
    if (facts_.excludes(all)) return plan.testsFirst ? std::optional(plan) : std::nullopt;
    Constraints& bounds = plan.levels.emplace_back(PlannedLoop{counting.counter}).bounds;
    for (const Affine& constraint : facts_.essential(all))
      (constraint.uses(counting.counter) ? bounds : plan.entry).push_back(constraint);
    const auto isUpper = [&](const Affine& bound) { return bound.factorOf(counting.counter) < 0; };
    return llvm::any_of(bounds, isUpper) ? std::optional(plan) : std::nullopt;
  }

  const llvm::Loop& loop_;
  const Recurrences& recurrences_;
  AffineForms& forms_;
  Facts& facts_;
  /// The loop's only way out, if every iteration comes to it.
  const llvm::BranchInst* test_ = nullptr;
};

} // namespace

LoopPlan planLoop(const llvm::Loop& loop, const Analyses& analyses, const Recurrences& recurrences,
                  AffineForms& forms, NameTable& names) {
  return LoopPlanBuilder(loop, analyses, recurrences, forms).plan(names);
}

} // namespace loopswap::raising
