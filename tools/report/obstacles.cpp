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

constexpr std::string_view ownLoopAdvice =
    "Make that test in a loop of its own, before or after this one.";
constexpr std::string_view innerLoopsAdvice =
    "Nothing is needed: the loops inside it are tuned one by one.";
constexpr std::string_view splitAdvice = "Split the nest into smaller ones.";
constexpr std::string_view allocationAdvice = "Allocate before the loop. If flang allocates for an "
                                              "array expression, build with `-fstack-arrays`.";

/// The first words that a reason holds decide. A callee's name may hold any single word, so those
/// come after "calls ".
constexpr auto adviceByWords = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"a size or pointer", "Copy the loop's sizes and pointers into local variables before it."},
    {"row pointers", "Keep the rows in one array, and compute their offsets."},
    {"every call takes the side exit", "Switch that call off. If the line declares an array, that "
                                       "is over 16 KiB: allocate it before the loop."},
    {"counters alone decide",
     "Make that call from a loop around this one, or rely on the loops inside."},
    {"side exit", ownLoopAdvice},
    {"too short",
     "Leave it, or call it from a loop in the same file, which can then be tuned with it."},
    {"already vectorized", "Leave it. To tune it anyway, name its function with --kernel."},
    {"has no counter", "Keep its items in an array, and count through that."},
    {"which arrays its inner", innerLoopsAdvice},
    {"strides of its inner", innerLoopsAdvice},
    {"OpenMP chunks", innerLoopsAdvice},
    {"the OpenMP runtime", "Put the OpenMP directive on the outermost loop that it can take."},
    {"SIMD pragma", "Drop the pragma, or build with -ffast-math."},
    {"-fveclib changes", "Build without -fveclib, or with -ffast-math."},
    {"sin and cos", "Compute the sines and the cosines in two loops."},
    {"become constants", "Pass those operands at run time."},
    {"whose target", "Compile the function and its caller for the same target."},
    {"needs locals", "Pass the callee its large arrays as arguments."},
    {"calls setjmp", "Move the loop into a function of its own."},
    {"input and output",
     "Collect the values in an array, and read or write that outside the loop."},
    {"Fortran's runtime", "Write that line's array expression or intrinsic as a loop."},
    {"size of a temporary", allocationAdvice},
    {"allocates or frees", allocationAdvice},
    {"temporary array has", "Work on the data in blocks, so that the temporary is smaller."},
    {"calls malloc", allocationAdvice},
    {"calls operator new", allocationAdvice},
    {"through a pointer",
     "Call the function by its name. If it is in another file, build with --ipo."},
    {"calls ",
     "Move the call out of the loop. If the callee is in another file, build with --ipo."},
    {"on the stack", "Declare the array before the loop."},
    {"local array", "Declare the array before the loop."},
    {"volatile", "Work on plain variables in the loop, and make that access once after it."},
    {"atomic", "Work on plain variables in the loop, and make that access once after it."},
    {"catches exceptions", "Put the try block around the loop, and not in it."},
    {"inline assembly", "Write that operation in the source's own language."},
    {"errno", "Test errno once, after the loop."},
    {"in the middle", "Enter the loop only at its top."},
    {"into the middle", "Enter the loop only at its top."},
    {"computes with", "Compute with float, double and integers of up to 64 bits."},
    {"sanitizer", "Build without the sanitizer."},
    {"strict floating-point", "Build without -frounding-math, -ffp-model=strict or FENV_ACCESS."},
    {"optnone", "Remove that attribute."},
    {"overlap", "Pass arrays that do not overlap."},
    {"mapped twice", "Map the file only once."},
    {"worker", "Run `loopswap doctor`, which tests the worker."},
    {"more than", splitAdvice},
    {"too long", splitAdvice},
});

/// A smaller predicted gain is not worth a change of the results.
constexpr double leastGainOfFastMode = 1.1;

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

Finding findingOfReduction(std::string_view text, std::string_view array, std::int64_t line) {
  const std::string reason = fmt::format("the reduction into {} must keep its order", array);
  const std::string_view digits = between(text, "for a predicted ", "x");
  double gain = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), gain).ec == std::errc() &&
      gain < leastGainOfFastMode)
    return {line, reason,
            "Leave it: even with `LOOPSWAP_FP=fast`, it is predicted to gain nothing."};
  return {line, reason,
          fmt::format("`LOOPSWAP_FP=fast` lets it run in vectors, {}but changes its rounding.",
                      gain > 0 ? fmt::format("for a predicted {}x, ", digits) : ""),
          Remedy::FastMode};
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
    return {ObstacleKind::Reduction, findingOfReduction(text, array, line)};
  if (source == sink && dataDecidesAddresses)
    return {ObstacleKind::Dependence,
            {line, fmt::format("two iterations may update the same element of {}", array),
             "Let each iteration store its own result, and combine them in a second loop."}};
  const std::string where = source > 0 && source != sink ? fmt::format(" at line {}", source) : "";
  if (mentions(text, "flow dependence"))
    return {ObstacleKind::Dependence,
            {line, fmt::format("an iteration may need {} from an earlier one{}", array, where),
             "If it is a sum, add to it in one place. Otherwise run several such recurrences in "
             "one loop."}};
  return {ObstacleKind::Dependence,
          {line, fmt::format("an iteration may overwrite {} after another's use{}", array, where),
           "If it only holds intermediate values, declare it inside the loop."}};
}

RankedFinding findingOfRemark(const TracedRemark& remark, bool dataDecidesAddresses) {
  if (mentions(remark.text, " dependence on "))
    return findingOfDependence(remark, dataDecidesAddresses);
  if (const std::int64_t line = lineAfter(remark.text, "side exit at line "))
    return {ObstacleKind::EarlyExit,
            {line, "the loop can stop here, and " + std::string(between(remark.text, "; ", ";")),
             std::string(ownLoopAdvice)}};
  if (mentions(remark.text, "ends on a test of its data"))
    return {ObstacleKind::EarlyExit,
            {remark.line, "the loop can end on a test of its data",
             "Find its count in a loop of its own, and do the work in a second one."}};
  if (remark.text.starts_with("it is unknown"))
    return {ObstacleKind::Other, {remark.line, remark.text, std::string(splitAdvice)}};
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

std::string adviceOnRefusal(const std::string& reason) {
  for (const auto& [words, advice] : adviceByWords)
    if (mentions(reason, words)) return std::string(advice);
  return "Only a change to the source can remove this.";
}

Finding findingOfRefusal(const TracedRemark& refusal) {
  return {refusal.line, refusal.text, adviceOnRefusal(refusal.text)};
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
