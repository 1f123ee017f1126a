#include "passes/cache/analytic/box.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <tuple>

namespace loopswap::model {
namespace {

/// Boxes beyond this many in one union are taken to overlap no others.
constexpr std::size_t mostBoxes = 64;
/// A row that moves by this little may start at any element, so it is not rounded to its alignment.
constexpr double largestElementBytes = 8;
/// Of two dimensions along which a box moves about as far, rounding must not pick the inner one.
constexpr double tieFactor = 0.999;
constexpr double infinity = std::numeric_limits<double>::infinity();

/// Widened so that its length, in lines, is the mean number of lines that the row touches. The
/// same then holds for any union of rows.
std::pair<double, double> widenedRow(const Box& box, const ArrayLayout& layout,
                                     const LineGrid& grid) {
  const std::size_t d = layout.rank() - 1;
  const double alignment = std::min(grid.alignment, grid.lineBytes);
  double begin = box.begin[d] + layout.base;
  double end = box.end[d] + layout.base;
  if (alignment > largestElementBytes || end - begin < alignment) {
    begin = std::floor(begin / alignment) * alignment;
    end = std::ceil(end / alignment) * alignment;
  }
  return {begin, end + grid.lineBytes - alignment};
}

/// Measures a union one dimension at a time, in slabs within which the same boxes are present.
class UnionMeasure {
public:
  UnionMeasure(std::span<const Box> boxes, const ArrayLayout& layout, const LineGrid& grid)
      : boxes_(boxes), layout_(layout) {
    for (std::size_t i = 0; i < boxes.size(); ++i)
      std::tie(rowBegins_[i], rowEnds_[i]) = widenedRow(boxes[i], layout, grid);
  }

  [[nodiscard]] double bytes(std::uint64_t present, std::size_t d) const {
    const bool innermost = d + 1 == layout_.rank();
    const double stride = layout_.strides[d];
    double total = 0;
    double overhang = 0; // Of the last row so far, into the rows after it.
    for (double at = -infinity; present != 0;) {
      std::uint64_t slab = 0;
      double next = infinity;
      for (std::uint64_t rest = present; rest != 0; rest &= rest - 1) {
        const auto i = static_cast<std::size_t>(std::countr_zero(rest));
        const double begin = innermost ? rowBegins_[i] : boxes_[i].begin[d];
        const double end = innermost ? rowEnds_[i] : boxes_[i].end[d];
        if (end <= at) {
          present &= ~(std::uint64_t{1} << i);
          continue;
        }
        if (begin <= at) slab |= std::uint64_t{1} << i;
        next = std::min(next, begin <= at ? end : begin);
      }
      if (slab == 0) {
        total += std::min(overhang, (next - at) * stride);
        overhang = 0;
      } else {
        const double row = innermost ? 1 : bytes(slab, d + 1);
        total += (next - at) * std::min(row, stride);
        overhang = std::max(row - stride, 0.0);
      }
      at = next;
    }
    return total;
  }

private:
  std::span<const Box> boxes_;
  const ArrayLayout& layout_;
  std::array<double, mostBoxes> rowBegins_; // NOLINT(*-member-init): set as far as they are read
  std::array<double, mostBoxes> rowEnds_;   // NOLINT(*-member-init)
};

bool unionIsBox(const Box& a, const Box& b) {
  int differing = 0;
  for (std::size_t d = 0; d < maxRank; ++d) {
    if (a.begin[d] > b.end[d] || b.begin[d] > a.end[d]) return false;
    differing += a.begin[d] != b.begin[d] || a.end[d] != b.end[d] ? 1 : 0;
  }
  return differing <= 1 || a.contains(b) || b.contains(a);
}

} // namespace

bool Box::contains(const Box& other) const {
  for (std::size_t d = 0; d < maxRank; ++d)
    if (other.begin[d] < begin[d] || other.end[d] > end[d]) return false;
  return true;
}

Box Box::hullWith(const Box& other) const {
  Box hull{.shearAlong = shearAlong};
  if (pace == other.pace) std::tie(hull.pace, hull.motion) = std::pair(pace, motion);
  if (shearAlong == other.shearAlong && shear == other.shear) hull.shear = shear;
  for (std::size_t d = 0; d < maxRank; ++d) {
    hull.begin[d] = std::min(begin[d], other.begin[d]);
    hull.end[d] = std::max(end[d], other.end[d]);
  }
  return hull;
}

Box sweptBox(const Box& from, const Box& to, std::size_t rank) {
  Box swept = from.hullWith(to);
  if (from.contains(to) || to.contains(from)) return swept;
  // It fills the hull along the dimension in which it moves most. Across, it is as wide as on
  // average, and wider only as far as the two ends overlap.
  std::size_t along = 0;
  double overlap = infinity;
  for (std::size_t d = 0; d < rank; ++d) {
    const double share = std::max(from.extent(d), to.extent(d)) / swept.extent(d);
    if (share < overlap * tieFactor) std::tie(along, overlap) = std::pair(d, share);
  }
  for (std::size_t d = 0; d < rank; ++d) {
    if (d == along) continue;
    swept.begin[d] = std::lerp((from.begin[d] + to.begin[d]) / 2, swept.begin[d], overlap);
    swept.end[d] = std::lerp((from.end[d] + to.end[d]) / 2, swept.end[d], overlap);
  }
  const std::size_t last = rank - 1;
  if (const double rows = to.begin[along] - from.begin[along];
      along != last && rows != 0 && from.extent(last) == to.extent(last) && swept.shear == 0) {
    swept.shear = (to.begin[last] - from.begin[last]) / rows;
    swept.shearAlong = along;
  }
  return swept;
}

void addBox(std::vector<Box>& boxes, const Box& box) {
  for (Box& old : boxes) {
    if (!unionIsBox(old, box)) continue;
    old = old.hullWith(box);
    return;
  }
  boxes.push_back(box);
}

double rowBytesOf(const Box& box, const ArrayLayout& layout, const LineGrid& grid) {
  const auto [begin, end] = widenedRow(box, layout, grid);
  return end - begin;
}

double linesOf(std::span<const Box> boxes, const ArrayLayout& layout, const LineGrid& grid) {
  if (boxes.size() == 1) {
    double bytes = rowBytesOf(boxes[0], layout, grid);
    for (std::size_t d = layout.rank() - 1; d-- > 0;)
      bytes += (boxes[0].extent(d) - 1) * std::min(bytes, layout.strides[d]);
    return bytes / grid.lineBytes;
  }
  double bytes = 0;
  while (!boxes.empty()) {
    const std::size_t count = std::min(boxes.size(), mostBoxes);
    bytes += UnionMeasure(boxes.first(count), layout, grid)
                 .bytes(~std::uint64_t{0} >> (mostBoxes - count), 0);
    boxes = boxes.subspan(count);
  }
  return bytes / grid.lineBytes;
}

} // namespace loopswap::model
