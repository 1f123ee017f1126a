#include "tools/report/obstacles.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <sstream>

namespace loopswap::report {
namespace {

/// The later kinds are more often the whole cause, and easier to remove.
enum class ObstacleKind : std::uint8_t { Other, Dependence, EarlyExit, Reduction, Overlap };
using RankedFinding = std::pair<ObstacleKind, Finding>;

bool mentions(std::string_view text, std::string_view words) {
  return text.find(words) != std::string_view::npos;
}

/// What lies between the first `start` and the next `end`, or the end of the text.
std::string_view between(std::string_view text, std::string_view start, std::string_view end) {
  const std::size_t found = text.find(start);
  if (found == std::string_view::npos) return {};
  text.remove_prefix(found + start.size());
  return text.substr(0, text.find(end));
}

std::int64_t lineAfter(std::string_view text, std::string_view words) {
  const std::string_view digits = between(text, words, " ");
  std::int64_t line = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), line);
  return line;
}

RankedFinding findingOfDependence(const TracedRemark& remark, bool dataDecidesAddresses) {
  const std::string_view text = remark.text;
  const std::string_view array = between(text, "dependence on ", " from line ");
  const std::int64_t source = lineAfter(text, " from line "), sink = lineAfter(text, " to line ");
  const std::int64_t line = sink > 0 ? sink : remark.line;
  const std::string_view overlap = text.substr(std::min(text.rfind("; "), text.size() - 2) + 2);
  if (overlap.ends_with(" might overlap"))
    return {ObstacleKind::Overlap,
            {line,
             mentions(overlap, "an array") ? "arrays behind its pointers might overlap"
                                           : std::string(overlap),
             "If they never do, copy their pointers into restrict variables before the loop."}};
  if (mentions(text, "LOOPSWAP_FP=fast"))
    return {ObstacleKind::Reduction,
            {line, fmt::format("the reduction into {} must keep its order", array),
             "LOOPSWAP_FP=fast lets it run in vectors, but changes its rounding.",
             Remedy::FastMode}};
  if (source == sink && dataDecidesAddresses)
    return {ObstacleKind::Dependence,
            {line, fmt::format("two iterations may update the same element of {}", array),
             "Let each iteration store its own result, and combine them in a second loop."}};
  const std::string where = source > 0 && source != sink ? fmt::format(" at line {}", source) : "";
  if (mentions(text, "flow dependence"))
    return {
        ObstacleKind::Dependence,
        {line, fmt::format("an iteration may need {} from an earlier one{}", array, where),
         "Only independent iterations fill vectors: run several such recurrences in one loop."}};
  return {ObstacleKind::Dependence,
          {line, fmt::format("an iteration may overwrite {} after another's use{}", array, where),
           "If it only holds intermediate values, declare it inside the loop."}};
}

RankedFinding findingOfRemark(const TracedRemark& remark, bool dataDecidesAddresses) {
  if (mentions(remark.text, " dependence on "))
    return findingOfDependence(remark, dataDecidesAddresses);
  if (mentions(remark.text, "ends on a test of its data"))
    return {ObstacleKind::EarlyExit,
            {remark.line, "the loop can end on a test of its data",
             "Give it a count that is known at its start, and move error checks to another loop."}};
  return {ObstacleKind::Other,
          {remark.line, remark.text, "Simplify this loop until its iterations are all alike."}};
}

/// The order also names the values that a `let` binds, which are no loops of the source.
std::size_t depthOf(const TracedVariant& original) {
  std::istringstream counters(original.loopOrder);
  std::size_t depth = 0;
  for (std::string counter; counters >> counter;)
    if (!mentions(original.loops, "let " + counter + " = ")) ++depth;
  return depth;
}

} // namespace

std::optional<std::string> adviceOnRefusal(const std::string& reason) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 8> adviceByWords{{
      {"a size or pointer", "Copy the loop's sizes and pointers into local variables before it."},
      {"row pointers", "Keep the rows in one array, and compute their offsets."},
      {"side exit", "Make the test in a loop of its own, or switch the call off."},
      {"calls ", "Move the call out of the loop, or let the compiler inline the callee."},
      {"overlap", "Pass arrays that do not overlap."},
      {"mapped twice", "Map the file only once."},
      {"worker", "Run `loopswap doctor`, which tests the worker."},
      {" too ", "Split the nest into smaller ones."},
  }};
  for (const auto& [words, advice] : adviceByWords)
    if (mentions(reason, words)) return std::string(advice);
  return std::nullopt;
}

Finding findingOfRefusal(const TracedRemark& refusal) {
  return {refusal.line, refusal.text,
          adviceOnRefusal(refusal.text).value_or("Only a change to the source can remove this.")};
}

bool accessesIndirectly(const TracedVariant& variant) { return mentions(variant.loops, " @ "); }

std::optional<Finding> mainObstacle(const std::vector<TracedRemark>& remarks,
                                    const TracedVariant& original) {
  if (remarks.empty() || remarks.size() < depthOf(original)) return std::nullopt;
  const bool indirect = accessesIndirectly(original);
  // Of two alike, the later one is about a loop further in.
  RankedFinding best = findingOfRemark(remarks.front(), indirect);
  for (const TracedRemark& remark : remarks)
    if (RankedFinding found = findingOfRemark(remark, indirect); found.first >= best.first)
      best = std::move(found);
  return best.second;
}

} // namespace loopswap::report
