#pragma once

#include "passes/raise/forms.h"

namespace loopswap::raising {

/// One of the ways in which an address is affine.
struct AddressCase {
  Constraints conditions;
  /// Conditions on data, and the values they have.
  std::vector<std::pair<const llvm::Value*, bool>> choices;
  Affine offset;
};

/// Splits a clamped, periodic or upwind address into a few exclusive cases with no symbols, which
/// together cover it. Gives none if there are no such cases.
std::vector<AddressCase> splitAddress(AffineForms& forms, const llvm::Value* address);

} // namespace loopswap::raising
