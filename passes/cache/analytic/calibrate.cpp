#include "passes/cache/analytic/calibrate.h"

#include "passes/tree/walk.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <fmt/format.h>
#include <limits>
#include <ranges>

namespace loopswap {
namespace {

/// A prediction within this factor of the measurement agrees with it.
constexpr double tolerance = 1.35;
/// Misses that take less than this share of a call do not limit its speed.
constexpr double smallShareOfTime = 0.1;
/// Other capacities to try, the most plausible first.
constexpr std::array capacityScales{0.75, 0.5, 0.375, 0.25, 2.0, 0.125, 4.0, 0.0625};

/// Another capacity is taken only if it leaves less than this share of a level's disagreement.
constexpr double mostRemainingLoss = 0.5;
/// A less plausible capacity must beat a more plausible one by this factor and then this margin.
constexpr double laterCapacityFactor = 0.8;
constexpr double laterCapacityMargin = 0.02;

/// Any measurement has some misses that no tree explains, such as those of the stack: so many in a
/// call, and so many more for each access.
constexpr double noiseMisses = 64;
constexpr double noiseMissesPerAccess = 2e-4;
/// A prefetcher runs past the end of each stream, and may fetch this share of lines in vain.
constexpr double overfetchedShare = 0.25;

/// In a run that gets unlucky pages, a level beyond the first misses as if it had this share of its
/// capacity.
constexpr double dependableCapacity = 0.75;

/// Predicted conflicts are worth answering if they exceed these shares of the misses and accesses.
constexpr double conflictShareOfMisses = 0.5;
constexpr double conflictShareOfAccesses = 0.01;

/// These include the overlap that an out-of-order core achieves. They only decide whether misses
/// take `smallShareOfTime`, so their order of magnitude is all that matters.
constexpr double firstLevelMissNs = 0.7;
constexpr double secondLevelMissNs = 2;
constexpr double otherMissNs = 6;

/// Bounds a correction, so that one wild measurement cannot rule out every schedule that does not
/// pack.
constexpr double mostConflictFactor = 4;
/// Prefetched lines still take bandwidth.
constexpr double leastStreamingCost = 0.4;

/// Whether it reads copies of its operands, which lie evenly on the sets.
bool packs(const Tree& tree) {
  bool found = false;
  forEachStatement(tree.body, {}, [&](const Statement& statement, const Cursor&) {
    found = found ||
            (statement.id < 0 && tree.array(statement.target.array).storage == Storage::Scratch);
  });
  return found;
}

bool hasGuessedTrips(const Tree& tree) {
  bool found = false;
  forEachLoop(tree.body, {}, [&](const Loop& loop, const Cursor&) { found |= !isCounted(loop); });
  return found;
}

/// The levels are numbered as in the geometry, with the TLB after the caches.
const LevelPrediction& levelOf(const MissPrediction& prediction, std::size_t level) {
  return level < prediction.levels.size() ? prediction.levels[level] : prediction.tlb;
}

CacheLevel& levelOf(CacheGeometry& caches, std::size_t level) {
  return level < caches.levels.size() ? caches.levels[level] : caches.tlb;
}

/// One level of one observation.
struct MissReading {
  std::size_t observation = 0;
  std::size_t level = 0;
  double misses = 0;
  bool fromHardware = false;
  /// The prediction rests on guessed trip counts, so a difference says nothing of the caches.
  bool inconclusive = false;
  bool includesPrefetches = false;
  double samplingError = 0;
};

double samplingErrorOf(const protocol::Measurement& measurement, const std::string& level) {
  const auto& errors = measurement.samplingErrors;
  const auto found = std::ranges::find(errors, level, &protocol::LevelMisses::level);
  return found != errors.end() && std::isfinite(found->misses) ? std::abs(found->misses) : 0;
}

/// The logarithm of how far a reading lies above a range, or below it if negative.
double excessOver(const MissReading& reading, double least, double most, double accesses) {
  const double noise = noiseMisses + (accesses * noiseMissesPerAccess);
  return std::log((reading.misses + noise) / (std::clamp(reading.misses, least, most) + noise));
}

/// The ways in which hardware is known to differ from the model. Each includes those before it.
enum class Allowance : std::uint8_t { None, Prefetch, ColdStart, NearlyFull, HugePages };

/// A prediction for ideal caches. If hardware was read, there is also one for a typical run on it,
/// and one for caches of `dependableCapacity`.
struct Predicted : MissPrediction {
  MissPrediction typical;
  MissPrediction crowded;

