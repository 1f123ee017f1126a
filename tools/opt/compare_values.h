// Runs machine code and the interpreter on the same data, and compares what they leave.
#pragma once

#include "passes/lower/lower.h"
#include "tools/opt/synthetic_call.h"

#include <span>

namespace loopswap::opt {

/// A call of a tree as it was raised or written. Interpreting it gives the expected results.
struct ReferenceCall {
  const Tree& tree;
  const protocol::Guard& guard;
  const CallSetup& setup;
  std::span<const std::uint64_t> inputs;
};

// These return the first byte, errno or exit number that differs, or an empty string. They run
// twice, with the arrays against either of their guard pages. In fast mode, reals need only be
// close and errno is ignored.

/// `object` is for this machine. A time loop of `stepCount` steps is run in two parts.
std::string compareWithVariant(const ReferenceCall& call, const LoweredCode& object,
                               std::int64_t stepCount);

/// `bitcode` is the region that the tree was raised from.
std::string compareWithRegion(const ReferenceCall& call, std::span<const std::uint8_t> bitcode);

} // namespace loopswap::opt
