// Every access but the first to a line reuses it, and some loop carries that reuse: from one of its
// children to a later one, or from an earlier iteration. For sample iterations of each loop this
// finds how many lines are reused at each distance, and the chance that they were evicted on the
// way. The calls themselves are the outermost loop.
#include "passes/cache/analytic/predict_misses.h"

#include "passes/cache/analytic/history.h"
#include "passes/cache/analytic/sample_iterations.h"

#include <cmath>

namespace loopswap {
namespace model {
namespace {

constexpr double negligible = 1e-4;
/// Samples for a whole nest with few statements.
constexpr double fullBudget = 36;
constexpr int mostFarSteps = 8;

using Sites = std::span<const Site* const>;

/// A reference's part in the misses of its array in one step.
struct Claim {
  const Reference* reference = nullptr;
  Box box;
  double share = 0;
  bool written = false;
};

Sites sitesOf(const Unit& unit, const FlatNest& nest, Sites sites) {
  return {std::ranges::lower_bound(sites, nest.sites.data() + unit.firstSite),
          std::ranges::lower_bound(sites, nest.sites.data() + unit.endSite)};
}

/// The factor of the outermost counter inside `depth` that moves a reference.
double directionInside(const Reference& reference, std::size_t depth) {
  const auto term =
      std::ranges::upper_bound(reference.offset.terms, depth, {}, &Linear::Term::depth);
  return term == reference.offset.terms.end() ? 0 : term->factor;
}

/// When a sweep turns back, the reuses lie at every distance up to the whole sweep's.
double evictionChanceAfterTurn(const std::vector<Patch>& patches, std::size_t array,
                               const CacheLevel& cache) {
  constexpr int distances = 8;
  double sum = 0;
  for (int distance = distances; distance > 0; --distance) {
    std::vector<Patch> part = patches;
    for (Patch& patch : part) {
      patch.lines *= (distance - 0.5) / distances;
      patch.crowding.clear();
    }
    const double chance = evictionChance(part, array, cache);
    if (chance <= 0) break;
    sum += chance;
  }
  return sum / distances;
}

class Predictor {
public:
  Predictor(const FlatNest& nest, const CacheGeometry& caches)
      : nest_(nest), levels_(caches.levels), counters_(nest.depth) {
    levels_.resize(std::min(levels_.size(), maxLevels - 1));
    levels_.push_back(caches.tlb);
    history_.emplace(nest.layouts, levels_);
    for (const CacheLevel& level : levels_) totals_.push_back({.level = level.name});
    reports_ = nest.reports;
    for (ReferencePrediction& report : reports_) report.misses.resize(levels_.size());
  }

  MissPrediction predict() && {
    std::vector<const Site*> sites;
    sites.reserve(nest_.sites.size());
    for (const Site& site : nest_.sites) sites.push_back(&site);
    const double budget =
        std::clamp(8 * fullBudget / static_cast<double>(sites.size() + 1), 4.0, fullBudget);
    if (!sites.empty()) visitIteration(nest_.calls, 0, sites, 0, {.value = 1}, budget);
    return std::move(*this).summarize();
  }

private:
  void visitLoop(const Unit& loop, std::size_t depth, Sites sites, double weight, double budget) {
    const Samples chosen = sampleIterations(sites, depth, budget, counters_.point);
    for (Sample sample : chosen.samples) {
      sample.weight *= weight;
      sample.weightWithPast *= weight;
      visitIteration(loop, depth, sites, chosen.firstIteration, sample,
                     std::max(1.0, budget * sample.share));
    }
  }

  void visitIteration(const Unit& loop, std::size_t depth, Sites sites, double first,
                      const Sample& sample, double budget) {
    history_->restart(loop.alignments, depth);
    const std::size_t children = loop.children.size();
    claims_.resize(std::max(claims_.size(), children));
    recordIteration(loop, depth, sites, sample.value, 0);
    chargeReuse(children, {0, children - 1}, sample.weight);
    if (sample.value > first) {
      recordIteration(loop, depth, sites, sample.value - 1, children);
      chargeReuse(children, {children, (2 * children) - 1}, sample.weightWithPast);
      if (sample.value > first + 1)
        chargeFarReuse(children, depth, sites, {first, sample.value - 2}, sample.weightWithPast);
    }

    std::vector<const Unit*> crowded;
    for (std::size_t step = 0; step < children; ++step) {
      const Unit& child = loop.children[children - 1 - step];
      if (!child.children.empty() && mayEvictWithin(step)) crowded.push_back(&child);
    }
    if (crowded.empty()) return;
    counters_.set(depth, {sample.value, sample.value});
    std::vector<const Site*> running;
    for (const Site* site : sites) {
      const Range range = site->domain.range(depth, counters_.point);
      if (range.first <= sample.value && sample.value <= range.last) running.push_back(site);
    }
    for (const Unit* child : crowded)
      visitLoop(*child, depth + 1, sitesOf(*child, nest_, running), sample.weight, budget);
  }

  /// One step for each child, the last child first.
  void recordIteration(const Unit& loop, std::size_t depth, Sites sites, double value,
                       std::size_t step) {
    for (auto child = loop.children.rbegin(); child != loop.children.rend(); ++child, ++step) {
      std::vector<Claim>* claims = step < loop.children.size() ? &claims_[step] : nullptr;
      if (claims != nullptr) claims->clear();
      record(sitesOf(*child, nest_, sites), depth, {value, value}, step, claims);
    }
  }

