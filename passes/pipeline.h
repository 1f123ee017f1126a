// The compiler as one list of named passes, from a region's bitcode to a variant's machine code.
//
// The list is in pipeline.cpp, and has four groups. Raising and preparing run once for each shape.
// Scheduling and lowering run once for each variant. The functions at the end of this header run
// one group each, and are what the worker calls. loopswap-opt (tools/opt) runs any passes of the
// same list, and can have each of them dumped, verified and timed.
//
// A pass is a function that reads and changes a PassState. To add one, add a line to the list.
#pragma once

#include "passes/analysis/dependences.h"
#include "passes/lower/lower.h"
#include "passes/raise/raise_region.h"
#include "passes/transform/schedule.h"
#include "protocol/guard.h"

#include <functional>
#include <span>

namespace loopswap {

/// What passes read and write. The program is in one form at a time: `bitcode`, `raiser`, `tree`,
/// `module` and then `code`. A pass throws a BadInput error if the form that it needs is missing.
struct PassState {
  // The caller sets what its passes need, and keeps alive what these point to.
  std::span<const std::uint8_t> bitcode;
  std::span<const protocol::InputRole> roles;
  std::span<const protocol::Word> inputs;
  bool fastMath = false;
  Failures failures = Failures::AreSideExits;
  Schedule schedule;
  const Target* target = nullptr;
  CodeOptions codeOptions;

  std::optional<RegionRaiser> raiser;
  /// It stays when it has been lowered.
  std::optional<Tree> tree;
  std::optional<VariantModule> module;
  std::optional<LoweredCode> code;

  // What the passes find out. PreparedTree explains them.
  std::optional<protocol::Guard> guard;
  std::optional<std::string> refusal;
  std::string whyNotCopyable;
  std::int64_t stepCount = 0;
  bool isRun = false;
  bool treatsFailuresAsSideExits = false;
  std::optional<Dependences> dependences;
  /// The tree that `dependences` describes.
  std::optional<Tree> unscheduled;

  /// The program in its present form, as text.
  [[nodiscard]] std::string print() const;
  /// Throws a Bug error if the program is malformed.
  void verify() const;
};

enum class PassGroup : std::uint8_t { Raise, Prepare, Schedule, Lower };
std::string_view nameOf(PassGroup group);

struct Pass {
  PassGroup group;
  std::string_view name;
  void (*run)(PassState&);
};

/// In the order in which they run.
std::span<const Pass> allPasses();

/// What is done after each pass. A member that is left empty costs one test for each pass.
struct PassInstrumentation {
  /// Gets the elapsed time of the pass alone.
  std::function<void(const Pass&, double seconds)> time;
  /// Comes before verifying, so that a malformed program can be seen.
  std::function<void(const Pass&, const PassState&)> dump;
  bool verify = false;
};

/// Does nothing once the state has a refusal.
void runPass(const Pass& pass, PassState& state, const PassInstrumentation& instrumentation = {});
void runPasses(PassGroup group, PassState& state, const PassInstrumentation& instrumentation = {});

/// A raised tree made ready for schedules, for the calls that pass its guard.
struct PreparedTree {
  Tree tree;
  protocol::Guard guard;
  /// If set, no variant may run, and there are no dependences.
  std::optional<std::string> refusal;
  /// As in `protocol::ShapeDescription`.
  std::string whyNotCopyable;
  /// Of a time loop that can run in parts; otherwise 0.
  std::int64_t stepCount = 0;
  /// See protocol::IsRun.
  bool isRun = false;
  Dependences dependences;
  /// Why its failures are ordinary exits, and not side exits that a check looks for first.
  std::optional<std::string> whyNoCheck;
};

/// The loop tree of an embedded region for one shape: see RegionRaiser.
Tree raiseRegion(std::span<const std::uint8_t> bitcode, std::span<const protocol::InputRole> roles,
                 std::span<const protocol::Word> inputs);

PreparedTree prepare(const Tree& raised, std::span<const std::uint64_t> inputs, bool fastMath);

/// Raises and prepares a region. The exits that lead to a failure become side exits if they can,
/// and otherwise stay exits of their loops.
PreparedTree prepareRegion(std::span<const std::uint8_t> bitcode,
                           std::span<const protocol::InputRole> roles,
                           std::span<const protocol::Word> inputs, bool fastMath);

/// The tree after the schedule, checked and ready to be lowered.
Tree applySchedule(const PreparedTree& prepared, const Schedule& schedule);

/// With `sourceFile`, there is a line table.
LoweredCode lower(const Tree& tree, const Target& target, CodeForm form = CodeForm::Object,
                  const std::string& kernel = {}, const std::string& sourceFile = {});

} // namespace loopswap
