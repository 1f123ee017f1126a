#include "runtime/guard/inspect_indices.h"

#include <algorithm>
#include <cstring>
#include <limits>

namespace loopswap::dispatch {
namespace {

using namespace protocol;

struct Hull {
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  std::int64_t greatest = std::numeric_limits<std::int64_t>::min();
};

bool addProduct(std::int64_t& sum, std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  return !__builtin_mul_overflow(a, b, &product) && !__builtin_add_overflow(sum, product, &sum);
}

template <typename Integer> Integer readAt(Word address) {
  Integer value = 0;
  std::memcpy(&value, reinterpret_cast<const void*>(address), sizeof value);
  return value;
}

/// Calls `use` with a zero of the column's type.
template <typename Use> auto withTypeOf(const IndexColumn& column, const Use& use) {
  switch (column.bytes) {
  case 1: return column.isUnsigned ? use(std::uint8_t{}) : use(std::int8_t{});
  case 2: return column.isUnsigned ? use(std::uint16_t{}) : use(std::int16_t{});
  case 4: return column.isUnsigned ? use(std::uint32_t{}) : use(std::int32_t{});
  default: return use(std::int64_t{});
  }
}

template <typename Integer>
[[gnu::always_inline]] inline Hull scan(Word address, Word stride, std::int64_t steps) {
  Integer least = std::numeric_limits<Integer>::max();
  Integer greatest = std::numeric_limits<Integer>::min();
  for (std::int64_t step = 0; step < steps; ++step) {
    const auto value = readAt<Integer>(address + (step * stride));
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }
  return {least, greatest};
}

#ifdef __x86_64__
/// The baseline instruction set has no vector minimum of 32 or 64 bits.
template <typename Integer>
[[gnu::target("avx2")]] Hull scanWide(Word address, std::int64_t steps) {
  return scan<Integer>(address, sizeof(Integer), steps);
}
#endif

template <typename Integer> Hull scanColumn(Word address, Word stride, std::int64_t steps) {
  if (stride != sizeof(Integer)) return scan<Integer>(address, stride, steps);
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return scanWide<Integer>(address, steps);
#endif
  return scan<Integer>(address, sizeof(Integer), steps);
}

/// Each step's interval is just the one integer read there.
bool isPlainScan(const Inspection& inspection) {
  const auto isZero = [](const InputSum& sum) { return sum.constant == 0 && sum.terms.empty(); };
  return inspection.columns.size() == 1 && inspection.columns[0].inLow == 1 &&
         inspection.columns[0].inHigh == 1 && isZero(inspection.low) && isZero(inspection.high) &&
         inspection.lowPerStep == 0 && inspection.highPerStep == 0;
}

using Starts = std::array<Word, maxIndexColumns>;

bool scanIntervals(const Inspection& inspection, const Starts& starts, std::int64_t steps,
                   Hull constants, Hull& hull) {
  for (std::int64_t step = 0; step < steps; ++step) {
    auto [low, high] = constants;
    if (!addProduct(low, inspection.lowPerStep, step) ||
        !addProduct(high, inspection.highPerStep, step))
      return false;
    for (std::size_t c = 0; c < inspection.columns.size(); ++c) {
      const IndexColumn& column = inspection.columns[c];
      const Word address = starts[c] + (step * static_cast<Word>(column.stride));
      const std::int64_t value = withTypeOf(
          column, [&](auto zero) -> std::int64_t { return readAt<decltype(zero)>(address); });
      if (!addProduct(low, column.inLow, value) || !addProduct(high, column.inHigh, value))
        return false;
    }
    if (low <= high) hull = {std::min(hull.least, low), std::max(hull.greatest, high)};
  }
  return true;
}

bool inspect(const Inspection& inspection, const Word* frame, const Findings& findings,
             Hull& hull) {
  std::int64_t steps = 0;
  Hull constants;
  if (!evaluate(inspection.steps, frame, &findings, steps) ||
      !evaluate(inspection.low, frame, &findings, constants.least) ||
      !evaluate(inspection.high, frame, &findings, constants.greatest))
    return false;
  Starts starts{};
  for (std::size_t c = 0; c < inspection.columns.size(); ++c) {
    std::int64_t offset = 0;
    if (!evaluate(inspection.columns[c].offset, frame, &findings, offset)) return false;
    starts[c] = frame[inspection.columns[c].base] + offset;
  }
  if (!isPlainScan(inspection)) return scanIntervals(inspection, starts, steps, constants, hull);
  const IndexColumn& column = inspection.columns[0];
  hull = withTypeOf(column, [&](auto zero) {
    return scanColumn<decltype(zero)>(starts[0], column.stride, steps);
  });
  return true;
}

/// Checks the conditions that need no more than the first `known` findings.
bool conditionsHold(const Guard& guard, const Word* frame, const Findings& findings,
                    std::size_t known) {
  return std::ranges::all_of(guard.inspectedNonNegative, [&](const InputSum& sum) {
    const auto isUnknown = [&](const InputTerm& t) { return t.input >= firstFinding + known; };
    std::int64_t value = 0;
    return std::ranges::any_of(sum.terms, isUnknown) ||
           (evaluate(sum, frame, &findings, value) && value >= 0);
  });
}

} // namespace

bool evaluate(const InputSum& sum, const Word* frame, const Findings* findings,
              std::int64_t& value) noexcept {
  value = sum.constant;
  for (const InputTerm& term : sum.terms) {
    const bool found = term.input >= firstFinding;
    if (found && findings == nullptr) return false;
    const std::int64_t word = found ? (*findings)[term.input - firstFinding]
                                    : static_cast<std::int64_t>(frame[term.input]);
    if (!addProduct(value, term.factor, word)) return false;
  }
  return true;
}

bool inspectIndices(const Guard& guard, const Word* frame, Findings& findings) noexcept {
  std::size_t next = 0;
  for (const Inspection& inspection : guard.inspections) {
    Hull hull;
    // Where an inspection reads may rest on what was supposed of earlier findings.
    if ((!inspection.steps.terms.empty() && !conditionsHold(guard, frame, findings, next)) ||
        !inspect(inspection, frame, findings, hull))
      return false;
    if (hull.least > hull.greatest) hull = {0, -1};
    findings[next++] = hull.least;
    findings[next++] = hull.greatest;
  }
  return conditionsHold(guard, frame, findings, next);
}

double inspectionCostNs(const Guard& guard, const Word* frame) {
  // An inspection that follows another's intervals is taken to find this many steps in each.
  constexpr double guessedIntervalLength = 16;
  double ns = 0;
  double steps = 0;
  for (const Inspection& inspection : guard.inspections) {
    std::int64_t known = 0;
    steps = evaluate(inspection.steps, frame, nullptr, known)
                ? static_cast<double>(std::max<std::int64_t>(known, 0))
                : steps * guessedIntervalLength;
    double nsPerStep = 4;
    if (isPlainScan(inspection))
      nsPerStep = inspection.columns[0].stride == inspection.columns[0].bytes ? 0.1 : 0.6;
    ns += 20 + (steps * nsPerStep);
  }
  return ns;
}

} // namespace loopswap::dispatch
