// Every access but the first to a line reuses it, and some loop carries that reuse: from one of its
// children to a later one, or from an earlier iteration. For sample iterations of each loop this
// finds how many lines are reused at each distance, and the chance that they were evicted on the
// way. The calls themselves are the outermost loop.
#include "passes/cache/analytic/predict_misses.h"

#include "passes/cache/analytic/access_history.h"
#include "passes/cache/analytic/page_colours.h"
#include "passes/cache/analytic/sample_iterations.h"

#include <cmath>

namespace loopswap {
namespace model {
namespace {

/// Smaller numbers of lines and smaller chances are rounding errors, and not worth following.
constexpr double negligible = 1e-4;
/// The iterations sampled in a whole nest. A sample costs time for each site, so a nest with more
/// than `sitesAtFullBudget` of them gets fewer samples in proportion.
constexpr double fullBudget = 36;
constexpr double leastBudget = 4;
constexpr double sitesAtFullBudget = 7;
/// Reuse that skips iterations is sorted into this many distances, each twice the last. A loop with
/// more than `sitesWithAllFarSteps` sites gets half as many, since each costs more.
constexpr int mostFarSteps = 8;
constexpr std::size_t sitesWithAllFarSteps = 2;
/// The reuse distances that are averaged where a sweep turns back.
constexpr int distancesAfterTurn = 8;
constexpr double pageTableEntryBytes = 8;

using Sites = std::span<const StatementSite* const>;

/// The lines that a reference touches in one step. The references to an array share its misses in
/// proportion to them.
struct MissShare {
  const MemoryReference* reference = nullptr;
  Box box;
  double lines = 0;
  bool written = false;
};

Sites sitesOf(const NestNode& unit, const FlatNest& nest, Sites sites) {
  return {std::ranges::lower_bound(sites, nest.sites.data() + unit.firstSite),
          std::ranges::lower_bound(sites, nest.sites.data() + unit.endSite)};
}

/// The direction is the factor of the outermost counter inside `depth` that moves the reference.
AccessHistory::Crossing crossingInside(const StatementSite& site, const MemoryReference& reference,
                                       std::size_t depth) {
  const auto term =
      std::ranges::upper_bound(reference.offset.terms, depth, {}, &Linear::Term::depth);
  if (term == reference.offset.terms.end()) return {};
  return {term->factor,
          term->depth > depth + 1 && !site.bends[depth + 1] && site.typicalCounts[depth + 1] > 1};
}

struct Conditions {
  bool onHardware = false;
  double bytesBetweenCalls = 0;
};

class MissPredictor {
public:
  MissPredictor(const FlatNest& nest, const CacheGeometry& caches, Conditions conditions)
      : nest_(nest), conditions_(conditions), levels_(caches.levels), counters_(nest.depth) {
    levels_.resize(std::min(levels_.size(), maxLevels - 1));
    colours_.fill(1);
    for (std::size_t level = 1; conditions.onHardware && level < levels_.size(); ++level) {
      colours_[level] = coloursOf(levels_[level], caches.tlb.lineBytes);
      levels_[level] = withColoursJoined(levels_[level], colours_[level]);
    }
    levels_.push_back(caches.tlb);
    history_.emplace(nest.layouts, levels_);
    for (const CacheLevel& level : levels_) totals_.push_back({.level = level.name});
    reports_ = nest.reports;
    for (ReferencePrediction& report : reports_) report.misses.resize(levels_.size());
  }

  MissPrediction predict() && {
    std::vector<const StatementSite*> sites;
    sites.reserve(nest_.sites.size());
    for (const StatementSite& site : nest_.sites) sites.push_back(&site);
    const double budget =
        std::clamp((sitesAtFullBudget + 1) * fullBudget / static_cast<double>(sites.size() + 1),
                   leastBudget, fullBudget);
    if (!sites.empty()) visitIteration(nest_.calls, 0, sites, 0, {.value = 1}, budget);
    return std::move(*this).summarize();
  }

private:
  void visitLoop(const NestNode& loop, std::size_t depth, Sites sites, double weight,
                 double budget) {
    const SampledLoop chosen = sampleIterations(sites, depth, budget, counters_.point);
    for (SampledIteration sample : chosen.samples) {
      sample.weight *= weight;
      sample.weightWithPast *= weight;
      visitIteration(loop, depth, sites, chosen.firstIteration, sample,
                     std::max(1.0, budget * sample.share));
    }
  }

