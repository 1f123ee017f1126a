// The weights of the cost model. typical_core.jsonc gives the meaning, the value and the origin of
// each, under the same names as here.
#pragma once

#include "passes/cost/operation.h"
#include "passes/tree/target.h"

#include <span>

namespace loopswap::cost {

struct MachineProfile {
  struct OperationWeights {
    /// In the unit that the operation's `ExecutionUnit` gives.
    double cost = 0;
    double latency = 0;
  };
  struct MissCycles {
    double streaming = 0;
    double scattered = 0;
  };

  double cyclesPerNs = 0;
  PerOperation<OperationWeights> operations;
  struct {
    double arithmetic = 0;
    double computing = 0;
    double wideComputing = 0;
    double loads = 0;
    double stores = 0;
    double instructions = 0;
  } perCycle;
  struct {
    double vector = 0;
    double wideVector = 0;
    double blendedStoreFactor = 0;
    double maskedStoreFactor = 0;
    double loadsPerSpill = 0;
    double storesPerSpill = 0;
  } transfers;
  struct {
    double followed = 0;
    double followedWide = 0;
    double laneWeight = 0;
    double slowdownPerExtra = 0;
  } streams;
  struct {
    double instructions = 0;
    double entryCycles = 0;
    double mispredictedExitCycles = 0;
    double reorderWindow = 0;
  } loops;
  struct {
    double forkCycles = 0;
    double stragglingTasks = 0;
  } threads;
  struct {
    MissCycles firstLevel;
    MissCycles middleLevels;
    MissCycles lastLevel;
    double tlb = 0;
  } missCycles;
  struct {
    double serial = 0;
    double chain = 0;
    double streaming = 0;
    double scattered = 0;
  } unhidden;
  struct {
    double adder = 0;
    double multiplier = 0;
    double divider = 0;
  } schedulingModelShare;
};

/// One number of a profile, for code that treats them all alike, such as a parser or a fitter.
struct ProfileEntry {
  enum class Bounds : std::uint8_t { NotNegative, Positive, ZeroToOne };
  /// Its keys in the file, joined by dots.
  std::string name;
  double* value = nullptr;
  Bounds bounds = Bounds::NotNegative;
};

/// Every number of the profile. The entries point into it.
std::vector<ProfileEntry> entriesOf(MachineProfile& profile);

/// Reads JSON with comments, which must give every entry exactly once and nothing else. Throws a
/// BadInput error that names the entry and, unless the entry is missing, starts with "line N: ".
MachineProfile parseProfile(std::string_view text);

/// The text of typical_core.jsonc, which is built into the program.
std::string_view typicalCoreText();

/// Moves the weights of the timed operations towards their timings, by the profile's own
/// `schedulingModelShare`.
MachineProfile withTimings(MachineProfile profile, std::span<const InstructionTiming> timings);

/// The typical core, with the target's instruction timings.
MachineProfile profileFor(const Target& target);

} // namespace loopswap::cost
