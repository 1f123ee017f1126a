#include "passes/raise/operations.h"
#include "passes/raise/plan_loop.h"
#include "passes/tree/walk.h"

#include <llvm/IR/Instructions.h>

namespace loopswap::raising {
namespace {

constexpr std::size_t mostLevels = 5;

bool isDivision(const llvm::Instruction& instruction) {
  return instruction.isIntDivRem() || instruction.isShift() ||
         instruction.getOpcode() == llvm::Instruction::And;
}

struct CounterDivision {
  std::size_t level = 0;
  std::int64_t divisor = 0;
};

std::optional<CounterDivision> divisionOfACounter(const llvm::Instruction& instruction,
                                                  const LoopPlan& plan, AffineForms& forms) {
  const Facts::ScopedConstraints within(forms.facts(), plan.domain());
  const auto division = forms.flooredQuotientOf(&instruction);
  if (!division || !hasSymbols(forms.of(&instruction).value)) return std::nullopt;
  for (std::size_t level = 0; level < plan.levels.size(); ++level)
    if (division->first == Affine::of(plan.levels[level].counter))
      return CounterDivision{level, division->second};
  return std::nullopt;
}

void split(LoopPlan& plan, const CounterDivision& division, NameTable& names) {
  const PlannedLoop whole = plan.levels[division.level];
  PlannedLoop outer{names.counter("")};
  const std::string inner = names.counter("");
  const Affine start = Affine::of(outer.counter, division.divisor);
  for (const Affine& bound : whole.bounds) {
    const Affine farthest = start + (bound.factorOf(whole.counter) > 0 ? division.divisor - 1 : 0);
    outer.bounds.push_back(bound.substituted(whole.counter, farthest).tightened());
  }
  const Affine value = start + Affine::of(inner);
  for (PlannedLoop& level : plan.levels)
    level.bounds = substitute(level.bounds, whole.counter, value);
  const auto at = plan.levels.begin() + static_cast<std::ptrdiff_t>(division.level);
  at->counter = inner;
  const Constraints range = boundsBetween(inner, 0, division.divisor - 1);
  at->bounds.insert(at->bounds.begin(), range.begin(), range.end());
  plan.levels.insert(at, std::move(outer));
  plan.counting.position = plan.counting.position.substituted(whole.counter, value);
  plan.counting.counter = plan.levels.back().counter;
}

void dropImpliedBounds(LoopPlan& plan, Facts& facts) {
  Constraints outside = plan.entry;
  for (PlannedLoop& level : plan.levels) {
    const Facts::ScopedConstraints there(facts, outside);
    if (facts.excludes(level.bounds)) return;
    level.bounds = facts.essential(level.bounds);
    llvm::append_range(outside, level.bounds);
  }
}

} // namespace

void uncollapseLoop(const llvm::Loop& loop, LoopPlan& plan, AffineForms& forms, NameTable& names) {
  if (plan.kind != LoopKind::Sequential || plan.levels.empty()) return;
  for (const llvm::BasicBlock* block : loop.blocks()) {
    // What inner loops compute from this counter alone has been hoisted out of them.
    if (llvm::any_of(loop, [&](const llvm::Loop* inner) { return inner->contains(block); }))
      continue;
    for (const llvm::Instruction& instruction : *block) {
      if (plan.levels.size() == mostLevels || !isDivision(instruction) ||
          !feedsAnAddress(instruction))
        continue;
      if (const std::optional<CounterDivision> division =
              divisionOfACounter(instruction, plan, forms)) {
        split(plan, *division, names);
        forms.count(loop, plan.counting);
      }
    }
  }
  if (plan.levels.size() > 1) dropImpliedBounds(plan, forms.facts());
}

} // namespace loopswap::raising
