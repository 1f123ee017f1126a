// Chooses the loop nests of a kernel that become regions.
#pragma once

#include "passes/embed/inlined_nest.h"

namespace llvm {
class ScalarEvolution;
}

namespace loopswap::embed {

/// Fewer instructions per call than this cannot repay the guard.
inline constexpr double leastWorthwhileWork = 2000;
inline constexpr const char* tooShortReason = "is too short to be worth tuning";
// These count the instructions of the code, before any optimization.
/// The compiler does well enough with a single loop of up to this size, if it can vectorize it.
inline constexpr unsigned largestStream = 64;
/// See protocol::IsLarge.
inline constexpr unsigned leastLargeRegion = 1500;
inline constexpr unsigned largestRegionWithHelpers = 15000;

struct SkippedLoop {
  std::string kernel;
  std::string file;
  unsigned line = 0;
  /// Continues the sentence "The loop ...".
  std::string reason;
  unsigned reasonLine = 0;
  unsigned lastLine = 0;
};

struct FoundNest {
  llvm::Loop* loop = nullptr;
  /// The position of the nearest found nest around this one.
  std::optional<unsigned> outer;
  /// What the region is copied from if the loop calls helpers, and otherwise null.
  std::shared_ptr<InlinedNest> inlined;

  /// As its region holds it.
  [[nodiscard]] llvm::Loop& code() const { return inlined ? *inlined->loop() : *loop; }
};

/// The runs and the maximal nests that the tree can hold, in source order, each followed by the
/// inner nests that are to be regions too. Adds the loops outside of them to `skipped`. Call it for
/// all kernels before any gets a dispatch or a fence.
std::vector<FoundNest> findNests(const Kernel& kernel, llvm::FunctionAnalysisManager& analyses,
                                 bool optimizing, std::vector<SkippedLoop>& skipped);

/// In instructions. Infinite unless every trip count is a constant.
double mostWorkOf(const llvm::Loop& loop, const llvm::LoopInfo& loops,
                  llvm::ScalarEvolution& evolution);
/// Whether its inner loops work on other arrays in each iteration, which keeps it from being a
/// region.
bool swapsArrays(const llvm::Loop& loop, const llvm::LoopInfo& loops);

/// The name under which pins and reports know the loop's kernel.
std::string kernelNameFor(const Kernel& kernel, const llvm::Loop& loop);
/// Whether the user asked for this loop, which is then tuned however little it may gain.
bool isRequested(const Kernel& kernel, const llvm::Loop& loop);

std::string fileOf(const llvm::Function& function);
unsigned lineOf(const llvm::Loop& loop);
/// Inlined code counts as being on the line of its call.
unsigned lastLineOf(const llvm::Loop& loop);

} // namespace loopswap::embed
