#include "tools/benchmark/studies/trials.h"

#include "passes/tree/error.h"
#include "tests/cache/accuracy.h"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>
#include <random>

namespace loopswap::corpus {

Trials::Trials(LiveWorkload& workload) : workload_(workload), compiler_(workload.request()) {
  workload.accept(compiler_.description());
}

const LinkedVariant* Trials::variantOf(const std::string& schedule) {
  const auto [known, isNew] = bySchedule_.try_emplace(schedule);
  if (!isNew) return known->second;
  try {
    const protocol::CompiledVariant compiled = compiler_.compile(schedule);
    const auto [entry, isNewObject] = byObject_.try_emplace(compiled.object);
    known->second = &entry->second;
    if (!isNewObject) return known->second;
    entry->second = link(compiled);
    workload_.run(entry->second);
    workload_.checkResult(schedule);
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::Bug)
      fmt::print(stderr, "{}: BUG under {}: {}\n", workload_.name(), schedule, error.what());
  }
  return known->second;
}

double Trials::screen(const std::string& schedule, const std::string& yardstick, double toBeat) {
  const LinkedVariant& variant = *variantOf(schedule);
  const LinkedVariant& standard = *variantOf(yardstick);
  std::vector<double> ratios;
  for (const double hopeless : {1.8, 1.4, 1.2, 1.1, 1.05}) {
    ratios.push_back(workload_.run(variant) / workload_.run(standard));
    if (quantile(ratios, 0.5) > hopeless * toBeat) break;
  }
  screeningCalls_ += 2 * ratios.size();
  return quantile(ratios, 0.5);
}

std::map<std::string, double> Trials::race(const std::set<std::string>& schedules, int rounds) {
  std::map<const LinkedVariant*, std::vector<double>> shares;
  std::vector<const LinkedVariant*> order;
  for (const std::string& schedule : schedules)
    if (const LinkedVariant* variant = variantOf(schedule);
        variant != nullptr && shares.try_emplace(variant).second)
      order.push_back(variant);

  std::mt19937_64 random(schedules.size());
  std::vector<double> means;
  for (int round = 0; round < rounds; ++round) {
    std::ranges::shuffle(order, random);
    double logs = 0;
    for (const LinkedVariant* variant : order)
      logs += std::log(shares[variant].emplace_back(workload_.run(*variant)));
    means.push_back(std::exp(logs / static_cast<double>(order.size())));
    for (const LinkedVariant* variant : order) shares[variant].back() /= means.back();
  }
  std::map<std::string, double> times;
  for (const std::string& schedule : schedules)
    if (const LinkedVariant* variant = variantOf(schedule))
      times[schedule] = quantile(shares[variant], 0.5) * quantile(means, 0.5);
  return times;
}

} // namespace loopswap::corpus
