// Addresses that are not affine, as affine forms of symbols about which something is known.
#pragma once

#include "passes/analysis/inequalities.h"
#include "passes/analysis/references.h"

namespace loopswap {

/// A local with one cell for each iteration of the loops around its scope.
inline bool isScalarVariable(const Array& array) {
  return array.storage == Storage::Local && (array.strides.empty() || array.strides.back() == 0);
}

inline bool isLocalArray(const Array& array) {
  return array.storage == Storage::Local && !isScalarVariable(array);
}

/// A symbol that stands for an integer in the application's memory.
struct TableRead {
  std::string symbol;
  Reference load;
  bool isUnsigned = false;
};

/// The forms are right only if `goal >= 0` wherever `context` holds.
struct Supposition {
  Affine goal;
  Constraints context;
};

struct IndexForm {
  /// In bytes from the array's base, over counters, parameters and symbols.
  Affine offset;
  /// The reference's domain, and what the counters of its Lets are equal to.
  Constraints domain;
  /// What follows for the symbols from their types and operations.
  Constraints facts;
  /// Every symbol, and the counters around the reference.
  std::vector<std::string> variables;
  std::vector<TableRead> reads;
  std::vector<Supposition> suppositions;
  /// There is no symbol but those of `reads`.
  bool exact = true;
};

/// Where arithmetic cannot be shown not to wrap, that is supposed if `supposes`; otherwise its
/// result is one more symbol.
IndexForm indexFormOf(const Reference& reference, const References& references, const Tree& tree,
                      bool supposes);

} // namespace loopswap