  void visitIteration(const NestNode& loop, std::size_t depth, Sites sites, double first,
                      const SampledIteration& sample, double budget) {
    history_->restart(loop.alignments, depth);
    const std::size_t children = loop.children.size();
    shares_.resize(std::max(shares_.size(), children));
    recordIteration(loop, depth, sites, sample.value, 0);
    chargeReuse(children, {0, children - 1}, sample.weight);
    if (sample.value > first) {
      recordIteration(loop, depth, sites, sample.value - 1, children);
      isAcrossCalls_ = depth == 0;
      chargeReuse(children, {children, (2 * children) - 1}, sample.weightWithPast);
      isAcrossCalls_ = false;
      if (sample.value > first + 1)
        chargeFarReuse(children, depth, sites, {first, sample.value - 2}, sample.weightWithPast);
    }

    std::vector<const NestNode*> crowded;
    for (std::size_t step = 0; step < children; ++step) {
      const NestNode& child = loop.children[children - 1 - step];
      if (!child.children.empty() && mayEvictWithin(step)) crowded.push_back(&child);
    }
    if (crowded.empty()) return;
    counters_.set(depth, {sample.value, sample.value});
    std::vector<const StatementSite*> running;
    for (const StatementSite* site : sites) {
      const ValueRange range = site->domain.range(depth, counters_.point);
      if (range.first <= sample.value && sample.value <= range.last) running.push_back(site);
    }
    for (const NestNode* child : crowded)
      visitLoop(*child, depth + 1, sitesOf(*child, nest_, running), sample.weight, budget);
  }

  /// One step for each child, the last child first.
  void recordIteration(const NestNode& loop, std::size_t depth, Sites sites, double value,
                       std::size_t step) {
    for (auto child = loop.children.rbegin(); child != loop.children.rend(); ++child, ++step) {
      std::vector<MissShare>* shares = step < loop.children.size() ? &shares_[step] : nullptr;
      if (shares != nullptr) shares->clear();
      record(sitesOf(*child, nest_, sites), depth, {value, value}, step, shares);
    }
  }

  void record(Sites sites, std::size_t depth, ValueRange values, std::size_t step,
              std::vector<MissShare>* shares = nullptr) {
    for (const StatementSite* site : sites) {
      boxes_.clear();
      sweepSite(*site, depth, values, counters_, boxes_);
      for (std::size_t r = 0; r < boxes_.size(); ++r) {
        const MemoryReference& reference = site->references[r];
        history_->add(step, reference.array, boxes_[r], crossingInside(*site, reference, depth));
        if (shares != nullptr) addShare(*shares, reference, boxes_[r]);
      }
    }
  }

  /// A reference that follows another to the same data takes none of the misses.
  void addShare(std::vector<MissShare>& shares, const MemoryReference& reference, const Box& box) {
    for (MissShare& earlier : shares) {
      if (earlier.reference->array != reference.array || !earlier.box.contains(box)) continue;
      if (reference.written && box.contains(earlier.box)) earlier.written = true;
      if (earlier.written || !reference.written) return;
    }
    const double lines =
        linesOf({&box, 1}, nest_.layouts[reference.array], history_->gridOf(reference.array, 0));
    shares.push_back({&reference, box, lines, reference.written});
  }

  /// Charges the first `children` steps for the lines that they last saw in one of `sources`.
  void chargeReuse(std::size_t children, AccessHistory::Window sources, double weight) {
    for (std::size_t step = 0; step < children; ++step)
      for (std::size_t source = std::max(sources.newest, step + 1); source <= sources.oldest;
           ++source)
        if (findReuse({step, source})) charge({step, source}, weight);
  }

