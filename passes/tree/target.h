#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace loopswap {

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
};

} // namespace loopswap
