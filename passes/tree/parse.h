// Trees from text. Line breaks and semicolons mean nothing.
//
//   inputs 4                                    // by default, one more than the highest in use
//   param n input 3 typical 100
//   assume n >= 1 && n <= 4096
//   array a f64 memory input 0 strides [800, 8] // or rows; strides are in bytes
//   array b f64 memory input 1                  // by default, one subscript that counts elements
//   array out i32 outputs strides [1]           // or anywhere
//   array p f64 anywhere spares_cells           // no store to it reaches a watched cell
//   array leave i1 side_exit                    // `leave = true` ends the call
//   array sum f64 local                         // by default, a stride of 0 for each subscript
//   array pack f64 scratch strides [8] bytes 512 per_thread   // or register
//   distinct a b
//   watch input 2 bytes 4 unwritten
//   check { ... }                               // a whole tree, with its own declarations
//   for i in max(0, ceil(n, 2)) .. min(99, floor(n + 7, 4)) { // or unrolled, vector, parallel
//     if (i >= 1 && 2*i < n) { prefetch b[i + 8] }            // with braces, a guard
//     $1 = a[i][0] - 1.5                                      // shared within the next statement
//     if (b[i] > 0.0) sum[i] = fma($1, $1, sum[i])            // without, a predicate
//     let m = length[i] { ... }
//     do k { ... } while more[i][k]
//   }
//   exit 2
//
// Operators are C's, and signed. `~` after an operator or a function's name means relaxed.
//   3, 3L, 3i8, 1.5, 1.5f, true, bits<f64>(0x7ff8000000000000)   a plain number takes the type of
//                                                                its neighbour or its target
//   input<f64>(2)            a frame word
//   i, i32(2*i + 1)          an index; a bare counter is an i64
//   a<f32>[i], a[i @ bytes]  an access of another type; one with an indirect offset
//   min, max, umin, umax, udiv, urem, lshr, ult, ule, fma, sqrt, fcmp.7(x, y), c ? x : y
//   sext<i64>(x), zext, narrow, fpext, fptrunc, sitofp, uitofp, fptosi, fptoui, bitcast
//   llvm.fabs(x), pow(x, y), pow.errno(x, y), libm.sqrt(x)
// A statement may end in @id(3), @instance(i, 4*t + j), @line(12) and @nontemporal; by default its
// id is its position and its instance the counters around it. A loop's head may end in @line(12)
// and @grain(8).
#pragma once

#include "passes/tree/tree.h"

namespace loopswap {

/// Throws a BadInput error that starts with "line:column: ". The tree is not verified.
Tree parseTree(std::string_view text);

} // namespace loopswap
