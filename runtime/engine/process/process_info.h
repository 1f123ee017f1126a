// Facts about the process and the machine it runs on.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace loopswap::engine {

/// How many processors the calling thread's affinity mask allows.
std::uint32_t allowedProcessors();
/// The model, and a hash of everything that decides which instructions it runs.
std::string describeCpu();
/// Valgrind's simulated processor lacks instructions of the real one, for which the worker
/// compiles.
bool runsUnderValgrind();
/// The path of the running executable, or empty.
std::string programPath();
/// From the variables that MPI launchers set.
std::optional<std::uint32_t> launcherRank();
std::uint32_t launcherRankCount();
/// Where this library is. The loader may know only a relative path, so the first call must come
/// before the application can change its directory.
const std::filesystem::path& libraryPath();
/// A file that comes with this library: in `loopswap` beside it once installed, or else at `built`
/// from it.
std::filesystem::path findCompanion(const char* name, const char* built);
/// This process's environment, without what would load the application's tools into the worker.
std::vector<std::string> workerEnvironment();

} // namespace loopswap::engine
