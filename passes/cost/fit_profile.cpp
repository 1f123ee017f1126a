#include "passes/cost/fit_profile.h"

#include "passes/cost/predict.h"

#include <cmath>
#include <numeric>

namespace loopswap::cost {
namespace {

/// An error in a ratio within a kernel counts this much more than one that all its variants share.
constexpr double rankingWeight = 2;
/// Errors beyond this logarithm count linearly, so that an effect which the model lacks does not
/// bend the weights that it has.
constexpr double outlierError = 0.1;
/// The factors by which a weight is moved, as logarithms.
constexpr double firstStep = 0.32;
constexpr double lastStep = 0.02;

double huber(double error) { return std::hypot(error, outlierError) - outlierError; }

double lossOf(const TimedKernel& kernel, const MachineProfile& profile) {
  std::vector<double> errors;
  errors.reserve(kernel.size());
  for (const TimedVariant& variant : kernel)
    errors.push_back(std::log(predict(variant.features, profile).nanoseconds / variant.ns));
  const auto count = static_cast<double>(errors.size());
  const double shared = std::reduce(errors.begin(), errors.end()) / count;
  double loss = 0;
  for (const double error : errors) loss += huber(error) + (rankingWeight * huber(error - shared));
  return loss / count;
}

} // namespace

MachineProfile fitProfile(MachineProfile profile, std::span<const TimedKernel> kernels,
                          double stiffness) {
  const auto errors = [&] {
    double sum = 0;
    for (const TimedKernel& kernel : kernels) sum += kernel.empty() ? 0 : lossOf(kernel, profile);
    return sum;
  };
  const std::vector<ProfileEntry> entries = entriesOf(profile);
  std::vector<double> moved(entries.size());
  double current = errors();
  // Moves one weight by a factor, and keeps that if it pays for its distance from the old value.
  const auto improves = [&](std::size_t index, double step) {
    double& value = *entries[index].value;
    const double old = value;
    value *= std::exp(step);
    const bool allowed = entries[index].bounds != ProfileEntry::Bounds::ZeroToOne || value <= 1;
    const double after = allowed && old > 0 ? errors() : HUGE_VAL;
    // The clock changes no ranking, so it is free.
    const double price = &value == &profile.cyclesPerNs ? 0 : stiffness;
    const double distance = moved[index] + step;
    if (after + (price * distance * distance) >= current + (price * moved[index] * moved[index])) {
      value = old;
      return false;
    }
    current = after;
    moved[index] = distance;
    return true;
  };
  for (double step = firstStep; step >= lastStep;) {
    bool anyMoved = false;
    for (std::size_t index = 0; index < entries.size(); ++index)
      anyMoved |= improves(index, step) || improves(index, -step);
    if (!anyMoved) step /= 2;
  }
  return profile;
}

} // namespace loopswap::cost
