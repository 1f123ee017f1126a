#pragma once

#include "tools/report/trace.h"

#include <nlohmann/json_fwd.hpp>

#include <ostream>

namespace loopswap::report {

/// The report as docs/reports.md describes it.
nlohmann::json reportJson(const Trace& trace);

/// Bytes that are not UTF-8 are replaced.
std::string jsonText(const nlohmann::json& json);

void writeJson(std::ostream& out, const Trace& trace);

} // namespace loopswap::report
