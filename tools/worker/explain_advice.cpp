#include "tools/worker/explain_advice.h"

#include "passes/shape_compiler.h"
#include "tools/report/obstacles.h"

#include <fmt/format.h>

#include <algorithm>

namespace loopswap::worker {
namespace {

double bestPredictedNs(const protocol::ShapeRequest& call) {
  ShapeCompiler compiler(call);
  double bestNs = compiler.description().original.predictedNs;
  // The first proposal is kept short.
  for (int proposal = 0; proposal < 2; ++proposal)
    for (const protocol::Candidate& candidate : compiler.propose({}).candidates)
      bestNs = std::min(bestNs, candidate.predictedNs);
  return bestNs;
}

std::string gainOfFastMode(protocol::ShapeRequest call) {
  const double exactNs = bestPredictedNs(call);
  call.options.fastMath = true;
  const double fastNs = bestPredictedNs(call);
  if (fastNs <= 0) return "";
  return fmt::format(
      "    It is predicted to reach {:.2f}x the speed of the best exact candidate.\n",
      exactNs / fastNs);
}

std::optional<report::Finding> findingOf(const protocol::ShapeDescription& description) {
  if (description.refusal)
    return report::findingOfRefusal({description.refusal->line, description.refusal->text});
  std::vector<report::TracedRemark> remarks;
  remarks.reserve(description.remarks.size());
  for (const protocol::Remark& remark : description.remarks)
    remarks.push_back({remark.line, remark.text});
  return report::mainObstacle(
      remarks, {.loopOrder = description.original.loopOrder, .loops = description.originalLoops});
}

} // namespace

std::string reasonAndAdvice(const protocol::ShapeRequest& call,
                            const protocol::ShapeDescription& description, std::int64_t line) {
  const std::optional<report::Finding> finding = findingOf(description);
  if (!finding) return "";
  return fmt::format("\n  Reason and advice{}\n    line {}: {}\n    {}\n{}",
                     description.refusal ? "" : ", if no candidate wins",
                     finding->line > 0 ? finding->line : line, finding->reason, finding->advice,
                     finding->remedy == report::Remedy::FastMode ? gainOfFastMode(call) : "");
}

} // namespace loopswap::worker
