// The user's settings. The LOOPSWAP_* variables, and the same names given to `loopswap_configure`,
// are parsed once into a Config, which is all that the rest of the runtime reads. A bad value is
// never fatal: it gives a message and leaves the default. pins.h parses LOOPSWAP_SCHEDULE.
#pragma once

#include "runtime/engine/config/pins.h"
#include "runtime/jit/linker.h"

#include <filesystem>
#include <map>

namespace loopswap::engine {

enum class Mode : std::uint8_t { Adapt, Off, Frozen, Verify, Stress };
const char* nameOf(Mode mode);
/// Whether the mode searches for the variants of shapes that get hot.
inline bool tunesHotShapes(Mode mode) { return mode == Mode::Adapt || mode == Mode::Verify; }

struct Config {
  Mode mode = Mode::Adapt;
  bool fastMath = false;
  std::uint32_t threads = 1;
  double budgetShare = 0.02;
  bool hardwareCounters = true;
  bool simulates = true;
  std::string counterEvents;
  std::string caches;
  jit::Symbols symbols = jit::Symbols::Off;
  std::vector<Pin> pins;
  /// No variable sets this. See `dispatch::Options::awaited`.
  bool awaited = false;
  /// Each of these is empty if it is not wanted.
  std::string tracePattern;
  std::filesystem::path store;
  std::filesystem::path dump;
  std::filesystem::path worker;

  /// A message for each bad value, which is left at its default.
  std::vector<std::string> problems;
};

/// By variable name.
using Settings = std::map<std::string, std::string>;

/// Every variable; one that is not set is empty.
Settings environmentSettings();
/// A message for each variable in the environment that has our prefix but is not ours.
std::vector<std::string> unknownVariables();
bool isSetting(const std::string& name);
/// An empty value means the default. With no LOOPSWAP_STORE at all, there is no store.
/// `processors` is how many the process may use.
Config parseConfig(const Settings& settings, std::uint32_t processors);

} // namespace loopswap::engine