  /// Reuse that skips iterations is rare, so all earlier ones are first looked at together.
  void chargeFarReuse(std::size_t children, std::size_t depth, Sites sites, ValueRange earlier,
                      double weight) {
    const std::size_t farStep = 2 * children;
    record(sites, depth, earlier, farStep);
    bool found = false;
    for (std::size_t step = 0; step < children && !found; ++step)
      found = findReuse({step, farStep});
    if (!found) return;
    history_->forgetFrom(farStep);
    std::size_t step = farStep;
    const int steps = sites.size() <= sitesWithAllFarSteps ? mostFarSteps : mostFarSteps / 2;
    const int doublings = mostFarSteps / steps;
    for (int index = 0; index < steps; ++index) {
      const double from = std::max(earlier.first, earlier.last + 1 - (1 << (index * doublings)));
      const bool isLast = index + 1 == steps || from == earlier.first;
      record(sites, depth, {isLast ? earlier.first : from, earlier.last}, step++);
      if (isLast) break;
      earlier.last = from - 1;
    }
    chargeReuse(children, {farStep, step - 1}, weight);
  }

  /// Fills `reused_` with the lines that the newest step last saw in the oldest.
  bool findReuse(AccessHistory::Window window) {
    reused_.clear();
    for (std::size_t array = 0; array < history_->arrayCount(); ++array) {
      if (!history_->touches(array, window.newest) || !history_->touches(array, window.oldest))
        continue;
      PerLevel lines = history_->newLines(array, {window.newest, window.oldest - 1});
      if (std::ranges::max(lines) < negligible) continue;
      const PerLevel stillNew = history_->newLines(array, window);
      for (std::size_t level = 0; level < maxLevels; ++level)
        lines[level] = std::max(0.0, lines[level] - stillNew[level]);
      if (std::ranges::max(lines) >= negligible) reused_.push_back({array, lines});
    }
    return !reused_.empty();
  }

  void charge(AccessHistory::Window window, double weight) {
    for (std::size_t level = 0; level < levels_.size(); ++level) {
      for (const Reuse& reuse : reused_)
        if (isAcrossCalls_) totals_[level].keptFromLastCall += weight * reuse.lines[level];
      // A level sees only what the one before it missed.
      if (level + 1 == levels_.size())
        for (Reuse& reuse : reused_) reuse.chance = 1;
      if (std::ranges::max(reused_, {}, &Reuse::chance).chance <= 0) continue;
      history_->footprintsBetween(window, level, footprints_);
      if (isAcrossCalls_ && conditions_.bytesBetweenCalls > 0)
        footprints_.push_back(foreignData(conditions_.bytesBetweenCalls, levels_[level]));
      double passing = 0;
      for (const SetFootprint& footprint : footprints_) passing += footprint.lines;
      const bool fits = passing <= static_cast<double>(levels_[level].lines());
      for (Reuse& reuse : reused_) {
        reuse.chance = std::min(reuse.chance, evictionChanceOver(window, reuse.array, level));
        if (reuse.chance < negligible * negligible) reuse.chance = 0;
        const double misses = weight * reuse.lines[level] * reuse.chance;
        if (misses > 0) attribute(shares_[window.newest], reuse.array, level, misses);
        if (fits) totals_[level].conflicts += misses;
        if (isAcrossCalls_) totals_[level].keptFromLastCall -= misses;
      }
    }
  }

  [[nodiscard]] bool isForeign(const SetFootprint& footprint) const {
    return footprint.array >= history_->arrayCount();
  }

