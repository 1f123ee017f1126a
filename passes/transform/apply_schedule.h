#pragma once

#include "passes/analysis/dependences.h"
#include "passes/transform/schedule.h"
#include "passes/tree/error.h"

namespace loopswap {

/// The dependences that a schedule must keep, if it has commands for variables, which change them.
std::optional<Dependences> changedDependences(const Tree& tree, const Schedule& schedule);

/// Applies the commands for variables and those that reorder iterations, without asking whether the
/// result is legal.
Tree reorderLoops(const Tree& tree, const Schedule& schedule);

/// The two halves of `reorderLoops`, for a caller that also needs the dependences between them.
Tree rewriteVariables(const Tree& tree, const Schedule& schedule);
Tree reorderRewritten(const Tree& rewritten, const Schedule& schedule);
std::optional<Dependences> dependencesIfChanged(const Tree& rewritten, const Tree& original);

/// Takes a legal result of `reorderLoops`, assigns storage, and applies the other commands.
Tree arrangeStorage(const Tree& reordered, const Schedule& schedule);

/// The same, but commands that are refused are removed from the schedule. Their errors are added to
/// `refusals`, if it is given.
Tree arrangeStorageWherePossible(const Tree& reordered, Schedule& schedule,
                                 std::vector<Error>* refusals = nullptr);

/// Both steps, with the legality check between them and the verifier after each. The result is
/// ready to be lowered.
Tree applySchedule(const Tree& tree, const Dependences& dependences, const Schedule& schedule);

} // namespace loopswap