  void record(Sites sites, std::size_t depth, Range values, std::size_t step,
              std::vector<Claim>* claims = nullptr) {
    for (const Site* site : sites) {
      boxes_.clear();
      sweepSite(*site, depth, values, counters_, boxes_);
      for (std::size_t r = 0; r < boxes_.size(); ++r) {
        const Reference& reference = site->references[r];
        history_->add(step, reference.array, boxes_[r], directionInside(reference, depth));
        if (claims != nullptr) addClaim(*claims, reference, boxes_[r]);
      }
    }
  }

  /// A reference that follows another to the same data takes none of the misses.
  void addClaim(std::vector<Claim>& claims, const Reference& reference, const Box& box) {
    for (Claim& earlier : claims) {
      if (earlier.reference->array != reference.array || !earlier.box.contains(box)) continue;
      if (reference.written && box.contains(earlier.box)) earlier.written = true;
      if (earlier.written || !reference.written) return;
    }
    const double lines =
        linesOf({&box, 1}, nest_.layouts[reference.array], history_->gridOf(reference.array, 0));
    claims.push_back({&reference, box, lines, reference.written});
  }

  /// Charges the first `children` steps for the lines that they last saw in one of `sources`.
  void chargeReuse(std::size_t children, History::Window sources, double weight) {
    for (std::size_t step = 0; step < children; ++step)
      for (std::size_t source = std::max(sources.newest, step + 1); source <= sources.oldest;
           ++source)
        if (findReuse({step, source})) charge({step, source}, weight);
  }

  /// Reuse that skips iterations is rare, so all earlier ones are first looked at together.
  void chargeFarReuse(std::size_t children, std::size_t depth, Sites sites, Range earlier,
                      double weight) {
    const std::size_t farStep = 2 * children;
    record(sites, depth, earlier, farStep);
    bool found = false;
    for (std::size_t step = 0; step < children && !found; ++step)
      found = findReuse({step, farStep});
    if (!found) return;
    history_->forgetFrom(farStep);
    std::size_t step = farStep;
    // Each step is longer than the last, and there are fewer where each costs more.
    const int steps = sites.size() <= 2 ? mostFarSteps : mostFarSteps / 2;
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
  bool findReuse(History::Window window) {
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

  void charge(History::Window window, double weight) {
    for (std::size_t level = 0; level < levels_.size(); ++level) {
      // A level sees only what the one before it missed.
      if (level + 1 == levels_.size())
        for (Reuse& reuse : reused_) reuse.chance = 1;
      if (std::ranges::max(reused_, {}, &Reuse::chance).chance <= 0) continue;
      history_->patchesBetween(window, level, patches_);
      double passing = 0;
      for (const Patch& patch : patches_) passing += patch.lines;
      const bool fits = passing <= static_cast<double>(levels_[level].lines());
      for (Reuse& reuse : reused_) {
        const double chance = history_->turnsBack(reuse.array, window)
                                  ? evictionChanceAfterTurn(patches_, reuse.array, levels_[level])
                                  : evictionChance(patches_, reuse.array, levels_[level]);
        reuse.chance = std::min(reuse.chance, chance);
        if (reuse.chance < negligible * negligible) reuse.chance = 0;
        const double misses = weight * reuse.lines[level] * reuse.chance;
        if (misses > 0) attribute(claims_[window.newest], reuse.array, level, misses);
        if (fits) totals_[level].conflicts += misses;
      }
    }
  }

  void attribute(const std::vector<Claim>& claims, std::size_t array, std::size_t level,
                 double misses) {
    double shares = 0;
    for (const Claim& claim : claims) shares += claim.reference->array == array ? claim.share : 0;
    LevelPrediction& total = totals_[level];
    for (const Claim& claim : claims) {
      if (claim.reference->array != array) continue;
      const double part = misses * (claim.share / shares);
      reports_[claim.reference->report].misses[level] += part;
      total.misses += part;
      total.streaming += part * claim.reference->streaming;
      if (claim.written) total.writeBacks += part;
    }
  }

  /// If not, all the reuse inside the step hits.
  bool mayEvictWithin(std::size_t step) {
    for (const std::size_t level : {std::size_t{0}, levels_.size() - 1}) {
      history_->patchesBetween({step, step}, level, patches_);
      for (const Patch& patch : patches_)
        if (evictionChance(patches_, patch.array, levels_[level]) > negligible) return true;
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
  std::vector<CacheLevel> levels_; ///< The TLB last.
  std::vector<LevelPrediction> totals_;
  std::vector<ReferencePrediction> reports_;
  Counters counters_;
  // Of the iteration at hand; the loops inside it are visited once these are no longer needed.
  std::optional<History> history_;
  std::vector<std::vector<Claim>> claims_;
  std::vector<Reuse> reused_;
  std::vector<Patch> patches_;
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

MissPrediction predictMisses(const Tree& tree, const CacheGeometry& caches,
                             std::span<const protocol::Word> inputs) {
  const model::FlatNest nest = model::flattenNest(tree, inputs);
  return model::Predictor(nest, caches).predict();
}

} // namespace loopswap