  /// `footprints_` are those of the window.
  double evictionChanceOver(AccessHistory::Window window, std::size_t array, std::size_t level) {
    // The weights of the time estimate were fitted without this refinement.
    if (conditions_.onHardware && history_->repeats(array, window)) {
      std::vector<SetFootprint> repeated = footprints_;
      std::erase_if(repeated, [&](const SetFootprint& footprint) {
        return !isForeign(footprint) && !history_->repeats(footprint.array, window);
      });
      return evictionChanceIn(repeated, array, level);
    }
    return history_->turnsBack(array, window) ? evictionChanceAfterTurn(array, level)
                                              : evictionChanceIn(footprints_, array, level);
  }

  [[nodiscard]] double evictionChanceIn(std::span<SetFootprint> footprints, std::size_t array,
                                        std::size_t level) const {
    const CacheLevel& cache = levels_[level];
    const std::int64_t colours = colours_[level];
    if (colours == 1) return evictionChance(footprints, array, cache);
    return evictionChanceAmongColours(competingLines(footprints, array, cache), colours,
                                      cache.ways / colours);
  }

  /// When a sweep turns back, the reuses lie at every distance up to the whole sweep's.
  [[nodiscard]] double evictionChanceAfterTurn(std::size_t array, std::size_t level) const {
    double sum = 0;
    for (int distance = distancesAfterTurn; distance > 0; --distance) {
      std::vector<SetFootprint> part = footprints_;
      for (SetFootprint& footprint : part) {
        if (isForeign(footprint)) continue;
        footprint.lines *= (distance - 0.5) / distancesAfterTurn;
        footprint.crowding.clear();
      }
      const double chance = evictionChanceIn(part, array, level);
      if (chance <= 0) break;
      sum += chance;
    }
    return sum / distancesAfterTurn;
  }

  void attribute(const std::vector<MissShare>& shares, std::size_t array, std::size_t level,
                 double misses) {
    double allLines = 0;
    for (const MissShare& share : shares)
      allLines += share.reference->array == array ? share.lines : 0;
    LevelPrediction& total = totals_[level];
    for (const MissShare& share : shares) {
      if (share.reference->array != array) continue;
      const double part = misses * (share.lines / allLines);
      reports_[share.reference->report].misses[level] += part;
      total.misses += part;
      total.streaming += part * share.reference->streaming;
      if (share.written) total.writeBacks += part;
      if (conditions_.onHardware && level + 1 == levels_.size())
        chargePageWalks(*share.reference, part);
    }
  }

  /// A page walk reads its entry through the first level, which has long lost it: the TLB holds
  /// more pages than that level has lines. Walks of neighbouring pages share a line of entries.
  void chargePageWalks(const MemoryReference& reference, double walks) {
    const auto page = static_cast<double>(levels_.back().lineBytes);
    const double reachOfLine =
        page * static_cast<double>(levels_[0].lineBytes) / pageTableEntryBytes;
    const double misses = walks * std::clamp(reference.jumpBytes, page, reachOfLine) / reachOfLine;
    reports_[reference.report].misses[0] += misses;
    totals_[0].misses += misses;
  }

  /// If not, all the reuse inside the step hits.
  bool mayEvictWithin(std::size_t step) {
    for (const std::size_t level : {std::size_t{0}, levels_.size() - 1}) {
      history_->footprintsBetween({step, step}, level, footprints_);
      for (const SetFootprint& footprint : footprints_)
        if (evictionChance(footprints_, footprint.array, levels_[level]) > negligible) return true;
    }
    return false;
  }

  MissPrediction summarize() && {
    totals_.back().streaming = 0;
    totals_.back().writeBacks = 0;
    for (std::size_t level = 0; level < levels_.size(); ++level) {
      LevelPrediction& total = totals_[level];
      total.scattered = std::max(0.0, total.misses - total.streaming);
      total.fewest = total.most = total.misses;
      for (const ReferencePrediction& report : reports_) {
        if (!report.indirect) continue;
        total.fewest = std::max(0.0, total.fewest - report.misses[level]);
        total.most += std::max(0.0, report.accesses - report.misses[level]);
      }
      if (level + 1 < levels_.size())
        total.writeBacks += nest_.nonTemporalBytes / static_cast<double>(levels_[level].lineBytes);
    }
    MissPrediction prediction{.levels = {totals_.begin(), totals_.end() - 1},
                              .tlb = totals_.back()};
    for (const ReferencePrediction& report : reports_) prediction.accesses += report.accesses;
    prediction.references = std::move(reports_);
    return prediction;
  }

