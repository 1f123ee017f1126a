#include "passes/plan/recipe_ideas.h"
#include "passes/transform/loop_editing.h"
#include "passes/tree/lanes.h"

#include <algorithm>

namespace loopswap {
namespace {

constexpr std::size_t mostFusedLoops = 6;
constexpr std::size_t mostCutsTried = 8;

bool isDeep(const NodePtr& node) {
  return node->loop() != nullptr && node->loop()->kind == LoopKind::Sequential &&
         !std::ranges::all_of(bodyOf(*node), [](const NodePtr& n) { return isStraightLine(*n); });
}

/// Bytes that one iteration of `sweep` moves on to, over all arrays.
double sliceBytes(const Body& body, const Names& sweeps, const Tree& tree) {
  std::map<std::string, std::int64_t> strides;
  forEachStatement(body, {}, [&](const Statement& statement, const Cursor&) {
    std::vector<const Access*> accesses = readsOf(statement);
    accesses.push_back(&statement.target);
    for (const Access* access : accesses)
      for (const std::string& sweep : sweeps)
        strides[access->array] =
            std::max(strides[access->array],
                     std::abs(byteOffsetOf(*access, tree.array(access->array)).factorOf(sweep)));
  });
  double bytes = 0;
  for (const auto& [array, stride] : strides) bytes += static_cast<double>(stride);
  return bytes;
}

/// Fuses the sweeps inside `outer`, each trailing the one before by `lag`, and then lets `steps`
/// iterations of `outer` follow each other through the data as a wavefront.
Schedule wavefront(const Loop& outer, const Names& sweeps, std::int64_t lag, std::int64_t slope,
                   std::int64_t steps) {
  Schedule schedule;
  const std::string& first = sweeps.front();
  for (std::size_t index = 1; index < sweeps.size(); ++index) {
    const auto offset = lag * static_cast<std::int64_t>(index);
    if (offset != 0) schedule.push_back(makeCommand("skew", sweeps[index], {offset}));
    schedule.push_back(makeCommand("fuse", first, {Affine::of(sweeps[index])}));
  }
  if (steps < 2) return schedule;
  if (outer.body.size() > sweeps.size()) schedule.push_back(makeCommand("enclose", first));
  schedule.push_back(makeCommand("tile", outer.counter, {steps}));
  schedule.push_back(makeCommand("skew", first, {Affine::of(outer.counter, slope)}));
  schedule.push_back(makeCommand("interchange", outer.counter, {Affine::of(first)}));
  return schedule;
}

void addTimeTilings(const Loop& outer, const Tree& tree, const Machine& machine,
                    std::vector<std::vector<Schedule>>& out) {
  Names sweeps;
  std::int64_t slices = 0;
  for (const NodePtr& node : outer.body) {
    if (!isDeep(node)) continue;
    sweeps.push_back(node->loop()->counter);
    slices = std::max(slices, constantIterationsOf(*node->loop()).value_or(Span{}).count());
  }
  if (sweeps.empty() || sweeps.size() > mostFusedLoops) return;
  const double slice = sliceBytes(outer.body, sweeps, tree);
  const auto count = static_cast<std::int64_t>(sweeps.size());
  const bool revisits = sliceBytes(outer.body, {outer.counter}, tree) < slice / 16;
  std::set<std::int64_t> depths;
  for (const CacheLevel& level : machine.caches.levels) {
    const auto capacity = static_cast<double>(level.bytes);
    if (slice * static_cast<double>(slices) <= capacity / 2) break;
    const auto resident = static_cast<std::int64_t>(capacity * 0.6 / slice) - 2;
    if (resident >= count)
      depths.insert(revisits ? std::min<std::int64_t>(resident / count, 16) : 1);
  }
  for (const std::int64_t steps : depths) {
    if (steps < 2 && count < 2) continue;
    std::vector<Schedule>& alternatives = out.emplace_back();
    for (const std::int64_t lag : {0, 1, 2})
      for (const std::int64_t slope :
           std::set{std::max<std::int64_t>(1, lag * count), (lag * count) + 1})
        alternatives.push_back(wavefront(outer, sweeps, lag, slope, steps));
  }
}

} // namespace

std::vector<std::vector<Schedule>> restructuringsOf(const Tree& tree, const Machine& machine) {
  std::vector<std::vector<Schedule>> all;
  forEachLoop(tree.body, {}, [&](const Loop& loop, const Cursor& cursor) {
    if (loop.kind == LoopKind::Sequential && cursor.loops.empty())
      addTimeTilings(loop, tree, machine, all);
  });
  const std::vector<Nest> nests = findNests(tree);
  if (nests.empty()) return all;
  const Nest& busiest = nests.front();
  const std::string& innermost = busiest.loops.back().counter;
  if (!busiest.guardEdges.empty() && busiest.guardEdges.size() <= 4) {
    Schedule splits;
    for (const Affine& edge : busiest.guardEdges)
      splits.push_back(makeCommand("split", innermost, {edge}));
    all.push_back({splits});
  }
  // A recurrence need not keep the statements beside it out of vectors.
  forEachLoop(tree.body, {}, [&](const Loop& loop, const Cursor&) {
    if (loop.counter != innermost || loop.body.size() < 2 || !busiest.loops.back().accumulates)
      return;
    std::vector<Schedule>& cuts = all.emplace_back();
    for (std::size_t cut = loop.body.size() - 1; cut > 0 && cuts.size() < mostCutsTried; --cut)
      cuts.push_back({makeCommand("distribute", innermost, {static_cast<std::int64_t>(cut)})});
  });
  return all;
}

} // namespace loopswap
