// The file that goes with a bug report. docs/formats.md describes it.
#pragma once

#include "tools/doctor/readings.h"

#include <filesystem>

namespace loopswap::doctor {

/// As JSON, with the model's predictions and the checks of this release.
std::string printReadings(const Readings& readings);

/// These throw std::runtime_error, naming the file. Predictions and checks are not read back.
void saveReadings(const Readings& readings, const std::filesystem::path& path);
Readings loadReadings(const std::filesystem::path& path);

} // namespace loopswap::doctor
