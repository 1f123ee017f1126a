#include "tools/opt/compare_values.h"

#include "passes/tree/interpret.h"
#include "tools/opt/link_code.h"

#include <cerrno>
#include <cstring>
#include <functional>

namespace loopswap::opt {
namespace {

constexpr double fastMathTolerance = 1e-4;

struct SerialContext {
  protocol::VariantContext variant;
  const GuardedBytes* threadScratch;
};

/// Scratch holds nothing that a variant may rely on.
void overwrite(const GuardedBytes& scratch) { std::memset(scratch.data(), 0x5A, scratch.size()); }

/// Backwards and one at a time, which shows any dependence that a parallel loop carries.
void runBackwards(const protocol::VariantContext* context, std::int64_t first, std::int64_t end,
                  std::int64_t /*grain*/, protocol::ParallelBody body, void* closure) {
  const GuardedBytes& scratch = *reinterpret_cast<const SerialContext*>(context)->threadScratch;
  for (std::int64_t iteration = end; iteration-- > first;) {
    overwrite(scratch);
    body(closure, iteration, iteration + 1, scratch.data());
  }
}

/// `run` returns the exit number.
std::string compare(const ReferenceCall& call,
                    const std::function<std::int32_t(std::uint64_t* frame, bool atEnd)>& run) {
  const bool exact = !call.setup.fastMath;
  const std::vector<std::uint64_t> inputs(call.inputs.begin(), call.inputs.end());
  for (const bool atEnd : {false, true}) {
    SyntheticCall expected(call.tree, call.guard, call.setup, inputs, atEnd);
    errno = 0;
    expected.exit = interpretTree(call.tree, expected.frame.data());
    expected.error = exact ? errno : 0;

    SyntheticCall actual(call.tree, call.guard, call.setup, inputs, atEnd);
    errno = 0;
    actual.exit = run(actual.frame.data(), atEnd);
    actual.error = exact ? errno : 0;
    std::string difference = actual.differenceFrom(expected, exact ? 0 : fastMathTolerance);
    if (!difference.empty()) return difference;
  }
  return "";
}

} // namespace

std::string compareWithVariant(const ReferenceCall& call, const LoweredCode& object,
                               std::int64_t stepCount) {
  const protocol::VariantEntry entry = linkVariant(object.bytes);
  return compare(call, [&](std::uint64_t* frame, bool atEnd) {
    const GuardedBytes scratch(object.scratchBytes, atEnd);
    const GuardedBytes threadScratch(object.threadScratchBytes, atEnd);
    const auto runSteps = [&](std::int64_t first, std::int64_t end) {
      overwrite(scratch);
      const SerialContext context{{scratch.data(), first, end, runBackwards}, &threadScratch};
      return entry(frame, &context.variant);
    };
    if (stepCount > 0) runSteps(0, stepCount / 3);
    return runSteps(stepCount / 3, stepCount);
  });
}

std::string compareWithRegion(const ReferenceCall& call, std::span<const std::uint8_t> bitcode) {
  const protocol::VariantEntry entry = linkRegion(bitcode);
  return compare(call, [&](std::uint64_t* frame, bool) { return entry(frame, nullptr); });
}

} // namespace loopswap::opt
