#include "passes/cache/analytic/flat_nest.h"

#include <cmath>
#include <limits>

namespace loopswap::model {
namespace {

constexpr ValueRange allValues{std::numeric_limits<double>::lowest(),
                               std::numeric_limits<double>::max()};
/// A remainder runs only for some values of an outer counter: this many are tried at each end.
constexpr int triesAtEachEnd = 4;
/// Each bending counter doubles the work; inner ones beyond this many only stretch the boxes.
constexpr int mostBends = 7;

void appendBoxes(const StatementSite& site, const CounterValues& counters,
                 std::vector<Box>& boxes) {
  for (const MemoryReference& reference : site.references) {
    Box& box = boxes.emplace_back();
    box.pace = reference.pace;
    box.motion = &reference.offset;
    for (std::size_t d = 0; d < reference.rank; ++d) {
      const ValueRange values = reference.subscripts[d].over(counters.ranges);
      box.begin[d] = values.first;
      box.end[d] = values.last + (d + 1 == reference.rank ? reference.bytes : 1);
    }
  }
}

bool sweep(const StatementSite& site, std::size_t depth, ValueRange values, int bendsLeft,
           CounterValues& counters, std::vector<Box>& boxes);

/// From the boxes at the first and last values for which the site runs.
bool sweepBend(const StatementSite& site, std::size_t depth, ValueRange values, int bendsLeft,
               CounterValues& counters, std::vector<Box>& boxes) {
  const auto sweepEnd = [&](double& end, double step) {
    for (int tries = 0; tries < triesAtEachEnd && !values.empty(); ++tries) {
      counters.set(depth, {end, end});
      end += step;
      if (sweep(site, depth + 1, allValues, bendsLeft, counters, boxes)) return true;
    }
    return false;
  };
  const std::size_t start = boxes.size();
  const bool atFirst = sweepEnd(values.first, 1);
  const bool atLast = sweepEnd(values.last, -1);
  if (!atFirst || !atLast) return atFirst || atLast;
  // A wavefront starts and ends in a corner, and crosses all that lies between.
  double middle = std::floor((values.first + values.last) / 2);
  const bool isWavefront = site.peaks[depth] && sweepEnd(middle, 1);
  const std::size_t count = site.references.size();
  for (std::size_t r = 0; r < count; ++r) {
    Box& box = boxes[start + r];
    const Box& atEnd = boxes[start + count + r];
    box = isWavefront ? box.hullWith(atEnd).hullWith(boxes[start + (2 * count) + r])
                      : sweptBox(box, atEnd, site.references[r].rank);
  }
  boxes.resize(start + count);
  return true;
}

bool sweep(const StatementSite& site, std::size_t depth, ValueRange values, int bendsLeft,
           CounterValues& counters, std::vector<Box>& boxes) {
  for (; depth < site.domain.depth(); ++depth, values = allValues) {
    const ValueRange own = site.domain.range(depth, counters.point);
    values = {std::max(values.first, own.first), std::min(values.last, own.last)};
    if (values.empty()) return false;
    if (site.bends[depth] && values.count() > 1 && bendsLeft > 0)
      return sweepBend(site, depth, values, bendsLeft - 1, counters, boxes);
    counters.set(depth, values);
  }
  appendBoxes(site, counters, boxes);
  return true;
}

} // namespace

bool sweepSite(const StatementSite& site, std::size_t depth, ValueRange values,
               CounterValues& counters, std::vector<Box>& boxes) {
  return sweep(site, depth, values, mostBends, counters, boxes);
}

} // namespace loopswap::model
