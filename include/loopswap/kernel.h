/* Marks a function whose loops loopswap should tune:
 *
 *     LOOPSWAP_KERNEL void smooth(int n, const double* in, double* out) { ... }
 *
 * LOOPSWAP_KERNEL_FAST also lets that function's variants reorder floating-point arithmetic.
 * The compiler wrappers define both. This header makes them vanish under any other compiler. */
#ifndef LOOPSWAP_KERNEL_H
#define LOOPSWAP_KERNEL_H

#ifndef LOOPSWAP_KERNEL
#define LOOPSWAP_KERNEL
#endif

#ifndef LOOPSWAP_KERNEL_FAST
#define LOOPSWAP_KERNEL_FAST
#endif

#endif
