// Parts of arrays, and the cache lines that they cover.
#pragma once

#include "passes/cache/linear.h"

#include <array>
#include <cstddef>
#include <span>
#include <vector>

namespace loopswap::model {

inline constexpr std::size_t maxRank = 5;

/// An array seen as nested rows.
struct ArrayLayout {
  /// In bytes, largest first; the last is 1.
  std::vector<double> strides;
  /// Its address, or as far as that is known its remainder by every size of line and way.
  double base = 0;
  bool baseKnown = false;
  [[nodiscard]] std::size_t rank() const { return strides.size(); }
};

/// [begin, end) in each dimension of a layout. A box that stands for a triangle has the same
/// volume, and may end at a fraction.
struct Box {
  std::array<double, maxRank> begin{};
  std::array<double, maxRank> end{};
  /// Equal for boxes that move through memory at the same rate; 0 for a mixture.
  double pace = 0;
  /// The offset of a reference that moves as it does; null for a mixture.
  const Linear* motion = nullptr;
  /// If it stands for a diagonal: by how many bytes each row along `shearAlong` is shifted.
  double shear = 0;
  std::size_t shearAlong = 0;

  [[nodiscard]] double extent(std::size_t d) const { return end[d] - begin[d]; }
  [[nodiscard]] bool contains(const Box& other) const;
  [[nodiscard]] Box hullWith(const Box& other) const;
};

/// What a box covers on its way from `from` to `to`, changing evenly.
Box sweptBox(const Box& from, const Box& to, std::size_t rank);

/// Adds a box, joining it with another where their union is a box too.
void addBox(std::vector<Box>& boxes, const Box& box);

/// How boxes lie on lines: they are moved by multiples of `alignment`, a power of two, and the
/// count is the mean over those positions.
struct LineGrid {
  double lineBytes = 0;
  double alignment = 0;
};

/// The distinct lines of a union of boxes.
double linesOf(std::span<const Box> boxes, const ArrayLayout& layout, const LineGrid& grid);

/// The bytes in the lines of one row of a box.
double rowBytesOf(const Box& box, const ArrayLayout& layout, const LineGrid& grid);

} // namespace loopswap::model
