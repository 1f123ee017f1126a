// Compares measured misses with the model, and corrects the model for this machine.
#pragma once

#include "passes/cache/analytic/predict_misses.h"

#include <span>

namespace loopswap {

struct Observation {
  const Tree* tree = nullptr; ///< The final tree of `measurement.schedule`.
  protocol::Measurement measurement;
};

/// What a disagreement is put down to, if other schedules can answer that.
enum class Cause : std::uint8_t { Conflicts, LessCapacity, Prefetch, NotMemoryBound };

/// As a verdict words it.
const char* findingOf(Cause cause);

struct Diagnosis {
  Cause cause = Cause::Conflicts;
  std::size_t observation = 0;
  std::string level;
};

/// How one level's predicted misses must change to give the time that they cost here.
struct Correction {
  /// A factor for schedules that pack nothing: they conflict more than the model sees.
  double unpacked = 1;
  /// The share of streaming misses that the prefetcher leaves.
  double streaming = 1;
  /// So many misses were seen to hide behind the arithmetic.
  double hidden = 0;
  bool operator==(const Correction&) const = default;
};

struct Calibration {
  /// What to plan with from now on: the assumed geometry, unless another explains the misses.
  CacheGeometry caches;
  /// By the level's name.
  std::map<std::string, Correction> corrections;
  /// One for each level of each observation that has misses, in order.
  std::vector<protocol::Verdict> verdicts;
  /// NotMemoryBound is said only of the fastest variant, and whether or not its misses agree.
  std::vector<Diagnosis> diagnoses;

  [[nodiscard]] bool finds(Cause cause) const;
  /// Misses for `caches`, weighed by what they cost. They are no longer counts.
  [[nodiscard]] MissPrediction corrected(MissPrediction misses, const Tree& tree) const;
};

/// Give it the geometry that was first assumed and every observation so far; it keeps no state.
/// `inputs` are as for `predictMisses`.
Calibration calibrate(std::span<const Observation> observations, const CacheGeometry& assumed,
                      std::span<const protocol::Word> inputs = {});

} // namespace loopswap