  struct Reuse {
    std::size_t array = 0;
    PerLevel lines{};
    double chance = 1; ///< Of having been evicted from the levels so far.
  };

  const FlatNest& nest_;
  Conditions conditions_;
  std::vector<CacheLevel> levels_; ///< With their colours joined, and the TLB last.
  std::array<std::int64_t, maxLevels> colours_{};
  std::vector<LevelPrediction> totals_;
  std::vector<ReferencePrediction> reports_;
  CounterValues counters_;
  // Of the iteration at hand; the loops inside it are visited once these are no longer needed.
  std::optional<AccessHistory> history_;
  std::vector<std::vector<MissShare>> shares_;
  std::vector<Reuse> reused_;
  bool isAcrossCalls_ = false; ///< Of `reused_`.
  std::vector<SetFootprint> footprints_;
  std::vector<Box> boxes_;
};

} // namespace
} // namespace model

std::vector<protocol::LevelMisses> MissPrediction::byLevel() const {
  std::vector<protocol::LevelMisses> result;
  result.reserve(levels.size() + 1);
  for (const LevelPrediction& level : levels) result.push_back({level.level, level.misses});
  result.push_back({tlb.level, tlb.misses});
  return result;
}

std::vector<protocol::HardwareMisses> MissPrediction::warmAndCold() const {
  std::vector<protocol::HardwareMisses> result;
  result.reserve(levels.size() + 1);
  for (const LevelPrediction& level : levels)
    result.push_back({level.level, level.misses, level.coldMisses()});
  result.push_back({tlb.level, tlb.misses, tlb.coldMisses()});
  return result;
}

std::vector<protocol::LineMisses> MissPrediction::byLine() const {
  std::vector<protocol::LevelMisses> none = byLevel();
  for (protocol::LevelMisses& level : none) level.misses = 0;
  std::vector<protocol::LineMisses> lines;
  for (const ReferencePrediction& reference : references) {
    auto line = std::ranges::lower_bound(lines, reference.line, {}, &protocol::LineMisses::line);
    if (line == lines.end() || line->line != reference.line)
      line = lines.insert(line, {reference.line, none});
    for (std::size_t level = 0; level < none.size(); ++level)
      line->levels[level].misses += reference.misses[level];
  }
  return lines;
}

std::vector<protocol::LevelMisses> MissPrediction::ofArray(std::uint32_t line,
                                                           const std::string& array) const {
  std::vector<protocol::LevelMisses> result = byLevel();
  for (std::size_t level = 0; level < result.size(); ++level) {
    result[level].misses = 0;
    for (const ReferencePrediction& reference : references)
      if (reference.line == line && reference.array == array)
        result[level].misses += reference.misses[level];
  }
  return result;
}

MissPrediction predictMisses(const Tree& tree, const CacheGeometry& caches,
                             std::span<const protocol::Word> inputs) {
  const model::FlatNest nest = model::flattenNests({{{&tree, inputs}}});
  return model::MissPredictor(nest, caches, {}).predict();
}

MissPrediction predictOnHardware(std::span<const CalledNest> nests, const CacheGeometry& caches,
                                 double bytesBetweenTurns) {
  const model::FlatNest nest = model::flattenNests(nests);
  return model::MissPredictor(nest, caches, {true, bytesBetweenTurns}).predict();
}

MissPrediction predictOnHardware(const Tree& tree, const CacheGeometry& caches,
                                 std::span<const protocol::Word> inputs) {
  return predictOnHardware({{{&tree, inputs}}}, caches);
}

} // namespace loopswap
