#include "tests/support/workbench.h"

#include "passes/lower/lower.h"
#include "passes/transform/apply_schedule.h"
#include "passes/tree/error.h"
#include "passes/tree/interpret.h"
#include "passes/tree/parse.h"
#include "passes/tree/print.h"
#include "passes/tree/verify.h"
#include "tests/support/link_variant.h"

#include <cstring>
#include <sstream>

namespace loopswap::test {
namespace {

constexpr double fastMathTolerance = 1e-4;

struct Context {
  protocol::VariantContext variant;
  const Mapping* threadScratch;
};

/// Scratch holds nothing that a variant may rely on.
void spoil(const Mapping& scratch) { std::memset(scratch.data(), 0x5A, scratch.size()); }

/// Backwards and one at a time, which shows any dependence that a parallel loop carries.
void runBackwards(const protocol::VariantContext* context, std::int64_t first, std::int64_t end,
                  std::int64_t /*grain*/, protocol::ParallelBody body, void* closure) {
  const Mapping& scratch = *reinterpret_cast<const Context*>(context)->threadScratch;
  for (std::int64_t iteration = end; iteration-- > first;) {
    spoil(scratch);
    body(closure, iteration, iteration + 1, scratch.data());
  }
}

} // namespace

std::string oneLine(const std::string& text) {
  std::istringstream words(text);
  std::string line;
  for (std::string word; words >> word;) line += (line.empty() ? "" : " ") + word;
  return line;
}

Workbench::Workbench(const std::string& treeText, Setup setup)
    : setup_(std::move(setup)), raised_(parseTree(treeText)), inputs_(raised_.inputCount) {
  verifyTree(raised_);
  for (std::size_t input = 0; input < inputs_.size(); ++input) inputs_[input] = (input + 1) << 36;
  for (const protocol::FixedDistance& overlap : setup_.overlaps)
    inputs_[overlap.pointer] = inputs_[overlap.origin] + overlap.bytes;
  for (const Parameter& parameter : raised_.parameters)
    inputs_[parameter.input] = static_cast<std::uint64_t>(parameter.typicalValue);
  prepared_ = prepare(raised_, inputs_, setup_.fastMath);
}

Tree Workbench::apply(const std::string& schedule) const {
  if (prepared_.refusal) throw Error(Error::Kind::Unsupported, *prepared_.refusal);
  return applySchedule(prepared_.tree, prepared_.dependences, parseSchedule(schedule));
}

std::string Workbench::loops(const std::string& schedule) const {
  const Tree finished = apply(schedule);
  EXPECT_TRUE(runsAlike(finished)) << schedule;
  return oneLine(printBody(finished.body));
}

std::string Workbench::order(const std::string& schedule) const {
  EXPECT_TRUE(runsAlike(apply(schedule))) << schedule;
  return oneLine(printBody(reorderLoops(prepared_.tree, parseSchedule(schedule)).body));
}

std::string Workbench::ir(const std::string& schedule) const {
  const Tree finished = apply(schedule);
  EXPECT_TRUE(runsAlike(finished)) << schedule;
  return lower(finished, hostTarget(), CodeForm::LlvmIr).bytes;
}

std::string Workbench::refusal(const std::string& schedule) const {
  try {
    std::ignore = apply(schedule);
  } catch (const Error& error) {
    EXPECT_NE(error.kind(), Error::Kind::Bug) << error.what();
    return error.what();
  }
  return "";
}

testing::AssertionResult Workbench::runsAlike(const Tree& finished) const {
  const LoweredCode code = lower(finished, hostTarget());
  const protocol::VariantEntry entry = linkVariant(code.bytes);
  for (const bool atEnd : {false, true}) {
    Call expected(raised_, prepared_.guard, setup_, inputs_, atEnd);
    errno = 0;
    expected.exit = interpretTree(raised_, expected.frame.data());
    expected.error = setup_.fastMath ? 0 : errno;

    Call actual(raised_, prepared_.guard, setup_, inputs_, atEnd);
    const Mapping scratch(code.scratchBytes, atEnd);
    const Mapping threadScratch(code.threadScratchBytes, atEnd);
    const auto run = [&](std::int64_t firstStep, std::int64_t endStep) {
      spoil(scratch);
      const Context context{{scratch.data(), firstStep, endStep, runBackwards}, &threadScratch};
      actual.exit = entry(actual.frame.data(), &context.variant);
    };
    errno = 0;
    if (prepared_.stepCount > 0) run(0, prepared_.stepCount / 3);
    run(prepared_.stepCount / 3, prepared_.stepCount);
    actual.error = setup_.fastMath ? 0 : errno;
    const std::string difference =
        actual.differenceFrom(expected, setup_.fastMath ? fastMathTolerance : 0);
    if (!difference.empty())
      return testing::AssertionFailure() << difference << ":\n" << printBody(finished.body);
  }
  return testing::AssertionSuccess();
}

} // namespace loopswap::test
