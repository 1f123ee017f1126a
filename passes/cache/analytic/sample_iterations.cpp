#include "passes/cache/analytic/sample_iterations.h"

#include <cmath>

namespace loopswap::model {
namespace {

constexpr double mostSamples = 12;

class Sampler {
public:
  Sampler(std::span<const Site* const> sites, std::size_t depth, Point& point)
      : sites_(sites), depth_(depth), point_(point) {
    for (const Site* site : sites) {
      const Range range = ranges_.emplace_back(site->domain.range(depth, point));
      if (range.empty()) continue;
      all_ = all_.empty()
                 ? range
                 : Range{std::min(all_.first, range.first), std::max(all_.last, range.last)};
    }
  }

  Samples choose(double budget) && {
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

  /// Not the middle, and elsewhere at each depth: on a diagonal, a[i] and a[j] would coincide.
  [[nodiscard]] double insideOf(Range range) const {
    const double fraction = 0.3 + (0.45 * std::fmod(static_cast<double>(depth_) * 0.618034, 1.0));
    return range.first + std::ceil((range.last - range.first) * fraction);
  }

  void add(Range stratum, double value) {
    const double firsts = stratum.first == all_.first ? 1 : 0;
    samples_.push_back({value, stratum.count(), stratum.count() - firsts});
  }

  void addAlone(double value) { add({value, value}, value); }

  void addUneven(double budget) {
    Range rest = all_;
    if (rest.count() > 3) {
      const double typical = workAt(insideOf({rest.first + 1, rest.last - 1}));
      if (workAt(rest.first + 1) == typical && workAt(rest.last - 1) == typical) {
        if (workAt(rest.first) != typical) addAlone(rest.first++);
        if (workAt(rest.last) != typical) addAlone(rest.last--);
        add(rest, insideOf(rest));
        return;
      }
    }
    // The loops inside may need samples of their own.
    const double strata =
        std::min(rest.count(), std::clamp(std::floor(budget / 3), std::min(std::floor(budget), 3.0),
                                          mostSamples));
    for (int index = 0; index < strata; ++index) {
      const Range stratum{rest.first + std::floor(rest.count() * index / strata),
                          rest.first + std::floor(rest.count() * (index + 1) / strata) - 1};
      add(stratum, std::ceil((stratum.first + stratum.last) / 2));
    }
  }

  /// Drops the samples that the budget cannot pay for, and lets the others stand for their work.
  void normalize(double budget) {
    double total = 0;
    for (Sample& sample : samples_) total += sample.share = sample.weight * workAt(sample.value);
    if (total <= 0) return samples_.clear();
    const double largest = std::ranges::max(samples_, {}, &Sample::share).share;
    const double least = std::min(largest, total * 0.25 / budget);
    std::erase_if(samples_, [&](const Sample& sample) { return sample.share < least; });
    double kept = 0;
    for (const Sample& sample : samples_) kept += sample.share;
    for (Sample& sample : samples_) {
      sample.weight *= total / kept;
      sample.weightWithPast *= total / kept;
      sample.share /= kept;
    }
  }

  std::span<const Site* const> sites_;
  std::size_t depth_;
  Point& point_;
  std::vector<Range> ranges_;
  Range all_;
  std::vector<Sample> samples_;
};

} // namespace

Samples sampleIterations(std::span<const Site* const> sites, std::size_t depth, double budget,
                         Point& point) {
  return Sampler(sites, depth, point).choose(budget);
}

} // namespace loopswap::model
