#include "passes/model/calibrate.h"

#include "passes/model/predict_misses.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <fmt/format.h>

namespace loopswap {
namespace {

/// A prediction within this factor of the measurement agrees with it.
constexpr double tolerance = 1.35;
/// Misses that take less than this share of a call do not limit its speed.
constexpr double smallShareOfTime = 0.1;
/// Other capacities to try, the most plausible first.
constexpr std::array capacityScales{0.75, 0.5, 0.375, 0.25, 2.0, 0.125, 4.0, 0.0625};

/// The levels are numbered as in the geometry, with the TLB after the caches.
const LevelPrediction& levelOf(const MissPrediction& prediction, std::size_t level) {
  return level < prediction.levels.size() ? prediction.levels[level] : prediction.tlb;
}

CacheLevel& levelOf(CacheGeometry& caches, std::size_t level) {
  return level < caches.levels.size() ? caches.levels[level] : caches.tlb;
}

/// One level of one observation.
struct Reading {
  std::size_t observation = 0;
  std::size_t level = 0;
  double misses = 0;
  bool fromHardware = false;
};

/// The logarithm of how far a reading lies above what was predicted, or below it if negative.
double excessOf(const Reading& reading, const MissPrediction& prediction, bool allowPrefetch) {
  const LevelPrediction& level = levelOf(prediction, reading.level);
  double least = level.fewest;
  double most = level.most;
  // Some events leave out prefetched lines, and others count those fetched past the end of a run.
  if (allowPrefetch && reading.fromHardware) {
    least = std::min(least, level.scattered);
    most += level.streaming / 4;
  }
  const double noise = 64 + (prediction.accesses * 2e-4);
  return std::log((reading.misses + noise) / (std::clamp(reading.misses, least, most) + noise));
}

bool agrees(double excess) { return std::abs(excess) <= std::log(tolerance); }

/// With the overlap that an out-of-order core achieves: only the order of magnitude matters.
double nanosecondsPerMiss(const std::string& level) {
  if (level == "L1") return 0.7;
  return level == "L2" ? 2 : 6;
}

/// Whole powers of two change the number of sets, and the rest the ways.
CacheLevel scaled(CacheLevel level, double scale) {
  const double setScale = std::exp2(std::ceil(std::log2(scale)));
  const auto times = [](std::int64_t count, double factor) {
    return std::max<std::int64_t>(1, std::llround(static_cast<double>(count) * factor));
  };
  const bool oneSet = level.sets() == 1;
  const std::int64_t sets = oneSet ? 1 : times(level.sets(), setScale);
  level.ways = times(level.ways, oneSet ? scale : scale / setScale);
  level.bytes = sets * level.ways * level.lineBytes;
  return level;
}

class Calibrator {
public:
  Calibrator(std::span<const Observation> observations, const CacheGeometry& assumed,
             std::span<const protocol::Word> inputs)
      : observations_(observations), inputs_(inputs), assumed_(assumed), result_{assumed} {
    for (std::size_t index = 0; index < observations.size(); ++index) {
      const protocol::Measurement& measurement = observations[index].measurement;
      for (const protocol::LevelMisses& measured : measurement.misses)
        for (std::size_t level = 0; level <= assumed.levels.size(); ++level)
          if (levelOf(assumed_, level).name == measured.level && std::isfinite(measured.misses) &&
              measured.misses >= 0 && observations[index].tree != nullptr)
            readings_.push_back({index, level, measured.misses, measurement.missesFromHardware});
    }
  }

  Calibration calibrate() && {
    const Predictions before = predictAll(assumed_);
    fitCapacities(before);
    const Predictions after = result_.caches == assumed_ ? before : predictAll(result_.caches);
    for (const Reading& reading : readings_)
      result_.verdicts.push_back(
          judge(reading, before[reading.observation], after[reading.observation]));
    result_.notMemoryBound = fastestIsNotMemoryBound();
    return std::move(result_);
  }

private:
  /// By observation; empty for those without readings.
  using Predictions = std::vector<MissPrediction>;

  [[nodiscard]] Predictions predictAll(const CacheGeometry& caches) const {
    Predictions predictions(observations_.size());
    for (const Reading& reading : readings_)
      if (predictions[reading.observation].levels.empty())
        predictions[reading.observation] =
            predictMisses(*observations_[reading.observation].tree, caches, inputs_);
    return predictions;
  }

