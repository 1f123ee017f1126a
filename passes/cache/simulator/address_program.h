// A tree reduced to the addresses that its compiled code touches, in order.
#pragma once

#include "passes/cache/domain.h"
#include "passes/cache/simulator/simulate_misses.h"

namespace loopswap::model {

/// One load or store. A contiguous vector is one.
struct Stream {
  Linear address;
  std::uint32_t bytes = 0;
  std::size_t array = 0; ///< Its place in `AddressProgram::arrays`.
};

/// A loop, a guard, or a block of accesses. Lane loops are expanded.
struct AddressStep {
  enum class Kind : std::uint8_t { Loop, Guard, Block };
  Kind kind = Kind::Block;
  /// A loop's bounds or a guard's conditions.
  std::vector<Linear> constraints;
  std::vector<AddressStep> children;
  /// Its blocks in `AddressProgram::blocks`.
  std::size_t firstBlock = 0;
  std::size_t endBlock = 0;
};

struct AccessBlock {
  Domain domain;
  std::vector<ValueRange> hulls;
  /// Each address once, as after common subexpression elimination.
  std::vector<Stream> streams;
  std::size_t guessedStreams = 0;
};

struct AddressProgram {
  std::vector<AddressStep> steps;
  std::vector<AccessBlock> blocks;
  std::size_t depth = 0;
  std::vector<SimulatedArray> arrays; ///< With no misses yet.
};

/// By array. Those whose addresses `inputs` do not give are put far from the others.
std::map<std::string_view, double> baseAddresses(const Tree& tree,
                                                 std::span<const protocol::Word> inputs);

AddressProgram addressProgram(const Tree& tree, std::span<const protocol::Word> inputs);

} // namespace loopswap::model
