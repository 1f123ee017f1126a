// Checks a guard against the inputs of one call. A guard is data from the worker that states what a
// variant assumes, such as which ranges of memory stay apart. Dispatch, the offline tuner and
// builds with exported winners all decide with this code whether a variant may run. The checks run
// on the application's threads, so they never lock or allocate, and an overflow counts as a
// failure.
#pragma once

#include "runtime/guard/inspect_indices.h"

namespace loopswap::dispatch {

/// The addresses [begin, end).
struct Extent {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  [[nodiscard]] bool empty() const { return begin >= end; }
  [[nodiscard]] std::uint64_t bytes() const { return end - begin; }
};

/// Finds the addresses of a range in one call. False on overflow.
bool locate(const protocol::ByteRange& range, const protocol::Word* frame, Extent& extent) noexcept;

/// The same for a range that may use `findings`.
bool locate(const protocol::ByteRange& range, const protocol::Word* frame, const Findings* findings,
            Extent& extent) noexcept;

/// Checks all of the guard but its rows and inspections. It reads nothing but the frame, and never
/// calls malloc.
bool checkGuard(const protocol::Guard& guard, const protocol::Word* frame) noexcept;
/// Checks the rest, for a frame that passed `checkGuard`. It reads tables of row pointers and of
/// subscripts.
bool checkRows(const protocol::Guard& guard, const protocol::Word* frame) noexcept;
/// Roughly what it costs to call the runtime, and from there a variant that has been found.
constexpr double variantCallNs = 30;
/// Roughly how long it takes to get from the host to a variant: to fill a frame of `inputCount`
/// inputs, find its shape, and check its guard.
double basicDispatchCostNs(const protocol::Guard& guard, std::size_t inputCount);
/// The same, with `checkRows`.
double dispatchCostNs(const protocol::Guard& guard, const protocol::Word* frame,
                      std::size_t inputCount);

/// Whether the guard names only inputs that exist.
bool fitsFrame(const protocol::Guard& guard, std::uint32_t inputCount);

} // namespace loopswap::dispatch