  [[nodiscard]] const LevelPrediction& expectedFor(const MissReading& reading) const {
    return levelOf(reading.fromHardware ? typical : *this, reading.level);
  }
};

double excessOf(const MissReading& reading, const Predicted& prediction,
                Allowance allowance = Allowance::HugePages) {
  const LevelPrediction& level = prediction.expectedFor(reading);
  const auto allows = [&](Allowance kind) { return reading.fromHardware && allowance >= kind; };
  const bool isTlb = reading.level == prediction.levels.size();
  double least = level.fewest - reading.samplingError;
  double most = level.most + reading.samplingError;
  if (allows(Allowance::ColdStart)) most += level.keptFromLastCall;
  if (allows(Allowance::NearlyFull)) {
    for (const MissPrediction* other :
         {static_cast<const MissPrediction*>(&prediction), &prediction.crowded}) {
      const LevelPrediction& bound = levelOf(*other, reading.level);
      least = std::min(least, bound.fewest);
      most = std::max(most, bound.most + bound.keptFromLastCall);
    }
  }
  // Some events leave out prefetched lines, and others count those fetched past the end of a run.
  if (allows(Allowance::Prefetch)) {
    if (!reading.includesPrefetches) least = std::min(least, level.scattered);
    most += level.streaming * overfetchedShare;
  }
  if (allows(Allowance::HugePages) && isTlb) least = 0;
  return excessOver(reading, least, most, prediction.accesses);
}

bool agrees(double excess) { return std::abs(excess) <= std::log(tolerance); }

/// Whether it takes the range that indirect accesses leave open to explain a reading.
bool agreesOnlyByRange(const MissReading& reading, const Predicted& prediction) {
  const double likeliest = prediction.expectedFor(reading).misses;
  return !agrees(excessOver(reading, likeliest - reading.samplingError,
                            likeliest + reading.samplingError, prediction.accesses));
}

double nanosecondsPerMiss(const std::string& level) {
  if (level == "L1") return firstLevelMissNs;
  return level == "L2" ? secondLevelMissNs : otherMissNs;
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
        addReading(index, measured, measurement.missesFromHardware);
      // The simulator stands in for the levels that were not counted.
      for (const protocol::LevelMisses& simulated : measurement.simulatedMisses)
        if (std::ranges::count(measurement.misses, simulated.level,
                               &protocol::LevelMisses::level) == 0)
          addReading(index, simulated, false);
    }
  }

  Calibration calibrate() && {
    const Predictions before = predictAll(assumed_);
    fitCapacities(before);
    const Predictions after = result_.caches == assumed_ ? before : predictAll(result_.caches);
    for (const MissReading& reading : readings_)
      result_.verdicts.push_back(
          judge(reading, before[reading.observation], after[reading.observation]));
    for (std::size_t level = 0; level <= assumed_.levels.size(); ++level) correct(level, after);
    judgeFastest(after);
    return std::move(result_);
  }

private:
  /// By observation; empty for those without readings.
  using Predictions = std::vector<Predicted>;

  void addReading(std::size_t observation, const protocol::LevelMisses& measured,
                  bool fromHardware) {
    const auto& [tree, measurement] = observations_[observation];
    if (tree == nullptr || !std::isfinite(measured.misses) || measured.misses < 0) return;
    for (std::size_t level = 0; level <= assumed_.levels.size(); ++level)
      if (levelOf(assumed_, level).name == measured.level)
        readings_.push_back(
            {observation, level, measured.misses, fromHardware, hasGuessedTrips(*tree),
             std::ranges::count(measurement.levelsWithPrefetches, measured.level) != 0,
             fromHardware ? 0 : samplingErrorOf(measurement, measured.level)});
  }

  [[nodiscard]] Predictions predictAll(const CacheGeometry& caches) const {
    Predictions predictions(observations_.size());
    CacheGeometry smaller = caches;
    for (CacheLevel& level : smaller.levels | std::views::drop(1))
      level = scaled(level, dependableCapacity);
    for (const MissReading& reading : readings_) {
      Predicted& predicted = predictions[reading.observation];
      const Tree& tree = *observations_[reading.observation].tree;
      if (predicted.levels.empty()) predicted = {predictMisses(tree, caches, inputs_)};
      if (!reading.fromHardware || !predicted.typical.levels.empty()) continue;
      predicted.typical = predictOnHardware(tree, caches, inputs_);
      predicted.crowded = predictMisses(tree, smaller, inputs_);
    }
    return predictions;
  }

