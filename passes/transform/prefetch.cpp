#include "passes/transform/loop_editing.h"
#include "passes/transform/staging.h"
#include "passes/transform/storage.h"
#include "passes/tree/lanes.h"

#include <algorithm>
#include <ranges>

namespace loopswap {
namespace {

/// One hint for each vector, or each unrolled scalar, of the reference.
NodePtr hintsFor(const Reference& use, const std::vector<const Loop*>& lanes,
                 const std::string& counter, std::int64_t distance) {
  Body hint =
      substitute({makeNode(Prefetch{*use.access})}, counter, Affine::of(counter) + distance);
  for (const Loop* lane : std::views::reverse(lanes)) {
    const Loop& loop = *lane;
    hint = loop.kind == LoopKind::Vector ? substitute(hint, loop.counter, 0)
                                         : Body{loopLike(loop, loop.bounds, hint)};
  }
  return hint.front();
}

} // namespace

Tree prefetch(const Tree& tree, const std::string& array, const std::string& loop,
              std::int64_t distance) {
  // A row pointer beyond the table's end could not be read.
  if (tree.array(array).storage != Storage::Memory) refuse(array + " is not a plain array");
  bool added = false;
  Tree result = rewriteLoop(tree, loop, [&](const Loop& old, const Constraints& context) {
    const References references = collectReferences(old.body, context);
    std::set<std::vector<Affine>> hinted;
    Body body;
    for (const Reference& use : references.all) {
      const Access& access = *use.access;
      if (access.array != array || access.indirect || !usesVariable(access, loop)) continue;
      const std::vector<const Loop*> lanes = indexLoopsOf(use, references);
      if (std::ranges::all_of(lanes, [](const Loop* lane) { return isLaneLoop(*lane); }) &&
          hinted.insert(access.subscripts).second)
        body.push_back(hintsFor(use, lanes, loop, distance));
    }
    added |= !body.empty();
    append(body, old.body);
    return Body{loopLike(old, old.bounds, std::move(body))};
  });
  if (!added) refuse("no access to " + array + " moves with loop " + loop + " alone");
  return result;
}

} // namespace loopswap
