// The transformations that change where data is kept. They come after the legality check, and each
// proves its own preconditions.
#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

/// Gives each Local the fewest cells that the new order needs: a Register if one iteration and its
/// lanes are all that use a value, and otherwise Scratch. This is scalar expansion.
///
///     for j { s[i][j] = 0 }; for k { for j { s[i][j] += .. } }   =>   s[j], in Scratch
///
/// A local array is contracted in the same way, where that saves half of it. If a loop carries its
/// rows for a few iterations, they share a rolling window.
///
///     for i { for j { t[i][j] = .. }; for j { ..t[i - 1][j] } }   =>   t[i & 1][j], in Scratch
Tree assignStorage(const Tree& tree);

/// At the start of each iteration of `loop`, or of the region if that is empty, copies what will be
/// read of `array` into Scratch, in the order of reading. It takes the reads that differ between
/// `lanes` (any vector's if empty), are repeated, and are not overwritten meanwhile.
///
///     for j { for i { for k { vector v { ..b[k][4*j + v] } } } }
///     =>  for j { for k { vector v { p[k][v] = b[k][4*j + v] } }; for i { for k { ..p[k][v] } } }
Tree pack(const Tree& tree, const std::string& array, const std::string& loop,
          const std::string& lanes);

/// Keeps in Registers the cells that a loop uses over and over, a reduction's partial results, and
/// blocks that lanes would otherwise gather or scatter one element at a time.
///
///     for k { c[i] += .. }   =>   r = c[i]; for k { r += .. }; c[i] = r
Tree promote(const Tree& tree);

/// Where each lane uses adjacent cells of its own, as in an array of structs, moves them between
/// memory and Registers together. Lowering makes short vectors and a transposition of each copy.
///
///     vector v { ..p[v][0] + p[v][1] }
///     =>  unrolled u { vector v { f[u][v] = p[v][u] } }; vector v { ..f[0][v] + f[1][v] }
Tree transposeRecords(const Tree& tree);

/// In each iteration of `loop`, asks for what it will use of `array` `distance` iterations later.
///
///     for k { ..b[k][0] }   =>   for k { prefetch b[k + 8][0]; ..b[k][0] }
Tree prefetch(const Tree& tree, const std::string& array, const std::string& loop,
              std::int64_t distance);

/// Makes the vector stores to `array` bypass the caches.
Tree stream(const Tree& tree, const std::string& array);

} // namespace loopswap