  /// How badly a level's readings disagree with the predictions. A reading within half the
  /// tolerance adds nothing.
  [[nodiscard]] double lossOf(std::size_t level, const Predictions& predictions) const {
    double loss = 0;
    for (const MissReading& reading : readings_) {
      if (reading.level != level || reading.inconclusive) continue;
      const double excess = excessOf(reading, predictions[reading.observation]);
      loss += std::max(0.0, std::abs(excess) - (std::log(tolerance) / 2));
    }
    return loss;
  }

  /// A level gets another capacity only if that removes most of its disagreement.
  void fitCapacities(const Predictions& before) {
    std::map<std::size_t, double> lossToBeat;
    for (const MissReading& reading : readings_)
      if (!agrees(excessOf(reading, before[reading.observation])))
        lossToBeat[reading.level] = lossOf(reading.level, before) * mostRemainingLoss;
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
        toBeat = (loss * laterCapacityFactor) - laterCapacityMargin;
        levelOf(result_.caches, level) = levelOf(trial, level);
      }
    }
  }

  protocol::Verdict judge(const MissReading& reading, const Predicted& before,
                          const Predicted& after) {
    const protocol::Measurement& measurement = observations_[reading.observation].measurement;
    const LevelPrediction& predicted = levelOf(after, reading.level);
    const auto verdict = [&](std::string finding, std::string response) {
      return protocol::Verdict{measurement.schedule, predicted.level, std::move(finding),
                               std::move(response)};
    };
    const auto diagnose = [&](Cause cause, std::string response) {
      result_.diagnoses.push_back({cause, reading.observation, predicted.level});
      return verdict(findingOf(cause), std::move(response));
    };
    const double excess = excessOf(reading, after);
    if (reading.inconclusive && !agrees(excess))
      return verdict("depends on data", "ranking by time");
    const double excessBefore = excessOf(reading, before);
    const std::int64_t bytes = levelOf(result_.caches, reading.level).bytes;
    const std::int64_t bytesBefore = levelOf(assumed_, reading.level).bytes;
    if (!agrees(excessBefore) && bytes != bytesBefore &&
        std::abs(excess) < std::abs(excessBefore)) {
      const std::string response =
          fmt::format("planning for {} KiB instead of {} KiB", bytes / 1024, bytesBefore / 1024);
      return bytes < bytesBefore ? diagnose(Cause::LessCapacity, response)
                                 : verdict("more capacity than assumed", response);
    }

    const double missNs =
        std::max(reading.misses, predicted.misses) * nanosecondsPerMiss(predicted.level);
    const bool matters = missNs >= smallShareOfTime * measurement.medianNs;
    const bool foreseenConflicts = agrees(excess) &&
                                   predicted.conflicts > predicted.misses * conflictShareOfMisses &&
                                   predicted.conflicts > after.accesses * conflictShareOfAccesses;
    if (matters && (foreseenConflicts || (excess > 0 && !agrees(excess))))
      return diagnose(Cause::Conflicts, "trying packed operands");
    if (agrees(excessOf(reading, after, Allowance::None)))
      return agreesOnlyByRange(reading, after) ? verdict("depends on data", "ranking by time")
                                               : verdict("agrees", "");
    // Huge pages or lucky ones make a real cache ideal, which must not be taken for prefetching.
    if (reading.fromHardware &&
        agrees(excessOver(reading, predicted.fewest, predicted.most, after.accesses)))
      return verdict("like an ideal cache", "ranking by time");
    if (agrees(excessOf(reading, after, Allowance::Prefetch)))
      return diagnose(Cause::Prefetch, "weighing streams by what was counted");
    for (const auto& [allowance, finding] : {std::pair(Allowance::ColdStart, "cold start"),
                                             std::pair(Allowance::NearlyFull, "nearly full"),
                                             std::pair(Allowance::HugePages, "huge pages")})
      if (agrees(excessOf(reading, after, allowance))) return verdict(finding, "ranking by time");
    if (!matters) return verdict(findingOf(Cause::NotMemoryBound), "ranking by time");
    return verdict("fewer misses than predicted", "ranking by time");
  }

  [[nodiscard]] bool isDiagnosed(const MissReading& reading, const std::string& level,
                                 Cause cause) const {
    return std::ranges::any_of(result_.diagnoses, [&](const Diagnosis& diagnosis) {
      return diagnosis.cause == cause && diagnosis.observation == reading.observation &&
             diagnosis.level == level;
    });
  }

  /// By means over the variants, so that those which agree temper the correction.
  void correct(std::size_t level, const Predictions& predictions) {
    const std::string& name = levelOf(assumed_, level).name;
    double excess = 0;
    double unpacked = 0;
    double streamed = 0;
    double counted = 0;
    for (const MissReading& reading : readings_) {
      if (reading.level != level) continue;
      const Predicted& prediction = predictions[reading.observation];
      if (!packs(*observations_[reading.observation].tree)) {
        unpacked += 1;
        if (isDiagnosed(reading, name, Cause::Conflicts))
          excess += std::clamp(excessOf(reading, prediction), 0.0, std::log(mostConflictFactor));
      }
      if (isDiagnosed(reading, name, Cause::Prefetch)) {
        streamed += prediction.expectedFor(reading).streaming;
        counted += reading.misses - prediction.expectedFor(reading).scattered;
      }
    }
    if (excess > 0) result_.corrections[name].unpacked = std::exp(excess / unpacked);
    if (streamed > 0)
      result_.corrections[name].streaming = std::max(leastStreamingCost, counted / streamed);
  }

  /// If its misses cost it next to nothing, no schedule gains by having fewer.
  void judgeFastest(const Predictions& predictions) {
    const auto timeOf = [&](const MissReading& reading) {
      const double ns = observations_[reading.observation].measurement.medianNs;
      return ns > 0 ? ns : std::numeric_limits<double>::infinity();
    };
    const auto fastest = std::ranges::min_element(readings_, {}, timeOf);
    if (fastest == readings_.end() || std::isinf(timeOf(*fastest))) return;
    std::vector<const LevelPrediction*> levels;
    double missNs = 0;
    for (const MissReading& reading : readings_) {
      if (reading.observation != fastest->observation) continue;
      levels.push_back(&levelOf(predictions[reading.observation], reading.level));
      missNs += reading.misses * nanosecondsPerMiss(levels.back()->level);
    }
    if (missNs >= smallShareOfTime * timeOf(*fastest)) return;
    for (const LevelPrediction* level : levels)
      result_.corrections[level->level].hidden = level->misses;
    result_.diagnoses.push_back({Cause::NotMemoryBound, fastest->observation, levels[0]->level});
  }

  std::span<const Observation> observations_;
  std::span<const protocol::Word> inputs_;
  CacheGeometry assumed_;
  std::vector<MissReading> readings_;
  Calibration result_;
};

} // namespace

