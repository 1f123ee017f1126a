#include "passes/plan/remarks.h"

#include "passes/analysis/check_legality.h"
#include "passes/plan/space/nests.h"
#include "passes/transform/normalize.h"
#include "passes/tree/error.h"
#include "passes/tree/reduction.h"
#include "passes/tree/walk.h"

#include <fmt/format.h>

namespace loopswap {
namespace {

constexpr std::size_t mostLoopsExamined = 32;

/// Reductions of one kind into one array commute in fast mode.
Dependences inFastMode(const Tree& tree, Dependences dependences) {
  std::map<int, std::pair<std::string, ReductionKind>> reductions;
  forEachStatement(relaxArithmetic(tree).body, {}, [&](const Statement& statement, const Cursor&) {
    if (const std::optional<ReductionKind> kind = matchReduction(statement))
      reductions[statement.id] = {statement.target.array, *kind};
  });
  for (Dependence& each : dependences.all) {
    const auto source = reductions.find(each.source), sink = reductions.find(each.sink);
    each.commutes |= source != reductions.end() && sink != reductions.end() &&
                     source->second == sink->second && source->second.first == each.array;
  }
  return dependences;
}

std::optional<std::string> obstacleTo(const Loop& loop, const Tree& tree,
                                      const Dependences& dependences,
                                      std::optional<Dependences>& relaxed) {
  if (loop.kind == LoopKind::While)
    return fmt::format("loop {} {}", loop.counter, endsOnDataRemark);
  if (loop.kind != LoopKind::Sequential) return std::nullopt;
  const Tree part = isolateLoop(tree, loop.counter);
  try {
    const Tree lanes = vectorize(part, loop.counter, {.width = 2}, {});
    const Dependence* broken = findBrokenDependence(lanes, dependences);
    if (broken == nullptr) return std::nullopt;
    if (!relaxed) relaxed = inFastMode(tree, dependences);
    // Fast mode is no remedy while another dependence remains, so that one is named instead.
    const Dependence* remaining = relaxed->all[broken - dependences.all.data()].commutes
                                      ? findBrokenDependence(lanes, *relaxed)
                                      : broken;
    if (remaining != nullptr) broken = remaining;
    std::string text = fmt::format("loop {} cannot run in vector lanes as it stands: {}",
                                   loop.counter, dependences.describe(*broken));
    if (remaining == nullptr) text += fmt::format("; {}", fastModeRemark);
    for (const auto& [a, b] : tree.mayAlias)
      if (a == broken->array || b == broken->array)
        return text + fmt::format("; {} and {} might overlap", a, b);
    return text;
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::Bug) throw;
    if (!error.isUnknown()) return error.what();
    return fmt::format("it is unknown whether loop {} can run in vector lanes: {}", loop.counter,
                       error.what());
  }
}

} // namespace

std::vector<protocol::Remark> remarksOn(const Tree& tree, const Dependences& dependences) {
  std::vector<protocol::Remark> remarks;
  std::size_t examined = 0;
  std::optional<Dependences> relaxed;
  forEachLoop(tree.body, {}, [&](const Loop& loop, const Cursor&) {
    if (++examined > mostLoopsExamined) return;
    if (std::optional<std::string> obstacle = obstacleTo(loop, tree, dependences, relaxed))
      remarks.push_back({loop.line, std::move(*obstacle)});
  });
  return remarks;
}

} // namespace loopswap
