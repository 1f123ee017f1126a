#pragma once

#include "passes/tree/expr.h"

#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace loopswap {

/// What a scheduling model says of the instruction that computes `op` on one register.
struct InstructionTiming {
  Op op = Op::FAdd;
  Type type = Type::F64;
  std::int64_t registerBytes = 0;
  /// The cycles until its result can be used.
  double latency = 0;
  /// The cycles from its start until another that does not depend on it can start.
  double reciprocalThroughput = 0;
};

/// All that planning and lowering know of a CPU.
struct Target {
  /// Wider vectors have fewer units, dearer shuffles and no faster divider, and cross a cache line
  /// unless they are aligned.
  static constexpr std::int64_t widestPlainBytes = 32;

  std::string cpu;
  std::string features;
  /// The sizes of its vector registers, widest first.
  std::vector<std::int64_t> vectorBytes{16};
  std::int64_t vectorRegisters = 16;
  /// A store to some lanes costs about as much as one to all.
  bool cheapMasks = false;
  /// The libm functions that have vector forms, and the letter in those forms' names for each of
  /// `vectorBytes`.
  std::set<std::string, std::less<>> vectorMath;
  std::string vectorMathLetters;
  /// Empty if LLVM has no usable scheduling model of the CPU.
  std::vector<InstructionTiming> timings;
};

} // namespace loopswap