const char* findingOf(Cause cause) {
  switch (cause) {
  case Cause::Conflicts: return "conflict misses";
  case Cause::LessCapacity: return "less capacity than assumed";
  case Cause::Prefetch: return "prefetch";
  case Cause::NotMemoryBound: break;
  }
  return "not memory-bound";
}

bool Calibration::finds(Cause cause) const {
  return std::ranges::count(diagnoses, cause, &Diagnosis::cause) > 0;
}

MissPrediction Calibration::corrected(MissPrediction misses, const Tree& tree) const {
  const bool packed = packs(tree);
  const auto correct = [&](LevelPrediction& level) {
    const auto found = corrections.find(level.level);
    if (found == corrections.end() || level.misses <= 0) return;
    const Correction& correction = found->second;
    const double surplus = packed ? 0 : level.misses * (correction.unpacked - 1);
    const double exposed = std::max(0.0, 1 - (correction.hidden / (level.misses + surplus)));
    level.streaming *= correction.streaming * exposed;
    level.scattered = (level.scattered + surplus) * exposed;
    level.writeBacks *= exposed;
    level.misses = level.streaming + level.scattered;
  };
  std::ranges::for_each(misses.levels, correct);
  correct(misses.tlb);
  return misses;
}

Calibration calibrate(std::span<const Observation> observations, const CacheGeometry& assumed,
                      std::span<const protocol::Word> inputs) {
  return Calibrator(observations, assumed, inputs).calibrate();
}

} // namespace loopswap
