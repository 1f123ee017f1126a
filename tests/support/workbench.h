// Runs trees on the same data in different ways, so that the results can be compared.
#pragma once

#include "passes/pipeline.h"
#include "tests/support/call.h"

#include <gtest/gtest.h>

namespace loopswap::test {

/// A tree from text, prepared for a call.
class Workbench {
public:
  explicit Workbench(const std::string& treeText, Setup setup = {});

  [[nodiscard]] const PreparedTree& prepared() const { return prepared_; }
  /// Checked, and ready to lower.
  [[nodiscard]] Tree apply(const std::string& schedule) const;
  /// The loops after the schedule, on one line. Expects them to run alike.
  [[nodiscard]] std::string loops(const std::string& schedule) const;
  /// The message with which the schedule is refused; empty if it is not.
  [[nodiscard]] std::string refusal(const std::string& schedule) const;

  /// Whether the machine code for `finished` leaves the bytes, errno and exit number that
  /// interpreting the original tree does, with the arrays against either of their guard pages.
  [[nodiscard]] testing::AssertionResult runsAlike(const Tree& finished) const;

private:
  Setup setup_;
  Tree raised_;
  std::vector<std::uint64_t> inputs_;
  PreparedTree prepared_;
};

} // namespace loopswap::test
