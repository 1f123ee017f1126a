#include "runtime/engine/process/process_info.h"

#include "runtime/support/read_text.h"
#include "runtime/support/text.h"

#include <xxhash.h>

#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <sstream>

namespace loopswap::engine {
namespace {

std::optional<std::uint32_t> firstNumberIn(std::initializer_list<const char*> variables) {
  for (const char* name : variables) {
    const std::string value = environmentValue(name);
    std::uint32_t number = 0;
    if (std::from_chars(value.data(), value.data() + value.size(), number).ec == std::errc())
      return number;
  }
  return std::nullopt;
}

} // namespace

std::uint32_t allowedProcessors() {
  std::array<cpu_set_t, 8> mask{};
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) return 1;
  return CPU_COUNT_S(sizeof mask, mask.data());
}

std::string describeCpu() {
  std::string model = "unknown";
  std::string traits;
  // Only the first processor is wanted, and the kernel is slow to describe hundreds.
  std::istringstream info(readText("/proc/cpuinfo", 8192));
  for (std::string line; std::getline(info, line) && !line.empty();) {
    const std::string name = trimmed(line.substr(0, line.find(':')));
    if (name == "model name") model = trimmed(line.substr(line.find(':') + 1));
    for (const char* trait : {"vendor_id", "cpu family", "model", "cache size", "flags",
                              "CPU implementer", "CPU part", "Features"})
      if (name == trait) traits += line;
  }
  std::array<char, 8> hash{};
  const auto digest = static_cast<std::uint32_t>(XXH3_64bits(traits.data(), traits.size()));
  return model + " (" +
         std::string(hash.data(), std::to_chars(hash.begin(), hash.end(), digest, 16).ptr) + ")";
}

bool runsUnderValgrind() {
  return environmentValue("LD_PRELOAD").find("/vgpreload_core-") != std::string::npos;
}

std::string programPath() {
  std::error_code error;
  return std::filesystem::read_symlink("/proc/self/exe", error);
}

std::optional<std::uint32_t> launcherRank() {
  return firstNumberIn({"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"});
}

std::uint32_t launcherRankCount() {
  // A launcher that gives only the rank has at least so many.
  return std::max(
      firstNumberIn({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}).value_or(1),
      launcherRank().value_or(0) + 1);
}

const std::filesystem::path& libraryPath() {
  static const std::filesystem::path path = [] {
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(&libraryPath), &library);
    std::error_code error;
    return std::filesystem::absolute(library.dli_fname ? library.dli_fname : "", error);
  }();
  return path;
}

std::filesystem::path findCompanion(const char* name, const char* built) {
  std::error_code error;
  const std::filesystem::path home = std::filesystem::canonical(libraryPath(), error).parent_path();
  const std::filesystem::path inBuild = home / built / name;
  return std::filesystem::exists(inBuild, error) ? inBuild : home / "loopswap" / name;
}

std::vector<std::string> workerEnvironment() {
  // hwloc's plugins load X11 and OpenCL, which takes milliseconds, and know nothing of caches.
  std::vector<std::string> variables{"HWLOC_PLUGINS_PATH="};
  for (char** variable = __environ; variable && *variable; ++variable)
    if (const std::string_view text = *variable;
        !text.starts_with("LD_PRELOAD=") && !text.starts_with("LD_AUDIT="))
      variables.emplace_back(text);
  return variables;
}

} // namespace loopswap::engine
