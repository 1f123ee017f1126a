// A tree reduced to its addresses, and to the arithmetic on data that they need.
#pragma once

#include "passes/cache/simulator/simulate_misses.h"

#include <span>

namespace loopswap::model {

/// Numbers a counter or a computed value.
using Slot = std::uint32_t;

/// Of slots' values; it wraps.
struct Sum {
  struct Term {
    Slot slot = 0;
    std::uint64_t factor = 0;
  };
  std::uint64_t constant = 0;
  std::vector<Term> terms;
};

/// factor * counter + rest >= 0, where a condition has the factor 0.
struct Bound {
  std::int64_t factor = 0;
  Sum rest;
};

struct Action {
  enum class Kind : std::uint8_t {
    Touch,      ///< A value of `type` at the address `sum` goes through the caches, for `array`.
    Assign,     ///< slot = sum, wrapped to `type`
    Read,       ///< slot = the value at the offset `sum` of `memory`
    ReadSigned, ///< The same, sign-extended.
    Write,      ///< The reverse.
    Compute,    ///< slot = `operation` on `operands`
    If,         ///< Runs `body` if `bounds` hold.
    For,        ///< Runs `body` with `slot` at each value within `bounds`.
    While,      ///< Counts in `slot`, and repeats `body` until `sum` is 0.
  };
  Kind kind = Kind::Touch;
  Type type = Type::I64;
  std::uint8_t bytes = 0; ///< Of `type`.
  Slot slot = 0;
  Sum sum;
  std::size_t memory = 0;
  const ExprNode* operation = nullptr;
  std::vector<Slot> operands;
  std::vector<Bound> bounds;
  std::vector<Action> body;
  /// Of a loop: roughly which shares of one iteration of the loop around it lie before and in it.
  double before = 0;
  double share = 0;
  std::size_t array = 0; ///< A place in `DataProgram::arrays`.
};

struct DataProgram {
  std::vector<Action> actions;
  std::size_t slots = 0;
  /// The copies, and the variables and scratch arrays that steer.
  std::vector<std::vector<std::uint8_t>> memories;
  std::vector<SimulatedArray> arrays; ///< With no misses yet.
};

/// It refers to the tree's expressions. An array of which there is no copy gets an empty memory.
DataProgram dataProgram(const Tree& tree, std::span<const protocol::Word> inputs,
                        std::span<const protocol::DataCopy> copies);

} // namespace loopswap::model
