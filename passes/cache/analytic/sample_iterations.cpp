#include "passes/cache/analytic/sample_iterations.h"

#include <cmath>

namespace loopswap::model {
namespace {

/// A loop whose iterations differ gets a third of the budget, within these limits, so that the
/// loops inside it can have samples of their own.
constexpr double budgetPerSample = 3;
constexpr double leastSamples = 3;
constexpr double mostSamples = 12;
/// Where in a range a single sample lies: away from both ends, where tiles are partial.
constexpr double insideFrom = 0.3;
constexpr double insideWidth = 0.45;
/// A sample is dropped if its share of the work is worth less than this much of the budget.
constexpr double leastBudgetOfSample = 0.25;

class IterationSampler {
public:
  IterationSampler(std::span<const StatementSite* const> sites, std::size_t depth, Point& point)
      : sites_(sites), depth_(depth), point_(point) {
    for (const StatementSite* site : sites) {
      const ValueRange range = ranges_.emplace_back(site->domain.range(depth, point));
      if (range.empty()) continue;
      all_ = all_.empty()
                 ? range
                 : ValueRange{std::min(all_.first, range.first), std::max(all_.last, range.last)};
    }
  }

  SampledLoop choose(double budget) && {
    if (all_.empty()) return {};
    const auto alikeThroughout = [&](std::size_t s) {
      return ranges_[s].empty() || (!sites_[s]->domain.steers(depth_) &&
                                    ranges_[s].first == all_.first && ranges_[s].last == all_.last);
    };
    bool alike = true;
    for (std::size_t s = 0; s < sites_.size(); ++s) alike = alike && alikeThroughout(s);
    if (alike) {
      add(all_, insideOf(all_));
    } else {
      addUneven(budget);
      normalize(budget);
    }
    return {all_.first, std::move(samples_)};
  }

private:
  double workAt(double value) {
    double work = 0;
    for (std::size_t s = 0; s < sites_.size(); ++s) {
      if (value < ranges_[s].first || value > ranges_[s].last) continue;
      point_[depth_] = value;
      work += sites_[s]->domain.roughCount(depth_ + 1, point_);
    }
    return work;
  }

  /// The place differs with the depth, since on a diagonal a[i] and a[j] would coincide.
  [[nodiscard]] double insideOf(ValueRange range) const {
    const double fraction =
        insideFrom + (insideWidth * std::fmod(static_cast<double>(depth_) * goldenRatioStep, 1.0));
    return range.first + std::ceil((range.last - range.first) * fraction);
  }

  void add(ValueRange stratum, double value) {
    const double firsts = stratum.first == all_.first ? 1 : 0;
    samples_.push_back({value, stratum.count(), stratum.count() - firsts});
  }

  void addAlone(double value) { add({value, value}, value); }

  void addUneven(double budget) {
    ValueRange rest = all_;
    if (rest.count() > 3) {
      const double typical = workAt(insideOf({rest.first + 1, rest.last - 1}));
      if (workAt(rest.first + 1) == typical && workAt(rest.last - 1) == typical) {
        if (workAt(rest.first) != typical) addAlone(rest.first++);
        if (workAt(rest.last) != typical) addAlone(rest.last--);
        add(rest, insideOf(rest));
        return;
      }
    }
    const double strata =
        std::min(rest.count(), std::clamp(std::floor(budget / budgetPerSample),
                                          std::min(std::floor(budget), leastSamples), mostSamples));
    for (int index = 0; index < strata; ++index) {
      const ValueRange stratum{rest.first + std::floor(rest.count() * index / strata),
                               rest.first + std::floor(rest.count() * (index + 1) / strata) - 1};
      add(stratum, std::ceil((stratum.first + stratum.last) / 2));
    }
  }

  /// Drops the samples that the budget cannot pay for, and lets the others stand for their work.
  void normalize(double budget) {
    double total = 0;
    for (SampledIteration& sample : samples_)
      total += sample.share = sample.weight * workAt(sample.value);
    if (total <= 0) return samples_.clear();
    const double largest = std::ranges::max(samples_, {}, &SampledIteration::share).share;
    const double least = std::min(largest, total * leastBudgetOfSample / budget);
    std::erase_if(samples_, [&](const SampledIteration& sample) { return sample.share < least; });
    double kept = 0;
    for (const SampledIteration& sample : samples_) kept += sample.share;
    for (SampledIteration& sample : samples_) {
      sample.weight *= total / kept;
      sample.weightWithPast *= total / kept;
      sample.share /= kept;
    }
  }

  std::span<const StatementSite* const> sites_;
  std::size_t depth_;
  Point& point_;
  std::vector<ValueRange> ranges_;
  ValueRange all_;
  std::vector<SampledIteration> samples_;
};

} // namespace

SampledLoop sampleIterations(std::span<const StatementSite* const> sites, std::size_t depth,
                             double budget, Point& point) {
  return IterationSampler(sites, depth, point).choose(budget);
}

} // namespace loopswap::model
