// Raising turns an embedded region's LLVM IR into a loop tree, for one shape. With the sizes folded
// and the IR simplified, subscripts, bounds and most conditions become affine forms (forms.h) under
// what is known at each place (facts.h). The blocks are then laid out as a draft (draft.h), which
// has one statement for each instruction. Removing dead code and inlining variables makes the
// draft read like the source, and finishing it gives the tree. Whatever cannot be represented is
// refused with an Error that gives the source line and the reason.
#pragma once

#include "passes/raise/side_exits.h"
#include "passes/tree/tree.h"
#include "protocol/embedded_region.h"

#include <span>

namespace loopswap {

/// A region on its way from IR to a tree. passes/pipeline.cpp calls the steps in order, and a step
/// that is called out of turn throws a BadInput error. Each object has its own LLVM context, so
/// several threads may raise at once.
class RegionRaiser {
public:
  /// Size inputs are folded to their values in `inputs`, and Bound inputs become parameters whose
  /// typical values those are.
  RegionRaiser(std::span<const std::uint8_t> bitcode, std::span<const protocol::InputRole> roles,
               std::span<const protocol::Word> inputs, Failures failures);
  ~RegionRaiser();

  /// Whether raising would differ with Failures::AreExits.
  [[nodiscard]] bool treatsFailuresAsSideExits() const;
  /// See protocol::IsRun.
  [[nodiscard]] bool isRun() const;

  void simplifyIr();
  void draftTree();
  void removeDeadCode();
  void inlineVariables();
  /// The tree is verified, and its assumptions hold for the inputs.
  Tree finishTree() &&;

  /// The IR, or once there is a draft, the tree that finishing it would give.
  [[nodiscard]] std::string print() const;
  /// Throws a Bug error if what `print` would show is malformed.
  void verify() const;

private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

} // namespace loopswap
