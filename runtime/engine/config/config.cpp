#include "runtime/engine/config/config.h"

#include "runtime/store/store.h"
#include "runtime/support/path_setting.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>

namespace loopswap::engine {
namespace {

constexpr std::array modeNames{"adapt", "off", "frozen", "verify", "stress"};

/// Setters throw std::invalid_argument.
struct Variable {
  const char* name;
  void (*set)(Config& config, const std::string& value);
  /// Otherwise an empty value leaves the default in `Config`.
  bool setsWhenEmpty = false;
};

template <std::size_t Count>
std::size_t choose(const std::string& value, const std::array<const char*, Count>& names) {
  const auto found = std::ranges::find(names, lowerCase(value));
  if (found != names.end()) return found - names.begin();
  std::string valid;
  for (const char* name : names) valid.append(valid.empty() ? "" : ", ").append(name);
  throw std::invalid_argument("the valid values are " + valid);
}

template <class Number>
Number numberIn(const std::string& value, Number least, Number most, const char* valid) {
  Number number{};
  const char* end = value.data() + value.size();
  const auto parsed = std::from_chars(value.data(), end, number);
  if (parsed.ec == std::errc() && parsed.ptr == end && number >= least && number <= most)
    return number;
  throw std::invalid_argument(std::string("the valid values are ") + valid);
}

/// The application may change its directory later.
std::filesystem::path anchored(const std::string& path) { return std::filesystem::absolute(path); }

void setThreads(Config& config, const std::string& value) {
  config.threads = lowerCase(value) == "auto"
                       ? UINT32_MAX
                       : numberIn<std::uint32_t>(value, 1, 65536, "auto and numbers from 1");
}

void setBudget(Config& config, const std::string& value) {
  const std::string percent = value.ends_with('%') ? value.substr(0, value.size() - 1) : value;
  config.budgetShare = numberIn(percent, 0.0, 100.0, "percentages from 0 to 100") / 100;
}

void setCounters(Config& config, const std::string& value) {
  const std::string word = lowerCase(value);
  config.simulates = word != "off";
  config.hardwareCounters = word != "off" && word != "simulated";
  if (config.hardwareCounters && word != "auto") config.counterEvents = value;
}

void setSchedule(Config& config, const std::string& value) {
  if (meansNoPath(value)) return;
  if (!value.starts_with('@')) {
    config.pins = parsePins(value);
    return;
  }
  const protocol::Bytes bytes = store::readFile(value.substr(1));
  config.pins = parsePins(std::string(bytes.begin(), bytes.end()));
  if (config.pins.empty()) throw std::invalid_argument("the file holds no schedule");
}

void setStore(Config& config, const std::string& value) {
  const std::filesystem::path directory = store::directoryFor(value);
  if (!directory.empty()) config.store = anchored(directory);
}

void setTrace(Config& config, const std::string& value) {
  if (meansNoPath(value)) return;
  // Only what the user wrote is a pattern.
  const std::filesystem::path directory =
      value.starts_with('/') ? "" : withPercentEscaped(std::filesystem::current_path());
  config.tracePattern = directory / value;
}

void setDump(Config& config, const std::string& value) {
  if (meansNoPath(value)) return;
  if (std::error_code error;
      std::filesystem::exists(value, error) && !std::filesystem::is_directory(value, error))
    throw std::invalid_argument("it is not a directory");
  config.dump = anchored(value);
}

void setWorker(Config& config, const std::string& value) {
  if (meansNoPath(value))
    throw std::invalid_argument("it must name a program; LOOPSWAP_MODE=off turns tuning off");
  config.worker = anchored(value);
}

using Text = const std::string&;
constexpr std::array<Variable, 12> variables{{
    {"LOOPSWAP_MODE", [](Config& c, Text v) { c.mode = static_cast<Mode>(choose(v, modeNames)); }},
    {"LOOPSWAP_FP", [](Config& c, Text v) { c.fastMath = choose(v, std::array{"exact", "fast"}); }},
    {"LOOPSWAP_THREADS", setThreads},
    {"LOOPSWAP_BUDGET", setBudget},
    {"LOOPSWAP_COUNTERS", setCounters},
    {"LOOPSWAP_CACHES", [](Config& c, Text v) { c.caches = v; }},
    {"LOOPSWAP_SYMBOLS",
     [](Config& c, Text v) { c.symbols = jit::Symbols(choose(v, jit::symbolsNames)); }},
    {"LOOPSWAP_SCHEDULE", setSchedule},
    {"LOOPSWAP_TRACE", setTrace},
    {.name = "LOOPSWAP_STORE", .set = setStore, .setsWhenEmpty = true},
    {"LOOPSWAP_DUMP", setDump},
    {"LOOPSWAP_WORKER", setWorker},
}};

/// Whether loopswap's own tools set it, to pass something to each other.
bool isInternal(std::string_view name) {
  return name == "LOOPSWAP_CAPTURE" || name.starts_with("LOOPSWAP_PLUGIN_") ||
         name.starts_with("LOOPSWAP_TEST_");
}

/// Environment modules set these for every package that they load.
bool describesInstallation(std::string_view name) {
  constexpr std::array<std::string_view, 5> names = {
      "LOOPSWAP_ROOT", "LOOPSWAP_DIR", "LOOPSWAP_HOME", "LOOPSWAP_PREFIX", "LOOPSWAP_VERSION"};
  return std::ranges::count(names, name) > 0;
}

/// The Levenshtein distance.
std::size_t editDistance(const std::string& from, const std::string& to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column < row.size(); ++column) {
      const std::size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

const char* nearestSetting(const std::string& name) {
  return std::ranges::min(variables, {},
                          [&](const Variable& variable) {
                            return editDistance(lowerCase(name), lowerCase(variable.name));
                          })
      .name;
}

} // namespace

const char* nameOf(Mode mode) { return modeNames.at(static_cast<std::size_t>(mode)); }

Settings environmentSettings() {
  Settings settings;
  for (const Variable& variable : variables)
    settings[variable.name] = environmentValue(variable.name);
  return settings;
}

std::vector<std::string> unknownVariables() {
  std::vector<std::string> messages;
  for (char** variable = __environ; variable && *variable; ++variable) {
    const std::string_view text = *variable;
    if (!text.starts_with("LOOPSWAP_")) continue;
    const std::string name(text.substr(0, text.find('=')));
    if (!isSetting(name) && !isInternal(name) && !describesInstallation(name))
      messages.push_back("ignoring " + name + ": there is no such variable; the nearest is " +
                         nearestSetting(name));
  }
  return messages;
}

bool isSetting(const std::string& name) {
  return std::ranges::any_of(variables, [&](auto& variable) { return name == variable.name; });
}

Config parseConfig(const Settings& settings, std::uint32_t processors) {
  Config config;
  for (const Variable& variable : variables) {
    const auto found = settings.find(variable.name);
    if (found == settings.end()) continue;
    const std::string value = trimmed(found->second);
    try {
      if (!value.empty() || variable.setsWhenEmpty) variable.set(config, value);
    } catch (const std::exception& error) {
      config.problems.push_back("ignoring " + found->first + "=" + value + ": " + error.what());
    }
  }
  config.threads = std::min(config.threads, processors);
  return config;
}

} // namespace loopswap::engine