  /// How badly a level's readings disagree with the predictions; 0 if all are close.
  [[nodiscard]] double lossOf(std::size_t level, const Predictions& predictions) const {
    double loss = 0;
    for (const Reading& reading : readings_) {
      if (reading.level != level) continue;
      const double excess = excessOf(reading, predictions[reading.observation], true);
      loss += std::max(0.0, std::abs(excess) - (std::log(tolerance) / 2));
    }
    return loss;
  }

  /// A level gets another capacity only if that removes most of its disagreement.
  void fitCapacities(const Predictions& before) {
    std::map<std::size_t, double> lossToBeat;
    for (const Reading& reading : readings_)
      if (!agrees(excessOf(reading, before[reading.observation], true)))
        lossToBeat[reading.level] = lossOf(reading.level, before) / 2;
    for (const double scale : capacityScales) {
      std::erase_if(lossToBeat, [](const auto& entry) { return entry.second <= 0; });
      if (lossToBeat.empty()) return;
      CacheGeometry trial = result_.caches;
      for (const auto& [level, loss] : lossToBeat)
        levelOf(trial, level) = scaled(levelOf(assumed_, level), scale);
      const Predictions predictions = predictAll(trial);
      for (auto& [level, toBeat] : lossToBeat) {
        const double loss = lossOf(level, predictions);
        if (loss >= toBeat) continue;
        toBeat = (loss * 0.8) - 0.02;
        levelOf(result_.caches, level) = levelOf(trial, level);
      }
    }
  }

  protocol::Verdict judge(const Reading& reading, const MissPrediction& before,
                          const MissPrediction& after) {
    const protocol::Measurement& measurement = observations_[reading.observation].measurement;
    const LevelPrediction& predicted = levelOf(after, reading.level);
    const auto verdict = [&](std::string finding, std::string response) {
      return protocol::Verdict{measurement.schedule, predicted.level, std::move(finding),
                               std::move(response)};
    };
    const double excess = excessOf(reading, after, true);
    const double excessBefore = excessOf(reading, before, true);
    const std::int64_t bytes = levelOf(result_.caches, reading.level).bytes;
    const std::int64_t bytesBefore = levelOf(assumed_, reading.level).bytes;
    if (!agrees(excessBefore) && bytes != bytesBefore && std::abs(excess) < std::abs(excessBefore))
      return verdict(
          bytes < bytesBefore ? "less capacity than assumed" : "more capacity than assumed",
          fmt::format("planning for {} KiB instead of {} KiB", bytes / 1024, bytesBefore / 1024));

    const double missNs =
        std::max(reading.misses, predicted.misses) * nanosecondsPerMiss(predicted.level);
    const bool matters = missNs >= smallShareOfTime * measurement.medianNs;
    const bool foreseenConflicts = agrees(excess) && predicted.conflicts > predicted.misses / 2 &&
                                   predicted.conflicts > after.accesses / 100;
    if (matters && (foreseenConflicts || (excess > 0 && !agrees(excess)))) {
      result_.conflicts = true;
      return verdict("conflict misses", "trying packed operands");
    }
    if (agrees(excessOf(reading, after, false))) return verdict("agrees", "");
    if (agrees(excess)) return verdict("prefetch", "keeping the capacity");
    if (!matters) return verdict("not memory-bound", "ranking by time");
    return verdict("fewer misses than predicted", "ranking by time");
  }

  [[nodiscard]] bool fastestIsNotMemoryBound() const {
    const protocol::Measurement* fastest = nullptr;
    for (const Reading& reading : readings_) {
      const protocol::Measurement& measurement = observations_[reading.observation].measurement;
      if (measurement.medianNs > 0 &&
          (fastest == nullptr || measurement.medianNs < fastest->medianNs))
        fastest = &measurement;
    }
    if (fastest == nullptr) return false;
    double missNs = 0;
    for (const protocol::LevelMisses& level : fastest->misses)
      missNs += level.misses * nanosecondsPerMiss(level.level);
    return missNs < smallShareOfTime * fastest->medianNs;
  }

  std::span<const Observation> observations_;
  std::span<const protocol::Word> inputs_;
  CacheGeometry assumed_;
  std::vector<Reading> readings_;
  Calibration result_;
};

} // namespace

Calibration calibrate(std::span<const Observation> observations, const CacheGeometry& assumed,
                      std::span<const protocol::Word> inputs) {
  return Calibrator(observations, assumed, inputs).calibrate();
}

} // namespace loopswap
