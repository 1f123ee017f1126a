#include "tools/report/diagnose_place.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace loopswap::report {
namespace {

constexpr double leastShareOfPageFaults = 0.3;
/// A callee with this share of a place's time is the cause of that time.
constexpr double leastShareOfCallee = 0.5;

bool startsWithAny(std::string_view name, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts,
                             [&](std::string_view start) { return name.starts_with(start); });
}

bool isRegion(const SampledPlace& place) {
  return place.kind == PlaceKind::Region || place.kind == PlaceKind::Run;
}

bool allocates(std::string_view name) {
  constexpr auto allocators = std::to_array<std::string_view>(
      {"malloc", "calloc", "realloc", "free", "aligned_alloc", "posix_memalign"});
  return std::ranges::count(allocators, name) > 0 ||
         startsWithAny(name, {"operator new", "operator delete"});
}

Finding withAdviceToKeepMemory(Finding finding) {
  finding.advice =
      fmt::format("Allocate once and reuse the memory, or run with `{}`.", keepMemorySettings);
  finding.remedy = Remedy::KeepMemory;
  return finding;
}

/// For a function whose time no change to a loop would save.
std::optional<std::string> adviceOnLibraryCall(std::string_view name) {
  if (startsWithAny(name,
                    {"MPI_", "PMPI_", "mpi_", "pmpi_", "ompi_", "libmpi", "libopen-pal", "mca_"}))
    return "That is communication, or waiting for other ranks. Check that their work is even.";
  if (startsWithAny(name, {openMpRuntime}))
    return "Give each parallel region more work, and divide it evenly.";
  if (name.ends_with("printf") || name.ends_with("scanf") || name.ends_with("input and output") ||
      name == "read" || name == "write" || name == "fread" || name == "fwrite")
    return "That is input or output. Do less of it, or in larger binary blocks.";
  return std::nullopt;
}

std::string percentOf(double part, double whole) {
  return fmt::format("{:.0f}%", 100 * std::min(part / whole, 1.0));
}

Finding findingOfColdRegion(const SampledPlace& place, const TracedRun& trace) {
  if (trace.processes.front().mode == "frozen")
    return {place.line, "the store had no winner for it, and frozen mode does not search",
            "Run `loopswap tune` first.", Remedy::Tune};
  return {place.line, "these calls never got hot, as when each is very brief or has other sizes",
          "Give each call more work, as by moving the loop around it into its function."};
}

Finding findingOfFunction(const SampledPlace& place) {
  if (place.kernel == openMpRuntime)
    return {0, "this is not a loop, but threads that wait for each other"};
  if (!place.file.empty())
    return {0, "this is not a loop, but the rest of the function",
            "loopswap tunes only loops, so this needs a change to the source."};
  return {
      0, "loopswap saw no loop in it",
      "If it has loops, compile it with `loopswap-cc` or another wrapper, and with -g and --auto."};
}

} // namespace

Outcome outcomeOf(const SampledPlace& place) {
  if (isRegion(place)) return Outcome::NotTried;
  return place.kind == PlaceKind::Loop ? Outcome::NoRegion : Outcome::OutsideLoops;
}

std::optional<Finding> findPageFaults(const SampledPlace& place, const TracedRun& trace) {
  if (place.systemNs <= leastShareOfPageFaults * place.ns || !trace.isWellSampled(place.systemNs))
    return std::nullopt;
  return withAdviceToKeepMemory(
      {place.line, fmt::format("{} of its time is page faults, on memory that is newly allocated",
                               percentOf(place.systemNs, place.ns))});
}

Finding findingOfPlace(const SampledPlace& place, const TracedRun& trace) {
  if (place.callee.empty())
    if (const std::optional<Finding> faults = findPageFaults(place, trace)) return *faults;
  if (isRegion(place)) return findingOfColdRegion(place, trace);
  Finding finding = place.kind == PlaceKind::Loop
                        ? Finding{place.reason.line, "the loop " + place.reason.text,
                                  adviceOnRefusal(place.reason.text)}
                        : findingOfFunction(place);
  const bool calleeDecides = place.calleeNs > leastShareOfCallee * place.ns;
  if (calleeDecides)
    finding.reason +=
        fmt::format(" ({} of the time is in {})", percentOf(place.calleeNs, place.ns),
                    finding.reason.ends_with(" " + place.callee) ? "that call" : place.callee);
  if (calleeDecides && allocates(place.callee)) return withAdviceToKeepMemory(finding);
  if (calleeDecides || place.file.empty())
    finding.advice =
        adviceOnLibraryCall(calleeDecides ? place.callee : place.kernel).value_or(finding.advice);
  return finding;
}

} // namespace loopswap::report
