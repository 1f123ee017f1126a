#include "runtime/engine/policies/adapt_policy.h"

namespace loopswap::engine {
namespace {

/// A variant often runs this much faster than predicted.
constexpr double predictionMargin = 2;

} // namespace

void AdaptPolicy::endRun() {
  if (parts().context.paused || !parts().context.node.isFirstRank()) return;
  parts().account.update();
  if (parts().crossRun.endRun()) parts().store.markChanged();
}

bool AdaptPolicy::affordsRound(VariantId challenger) const {
  // Running the original loses nothing against the plain build.
  return challenger == 0 || parts().context.budget.affordsTrials(parts().context.runNs());
}

// A call cannot be cut short, so one trial of a poor variant could lose far more than the budget.
void AdaptPolicy::pruneCandidates() {
  const auto callNs = static_cast<double>(parts().record.shape().typicalNs);
  if (callNs == 0) return;
  // The model's error on the incumbent holds for the others too, unless it comes from vectors in
  // the original, of which the model knows only roughly. Guessed trip counts mislead it alike for
  // all.
  const VariantId incumbent = parts().variants.incumbent();
  const bool comparable = incumbent != 0 || parts().record.description()->original.isGuessed ||
                          (parts().record.region().flags & protocol::OriginalIsScalar) != 0;
  const double error = comparable ? parts().variants[incumbent].predictedNs() / callNs : 1;
  const double affordedNs = parts().context.budget.trialNs(parts().context.runNs());
  parts().jobs.candidates().dropSlowerThan(std::max(1.0, error) *
                                           (predictionMargin * callNs + affordedNs));
}

} // namespace loopswap::engine
