#include "tools/worker/explain_advice.h"

#include "tools/report/obstacles.h"

#include <fmt/format.h>

namespace loopswap::worker {
namespace {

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

std::string reasonAndAdvice(const protocol::ShapeDescription& description, std::int64_t line) {
  const std::optional<report::Finding> finding = findingOf(description);
  if (!finding) return "";
  return fmt::format("\n  Reason and advice{}\n    line {}: {}\n    {}\n",
                     description.refusal ? "" : ", if no candidate wins",
                     finding->line > 0 ? finding->line : line, finding->reason, finding->advice);
}

} // namespace loopswap::worker
