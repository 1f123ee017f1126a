#include "tools/report/write_csv.h"

#include "tools/report/csv.h"

#include <algorithm>

namespace loopswap::report {
namespace {

/// The usual levels always have their columns, so that scripts can count on them.
std::vector<std::string> columnLevels(const std::vector<ShapeOfRegion>& shapes) {
  std::vector<std::string> levels{"L1", "L2", "L3", "TLB"};
  for (const ShapeOfRegion& entry : shapes)
    for (const std::string& level : levelsOf(*entry.shape))
      if (std::ranges::find(levels, level) == levels.end()) levels.push_back(level);
  return levels;
}

} // namespace

void writeCsv(std::ostream& out, const TracedRun& trace) {
  const std::vector<ShapeOfRegion> shapes = trace.shapesByTime();
  const std::vector<std::string> levels = columnLevels(shapes);
  CsvWriter csv(out);
  for (const char* heading :
       {"kernel", "file", "line", "shape", "variant", "winner", "schedule", "loop_order",
        "vector_width", "calls", "median_ns", "low_ns", "high_ns", "speed_up", "source"})
    csv.text(heading);
  for (const std::string& level : levels) csv.text(level + "_predicted").text(level + "_measured");
  csv.endRow();

  for (const auto& [region, shape, regionId, shapeId] : shapes)
    for (const auto& [id, variant] : shape->variants) {
      csv.text(region->kernel).text(region->file).number(region->line).text(shape->label());
      csv.number(id).number(id == shape->winner ? 1 : 0);
      csv.text(variant.schedule).text(variant.loopOrder).number(variant.vectorWidth);
      csv.number(variant.calls).number(variant.medianNs).number(variant.lowNs);
      csv.number(variant.highNs).number(shape->speedUp(variant)).text(variant.source);
      for (const std::string& level : levels)
        csv.number(predictedAt(variant, level)).number(missesAt(variant.measured, level));
      csv.endRow();
    }
}

} // namespace loopswap::report
