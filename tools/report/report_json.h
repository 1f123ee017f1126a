#pragma once

#include "tools/report/diagnosis.h"

#include <nlohmann/json_fwd.hpp>

#include <ostream>

namespace loopswap::report {

/// The report as docs/formats.md describes it.
void writeJson(std::ostream& out, const TracedRun& trace);

/// Parts of it: all but the regions, and one shape.
nlohmann::json runJson(const TracedRun& trace);
nlohmann::json shapeJson(Id id, const TracedShape& shape, const Finding& finding);
/// The fields that say what became of a shape, why, and what to do.
nlohmann::json findingJson(const Finding& finding);

/// Bytes that are not UTF-8 are replaced.
std::string jsonText(const nlohmann::json& json);
std::string jsonString(const std::string& text);

} // namespace loopswap::report
