#include "passes/cache/analytic/access_history.h"

#include <algorithm>
#include <cmath>

namespace loopswap::model {
namespace {

/// The older part of a window gives the shape of its data only if it has this many times the lines
/// of the newer part.
constexpr double olderShapeFactor = 1.5;
/// Parts whose lines differ by less than this share count as alike. Their mean would crowd slightly
/// more lines into the sets of one of them.
constexpr double alikeTolerance = 0.12;
/// Most loops have few children, so this saves the reallocations.
constexpr std::size_t usualCovers = 4;

} // namespace

void AccessHistory::restart(std::span<const double> alignments, std::size_t depth) {
  depth_ = depth;
  alignments_ = alignments;
  for (std::vector<Touch>& touches : arrays_) touches.clear();
}

void AccessHistory::forgetFrom(std::size_t step) {
  for (std::vector<Touch>& touches : arrays_) {
    while (!touches.empty() && touches.back().step >= step) touches.pop_back();
    for (std::size_t t = 0; t < touches.size(); ++t)
      touches[t].covers.resize(std::min(touches[t].covers.size(), touches.size() - t));
  }
}

void AccessHistory::add(std::size_t step, std::size_t array, const Box& box, Crossing crossing) {
  std::vector<Touch>& touches = arrays_[array];
  if (touches.empty() || touches.back().step != step) {
    touches.push_back({.step = step});
    touches.back().covers.reserve(usualCovers);
    touches.back().covers.emplace_back();
  }
  addBox(touches.back().covers[0].boxes, box);
  touches.back().upwards |= crossing.direction > 0;
  touches.back().downwards |= crossing.direction < 0;
  touches.back().repeats &= crossing.repeats;
}

bool AccessHistory::turnsBack(std::size_t array, Window window) const {
  if (window.oldest != window.newest + 1) return false;
  const auto newer = std::ranges::lower_bound(arrays_[array], window.newest, {}, &Touch::step);
  const auto older = newer + 1;
  return newer->upwards != newer->downwards && newer->upwards == older->downwards &&
         newer->downwards == older->upwards;
}

bool AccessHistory::repeats(std::size_t array, Window window) const {
  const auto repeatsIn = [&](std::size_t step) {
    const auto touch = std::ranges::lower_bound(arrays_[array], step, {}, &Touch::step);
    return touch != arrays_[array].end() && touch->step == step && touch->repeats;
  };
  return window.oldest == window.newest + 1 && repeatsIn(window.newest) && repeatsIn(window.oldest);
}

bool AccessHistory::touches(std::size_t array, std::size_t step) const {
  return std::ranges::binary_search(arrays_[array], step, {}, &Touch::step);
}

LineGrid AccessHistory::gridOf(std::size_t array, std::size_t level) const {
  return {static_cast<double>(levels_[level].lineBytes), alignments_[array]};
}

void AccessHistory::measure(std::size_t array, Cover& cover) const {
  for (std::size_t level = 0; level < levels_.size(); ++level) {
    const bool asBefore = level > 0 && levels_[level].lineBytes == levels_[level - 1].lineBytes;
    cover.lines[level] = asBefore ? cover.lines[level - 1]
                                  : linesOf(cover.boxes, layouts_[array], gridOf(array, level));
  }
  cover.measured = true;
}

AccessHistory::Cover& AccessHistory::coverOf(std::size_t array, Window window) {
  std::vector<Touch>& touches = arrays_[array];
  const auto first = std::ranges::lower_bound(touches, window.newest, {}, &Touch::step);
  const auto count = std::ranges::upper_bound(touches, window.oldest, {}, &Touch::step) - first;
  if (count <= 0) return nothing_;
  std::vector<Cover>& covers = first->covers;
  while (std::ssize(covers) < count) {
    Cover wider{.boxes = covers.back().boxes};
    for (const Box& box : first[std::ssize(covers)].covers[0].boxes) addBox(wider.boxes, box);
    covers.push_back(std::move(wider));
  }
  Cover& cover = covers[static_cast<std::size_t>(count - 1)];
  if (!cover.measured) measure(array, cover);
  return cover;
}

PerLevel AccessHistory::newLines(std::size_t array, Window window) {
  PerLevel lines = coverOf(array, window).lines;
  const PerLevel& older = coverOf(array, {window.newest + 1, window.oldest}).lines;
  for (std::size_t level = 0; level < levels_.size(); ++level)
    lines[level] = std::max(0.0, lines[level] - older[level]);
  return lines;
}

void AccessHistory::footprintsBetween(Window window, std::size_t level,
                                      std::vector<SetFootprint>& footprints) {
  // Part of each end step lies between the uses: take the mean of leaving out one or the other.
  const std::size_t trim = window.oldest > window.newest ? 1 : 0;
  const Window newer{window.newest, window.oldest - trim};
  const Window older{window.newest + trim, window.oldest};
  footprints.clear();
  for (std::size_t array = 0; array < arrays_.size(); ++array) {
    if (arrays_[array].empty()) continue;
    const double newerLines = coverOf(array, newer).lines[level];
    const double olderLines = coverOf(array, older).lines[level];
    if (newerLines + olderLines <= 0) continue;
    Cover& shape = coverOf(array, olderLines > olderShapeFactor * newerLines ? older : newer);
    const ArrayLayout& layout = layouts_[array];
    if (shape.clusters.empty()) shape.clusters = clustersOf(shape.boxes, layout.rank());
    const std::size_t start = footprints.size();
    double hullLines = 0;
    for (const Box& cluster : shape.clusters) {
      SetFootprint& footprint = footprints.emplace_back(
          placeInSets(cluster, layout, gridOf(array, level), levels_[level]));
      footprint.array = array;
      footprint.depth = depth_;
      footprint.lines = linesOf({&cluster, 1}, layout, gridOf(array, level));
      hullLines += footprint.lines;
    }
    const bool alike = std::abs(newerLines - olderLines) < alikeTolerance * newerLines;
    const double lines = alike ? newerLines : (newerLines + olderLines) / 2;
    for (SetFootprint& footprint : std::span(footprints).subspan(start))
      footprint.lines *= lines / hullLines;
  }
}

} // namespace loopswap::model
