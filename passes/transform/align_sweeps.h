// Gives the sweeps of a run outer loops that match, so that they can be fused.
#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

/// Call before `delinearize`. A first iteration that stands before its loop goes back into it, as
/// `std::vector` needs for its zeros.
///
///     a[0] = 0; for i in 0 .. 98 { a[i + 1] = 0 }   =>   for i in 0 .. 99 { a[i] = 0 }
///
/// A single loop over an array that a nest walks by rows is cut into those rows.
///
///     for i in 0 .. 3999 { a[i] = 0 }; for j { for k { ... a[100*j + k] ... } }
///     =>  for i.row in 0 .. 39 { for i in 0 .. 99 { a[100*i.row + i] = 0 } }; for j ...
Tree alignSweeps(const Tree& tree);

} // namespace loopswap
