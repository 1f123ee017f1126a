#include "tools/wrapper/installation.h"

namespace loopswap::wrapper {
namespace {

namespace fs = std::filesystem;

/// Both are relative to the executable's directory.
struct Places {
  fs::path installed;
  fs::path built;
};

Places placesOf(Part part) {
  const fs::path bin = LOOPSWAP_BINDIR;
  const fs::path lib = fs::path(LOOPSWAP_LIBDIR).lexically_relative(bin);
  switch (part) {
  case Part::Plugin:
    return {lib / "loopswap/loopswap-plugin.so", "../../passes/embed/loopswap-plugin.so"};
  case Part::GfortranPlugin:
    return {lib / "loopswap/loopswap-gfortran.so", "../wrapper/loopswap-gfortran.so"};
  case Part::Runtime: return {lib / "libloopswap.so", "../../runtime/libloopswap.so"};
  case Part::Worker: return {lib / "loopswap/loopswap-worker", "../worker/loopswap-worker"};
  case Part::Tuner: return {lib / "loopswap/loopswap-tuner", "../tuner/loopswap-tuner"};
  case Part::Ipo: return {lib / "loopswap/loopswap-ipo", "../ipo/loopswap-ipo"};
  case Part::Parallel:
    return {lib / "loopswap/libloopswap-parallel.so",
            "../../runtime/parallel/libloopswap-parallel.so"};
  case Part::Winners:
    return {lib / "loopswap/libloopswap-winners.a", "../../runtime/winners/libloopswap-winners.a"};
  case Part::Headers: break;
  }
  return {fs::path(LOOPSWAP_INCLUDEDIR).lexically_relative(bin) / "loopswap",
          LOOPSWAP_SOURCE_HEADERS};
}

} // namespace

std::optional<fs::path> findPart(Part part) {
  std::error_code error;
  const fs::path home = fs::read_symlink("/proc/self/exe", error).parent_path();
  const Places places = placesOf(part);
  for (const fs::path& place : {places.installed, places.built})
    if (fs::exists(home / place, error)) return (home / place).lexically_normal();
  return std::nullopt;
}

fs::path requirePart(Part part) {
  if (const std::optional<fs::path> found = findPart(part)) return *found;
  throw std::runtime_error(placesOf(part).installed.filename().string() +
                           " is missing from this installation");
}

} // namespace loopswap::wrapper
