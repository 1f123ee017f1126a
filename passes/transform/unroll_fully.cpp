#include "passes/transform/loop_editing.h"
#include "passes/transform/new_variables.h"
#include "passes/transform/simplify.h"
#include "passes/transform/variables.h"
#include "passes/tree/error.h"

#include <fmt/format.h>

#include <algorithm>

namespace loopswap {
namespace {

constexpr std::int64_t mostCopiedNodes = 20'000;

class FullUnroller {
public:
  explicit FullUnroller(const std::vector<std::string>& loops) : loops_(loops) {}

  /// `copied` says that a loop around the body is being unrolled.
  Body unrollIn(const Body& body, bool copied) {
    Body result;
    for (const NodePtr& node : body) {
      const Loop* loop = node->loop();
      if (copied) count();
      if (loop != nullptr && std::ranges::count(loops_, loop->counter) != 0)
        append(result, copiesOf(*loop));
      else if (loop != nullptr && copied)
        refuse("loop " + loop->counter + " is inside one of them, and must be unrolled too",
               loop->line);
      else
        result.push_back(withBody(node, unrollIn(bodyOf(*node), copied)));
    }
    return result;
  }

private:
  Body copiesOf(const Loop& loop) {
    const std::optional<Span> span =
        loop.kind == LoopKind::Sequential ? constantIterationsOf(loop) : std::nullopt;
    if (!span) refuse("the bounds of loop " + loop.counter + " are not constant", loop.line);
    Body copies;
    for (std::int64_t value = span->first; value <= span->last; ++value) {
      count();
      append(copies, unrollIn(substitute(loop.body, loop.counter, value), true));
    }
    return copies;
  }

  void count() {
    if (++copiedNodes_ > mostCopiedNodes)
      throw Error(Error::Kind::Limit,
                  fmt::format("the code would have over {} statements", mostCopiedNodes));
  }

  const std::vector<std::string>& loops_;
  std::int64_t copiedNodes_ = 0;
};

} // namespace

Tree unrollFully(const Tree& tree, const std::vector<std::string>& loops) {
  for (const std::string& loop : loops)
    if (!containsLoop(tree.body, loop)) refuse("there is no loop " + loop);
  Tree result = tree;
  result.body =
      renumbered(simplify(FullUnroller(loops).unrollIn(tree.body, false), tree.assumptions));
  return result;
}

} // namespace loopswap
