#include "tests/support/workbench.h"

#include "passes/lower/lower.h"
#include "passes/tree/error.h"
#include "passes/tree/parse.h"
#include "passes/tree/print.h"
#include "passes/tree/verify.h"
#include "tools/opt/compare_values.h"

#include <sstream>

namespace loopswap::test {
namespace {

/// With each run of white space as one space.
std::string oneLine(const std::string& text) {
  std::istringstream words(text);
  std::string line;
  for (std::string word; words >> word;) line += (line.empty() ? "" : " ") + word;
  return line;
}

} // namespace

Workbench::Workbench(const std::string& treeText, Setup setup)
    : setup_(std::move(setup)), raised_(parseTree(treeText)),
      inputs_(opt::typicalInputs(raised_, setup_)) {
  verifyTree(raised_);
  prepared_ = prepare(raised_, inputs_, setup_.fastMath);
}

Tree Workbench::apply(const std::string& schedule) const {
  return applySchedule(prepared_, parseSchedule(schedule));
}

std::string Workbench::loops(const std::string& schedule) const {
  const Tree finished = apply(schedule);
  EXPECT_TRUE(runsAlike(finished)) << schedule;
  return oneLine(printBody(finished.body));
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
  const std::string difference =
      opt::compareWithVariant({raised_, prepared_.guard, setup_, inputs_},
                              lower(finished, hostTarget()), prepared_.stepCount);
  if (difference.empty()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << difference << ":\n" << printBody(finished.body);
}

} // namespace loopswap::test
