#pragma once

#include "passes/analysis/dependences.h"
#include "passes/plan/search/refusal_log.h"

namespace loopswap {

enum class Legality : std::uint8_t {
  Legal,
  Illegal, ///< A command does not apply, or a dependence is broken.
  Unknown, ///< The analysis gave up.
};

/// Tells the planner whether commands for one form of a region apply and keep every dependence in
/// order. Commands that keep the order are left out, which saves many checks and shortens the
/// others. So a yes is only very likely, and compiling checks the whole schedule.
class LegalityCache {
public:
  /// `tree` is what `restructuring` made of the region. All must outlive it.
  LegalityCache(const Tree& tree, const Schedule& restructuring, const Dependences& dependences,
                RefusalLog& refusals)
      : tree_(tree), restructuring_(restructuring), dependences_(dependences), refusals_(refusals) {
  }

  /// With `within`, looks only at that loop and the statements around it. The reason for any answer
  /// but Legal goes to the log. A time-out is thrown and not remembered, so asking again may help.
  Legality check(Schedule commands, const std::string& within = {});

private:
  const Tree& tree_;
  const Schedule& restructuring_;
  const Dependences& dependences_;
  RefusalLog& refusals_;
  /// By schedule and loop; no loop stands for the whole tree.
  std::map<std::pair<std::string, std::string>, Legality> answers_;
};

} // namespace loopswap
