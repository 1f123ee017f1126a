// How far the search trusts the model.
#pragma once

namespace loopswap::ranking {

/// The model is not trusted to tell apart what it puts within this factor of the best: for starts,
/// which differ in every way, and for neighbours, which differ in one.
inline constexpr double plausibleStart = 2.5;
inline constexpr double plausibleNeighbour = 1.35;
/// A price must fall to this share for the model alone to prefer one neighbour to another.
inline constexpr double clearGain = 0.97;

} // namespace loopswap::ranking
