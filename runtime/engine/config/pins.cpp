#include "runtime/engine/config/pins.h"

#include "runtime/support/schedule_version.h"
#include "runtime/support/text.h"

#include <algorithm>
#include <charconv>
#include <sstream>
#include <stdexcept>

namespace loopswap::engine {
namespace {

Pin parseHeading(const std::string& heading) {
  Pin pin{.kernel = heading};
  const std::size_t colon = heading.rfind(':');
  if (colon == std::string::npos) return pin;
  std::string number = trimmed(heading.substr(colon + 1));
  const bool isForRun = number.ends_with('+');
  if (isForRun) number.pop_back();
  const char* end = number.data() + number.size();
  std::uint32_t line = 0;
  if (const auto parsed = std::from_chars(number.data(), end, line);
      parsed.ec == std::errc() && parsed.ptr == end)
    pin = {.kernel = trimmed(heading.substr(0, colon)), .line = line, .isForRun = isForRun};
  return pin;
}

/// A kernel's name may hold brackets, as in `operator[]`.
std::size_t closingBracket(const std::string& line) {
  int depth = 0;
  for (std::size_t i = 0; i < line.size(); ++i) {
    depth += (line[i] == '[') - (line[i] == ']');
    if (depth == 0) return i;
  }
  return std::string::npos;
}

} // namespace

std::vector<Pin> parsePins(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::vector<Pin> pins;
  std::string whole = withoutVersionLine(std::string(text));
  if (whole.find('\n') == std::string::npos) std::ranges::replace(whole, '\r', '\n');
  std::istringstream lines(whole);
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    line = line.substr(0, line.find('#'));
    const std::size_t endColumn = line.find_last_not_of(" \t\r") + 1;
    line = trimmed(line);
    if (line.starts_with('[')) {
      const std::size_t end = closingBracket(line);
      if (end == std::string::npos)
        throw std::invalid_argument("line " + std::to_string(number) + ", column " +
                                    std::to_string(endColumn + 1) + ": the heading has no ']'");
      pins.push_back(parseHeading(trimmed(line.substr(1, end - 1))));
      line = trimmed(line.substr(end + 1));
    }
    if (line.empty()) continue;
    if (pins.empty()) pins.emplace_back();
    pins.back().schedule += (pins.back().schedule.empty() ? "" : "\n") + line;
    std::string& placed = pins.back().placed;
    placed.append(number - 1 - std::ranges::count(placed, '\n'), '\n');
    placed.append(endColumn - line.size(), ' ').append(line);
  }
  for (const Pin& pin : pins)
    if (pin.schedule.empty()) throw std::invalid_argument("[" + pin.kernel + "] has no schedule");
  return pins;
}

const Pin* findPin(const std::vector<Pin>& pins, const std::string& kernel, std::uint32_t line,
                   RegionKind kind) {
  const auto rank = [](const Pin& pin) { return !pin.kernel.empty() + 2 * (pin.line != 0); };
  const Pin* best = nullptr;
  for (const Pin& pin : pins)
    if ((pin.kernel.empty() || lowerCase(pin.kernel) == lowerCase(kernel)) &&
        pin.isForRun == (kind == RegionKind::Run) && (pin.line == 0 || pin.line == line) &&
        (!best || rank(pin) >= rank(*best)))
      best = &pin;
  return kind == RegionKind::InnerNest && best != nullptr && best->line == 0 ? nullptr : best;
}

const Pin* findPin(const std::vector<Pin>& pins, const protocol::RegionDescriptor& region) {
  const auto has = [&](protocol::RegionFlag flag) { return (region.flags & flag) != 0; };
  const bool isInner = has(protocol::IsInnerRegion) && !has(protocol::IsPartOfRun);
  return findPin(pins, region.kernel, region.line,
                 has(protocol::IsRun) ? RegionKind::Run
                 : isInner            ? RegionKind::InnerNest
                                      : RegionKind::Nest);
}

bool yieldsToPins(const std::vector<Pin>& pins, const protocol::RegionDescriptor& region) {
  if (pins.empty() || region.innerPlaces == nullptr || findPin(pins, region)) return false;
  const RegionKind kind =
      (region.flags & protocol::IsRun) != 0 ? RegionKind::Nest : RegionKind::InnerNest;
  std::istringstream places(region.innerPlaces);
  for (std::string place; std::getline(places, place);)
    if (const Pin inner = parseHeading(place); findPin(pins, inner.kernel, inner.line, kind))
      return true;
  return false;
}

} // namespace loopswap::engine
