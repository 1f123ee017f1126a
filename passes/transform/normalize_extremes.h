// Gives the minima and maxima of innermost loops the form of one statement that reads only its own
// cell and its keys (passes/tree/running_extreme.h), which can run in vector lanes.
#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

/// Several updates of one cell become one. The keys are still computed where they were.
///
///     x = min(x, a[i]); if (c) x = min(x, b[i])
///     =>  k = a[i]; if (c) l = b[i]; x = c ? min(min(x, k), l) : min(x, k)
///
/// A masked `maxval` has a flag for its first key. A mark in the cell itself takes that flag's
/// place.
///
///     for i { if (c) x = beats(a[i], x) | first ? a[i] : x; if (c) first = false }
///     =>  old = x; if (first) x = unset
///         for i { if (c) x = beats(a[i], x) | x is unset ? a[i] : x; if (c) first = false }
///         if (first) x = old
///
/// A `maxval` that starts at its first key starts at a NaN instead, which that key replaces. The
/// loop can then be fused with one that computes the keys.
///
///     x = a[0]; for i { if (beats(a[i], x)) x = a[i] }   =>   x = NaN; for i { ... }
Tree normalizeExtremes(const Tree& tree);

} // namespace loopswap
